"""`thermolearn plot`."""

import argparse
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import xarray as xr

from .. import results
from . import plot
from .layout import Kind


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thermolearn plot", description="Draw a result file. What is not given is chosen from the data."
    )
    add = parser.add_argument
    add("file", metavar="FILE.h5", help="a result file")
    add("-o", "--output", metavar="FIGURE", help="a .png, .pdf or .svg file; FILE.png by default")
    add(
        "--variables",
        "--observables",
        metavar="A,B,C|all",
        help="observables or histograms, a panel for each",
    )
    add("--kind", choices=get_args(Kind))
    add("--x", metavar="KEY|time", help="the horizontal axis")
    add(
        "--select",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="draw only one value of a dimension",
    )
    for axis in "xy":
        add(f"--log{axis}", action=argparse.BooleanOptionalAction, help=f"a logarithmic {axis} axis")
    return parser


def _selected(ds: xr.Dataset, assignment: str) -> xr.Dataset:
    key, _, text = assignment.partition("=")
    if key not in ds.dims:
        raise ValueError(
            f"--select {assignment}: '{key}' is no dimension. Use one of: {', '.join(map(str, ds.dims))}."
        )
    values = ds[key].values
    numeric = values.dtype.kind in "iuf"
    shown = [f"{value:.6g}" if values.dtype.kind == "f" else str(value) for value in values]
    try:
        matches = (
            np.isclose(values, float(text), rtol=1e-5 * (values.dtype.kind == "f"), atol=0)
            if numeric
            else values == text
        )
        return ds.isel({key: list(matches).index(True)})
    except ValueError:
        raise ValueError(
            f"--select {assignment}: {key} has only the values {', '.join(shown):.400}."
        ) from None


def main() -> int:
    arguments = _parser().parse_args()
    try:
        ds = results.open(arguments.file)
        for assignment in arguments.select:
            ds = _selected(ds, assignment)
        output = Path(arguments.file).with_suffix(".png") if arguments.output is None else arguments.output
        variables = arguments.variables and arguments.variables.split(",")
        plot(
            ds,
            variables,
            kind=arguments.kind,
            x=arguments.x,
            logx=arguments.logx,
            logy=arguments.logy,
            output=output,
        )
    except (ValueError, OSError) as error:
        print(f"thermolearn: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        return 130
    print(f"thermolearn: wrote {output}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
