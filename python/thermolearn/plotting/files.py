"""Writes figures, and never over a result."""

import io
from os import PathLike
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ..results import located

_FORMATS = (".png", ".pdf", ".svg")
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def checked(output: str | PathLike[str]) -> Path:
    path = Path(located(output))
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"cannot write a figure as '{path}'. End its name in one of: {', '.join(_FORMATS)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"cannot write the figure '{path}'. Give a file name in a folder that exists.")
    if path.is_file():
        with path.open("rb") as existing:
            if existing.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE:
                raise ValueError(f"'{path}' holds data, which a figure would destroy. Choose another name.")
    return path


def write(figure: Figure, path: Path) -> None:
    """Draws first, so that a failure leaves an earlier figure as it was."""
    drawn = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=200)
    path.write_bytes(drawn.getvalue())
