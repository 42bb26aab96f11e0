"""`langevin` as a user meets it: tables as dicts, the command's flags, and the Crooks plot."""

import numpy as np
import pytest
import thermolearn as tl
import xarray as xr
from conftest import ROOT, thermolearn


def test_python_dicts_flags_and_a_file_give_the_same_result(tmp_path):
    ds = tl.run(
        "langevin",
        coordinates=["x", "y"],
        potential="k*x^2 + y^2 - x*y",
        temperature={"x": 1, "y": "2 + t"},
        start={"x": {"variance": 1}, "y": {"mean": 1, "variance": 2}},
        constants={"k": 1},
        observables={"gap": "x - y"},
        trajectories=2000,
        duration=0.5,
        sweep={"k": np.array([1.0, 2.0])},
    )
    (tmp_path / "again.toml").write_text(ds.attrs["config"])
    thermolearn("run", tmp_path / "again.toml", "--set", "temperature.y=2 + t", "-o", tmp_path / "again.h5")
    xr.testing.assert_equal(tl.open(tmp_path / "again.h5"), ds)
    np.testing.assert_allclose(ds.gap, ds.x_mean - ds.y_mean, atol=1e-6)
    assert ds.gap_density.dims == ("k", "gap_bin")


def test_a_mistake_is_a_value_error_with_a_caret():
    with pytest.raises(ValueError, match=r"(?s)in potential, unknown name 'y'.*\n  x\^2 \+ y\n        \^"):
        tl.run("langevin", potential="x^2 + y")


def test_the_crooks_plot_shows_both_runs_crossing_at_the_free_energy(tmp_path):
    ds = tl.run(ROOT / "examples" / "dragged_trap.toml", potential="(x - t)^2/2 + t/2")
    axes = tl.plot(ds, "work_density", output=tmp_path / "crooks.png").axes[0]
    forward, _, backward, _, free_energy = axes.lines
    assert free_energy.get_xdata()[0] == pytest.approx(1, abs=0.02)
    work = np.linspace(0, 2, 5)
    ratio = np.interp(work, *forward.get_xydata().T) / np.interp(work, *backward.get_xydata().T)
    np.testing.assert_allclose(np.log(ratio), work - 1, atol=0.15)
