"""Which figure is chosen, whether it shows the data, and the files that it goes to."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import thermolearn as tl
from conftest import PROGRAM, ROOT, finished, in_python, thermolearn
from matplotlib import pyplot
from matplotlib.collections import QuadMesh

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(autouse=True)
def without_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def small(**keys):
    return tl.run("single-weight", **{"trajectories": 2000, "dt": 0.02, "records": 9} | keys)


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_one_point_gives_curves_in_time_with_a_band_and_the_theory():
    ds = small()
    figure = tl.plot(ds)
    assert [axes.get_ylabel() for axes in figure.axes] == ["$Q$ (energy)", "$I(w:c)$ (nat)", r"$\eta$"]
    assert legend_of(figure) == ["simulation ± s.e.", "theory"]
    axes = figure.axes[0]
    theory, markers = axes.lines
    assert axes.get_xlabel() == "time $t$" and axes.get_title() == "heat into the bath"
    np.testing.assert_array_equal(theory.get_xydata().T, [ds.time, ds.heat_theory])
    np.testing.assert_array_equal(markers.get_ydata(), ds.heat)
    band = axes.collections[0].get_paths()[0].vertices
    assert set(band[:, 1]) == {*(ds.heat - ds.heat_stderr).values, *(ds.heat + ds.heat_stderr).values}


@pytest.mark.parametrize(
    ("rates", "scale"), [([4, 1, 2, 3], "linear"), ([0.1, 0.3, 1, 3], "log"), ([0, 0.1, 1, 10], "linear")]
)
def test_a_sweep_is_drawn_in_order_at_its_last_record_and_in_its_scale(rates, scale):
    ds = small(sweep={"learning_rate": rates})
    figure = tl.plot(ds, "heat")
    (axes,) = figure.axes
    assert (axes.get_xscale(), axes.get_xlabel()) == (scale, r"learning rate $\nu$")
    assert figure.get_suptitle() == "single-weight, $t$ = $8$"
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), ds.heat.sel(learning_rate=sorted(rates), time=8))
    assert tl.plot(ds, "heat", logx=scale != "log").axes[0].get_xscale() != scale


@pytest.mark.parametrize(("rates", "ticks"), [("1:8:4:log", [1, 2, 4, 8]), ("0.4:7:9:log", [0.5, 1, 2, 5])])
def test_a_short_logarithmic_axis_has_round_ticks(rates, ticks):
    axes = tl.plot(tl.theory("single-weight", sweep={"learning_rate": rates})).axes[0]
    assert list(axes.get_xticks()) == ticks


def test_a_short_sweep_gives_a_curve_in_time_for_each_point():
    figure = tl.plot(small(sweep={"rule": ["hebbian", "adatron"]}), "work")
    assert figure.axes[0].get_xlabel() == "time $t$"
    assert legend_of(figure)[:2] == ["rule = hebbian", "rule = adatron"]
    assert len({line.get_color() for line in figure.axes[0].lines}) == 2


def test_two_keys_give_a_heat_map():
    ds = small(relax_time=1, sweep={"learning_rate": [1, 2, 3, 4], "ramp_time": [0.1, 1, 10]})
    axes, bar = tl.plot(ds, "heat").axes
    (mesh,) = axes.collections
    assert isinstance(mesh, QuadMesh) and bar.get_ylabel() == "$Q$ (energy)"
    np.testing.assert_array_equal(mesh.get_array(), ds.heat.isel(record=-1).T)
    np.testing.assert_allclose([axes.get_xlim(), np.log10(axes.get_ylim())], [[0.5, 4.5], [-1.5, 1.5]])
    assert axes.get_yscale() == "log"
    assert legend_of(tl.plot(ds, "heat", kind="curves", x="ramp_time"))[0] == r"$\nu$ = $1$"


def test_further_keys_get_rows_or_are_fixed_and_named():
    sweep = {
        "learning_rate": range(1, 10),
        "ramp_time": range(6),
        "stiffness": range(1, 6),
        "temperature": [1, 2],
    }
    figure = tl.plot(tl.theory("single-weight", records=1, sweep=sweep), "heat")
    assert [axes.get_title().splitlines()[-1] for axes in figure.axes] == ["$T$ = $1$", "$T$ = $2$"]
    assert "$k$ = $5$" in figure.get_suptitle()


def test_points_with_fewer_records_are_drawn_at_their_own_last():
    ds = small(sweep={"records": [2, 3, 5, 9]})
    np.testing.assert_array_equal(tl.plot(ds, "heat").axes[0].lines[1].get_ydata(), [ds.heat[0, 1]] * 4)


def test_histograms_come_with_the_exact_density():
    figure = tl.plot(small(), "weight")
    _, _, steps, exact = figure.axes[0].lines
    x, density = exact.get_xydata().T
    mean = 3 * (1 - (np.exp(-6) - np.exp(-8)) / 2)
    np.testing.assert_allclose(density, np.exp(-((x - mean) ** 2) / 2) / np.sqrt(2 * np.pi), rtol=1e-4)
    assert steps.get_ydata().sum() * (x[1] - x[0]) == pytest.approx(1)
    assert legend_of(figure)[:2] == ["label = $-1$", "label = $1$"]
    assert tl.plot(small(records=1)).axes[0].get_ylabel() == "$p(w)$ (1/weight)"


def test_flagged_estimates_are_hollow():
    ds = small()
    figure = tl.plot(ds, "ift")
    hollow = figure.axes[0].lines[-1]
    assert hollow.get_markerfacecolor() == "white" and "flagged" in legend_of(figure)
    np.testing.assert_array_equal(hollow.get_xdata(), ds.time[ds.ift_status != 0])


@pytest.mark.parametrize("model", tl.models())
def test_every_variable_of_every_model_can_be_drawn(model):
    lengths = {"duration": 0.5, "steps": 30, "sweeps": 3}
    short = {key: length for key, length in lengths.items() if key in tl.models()[model].keys}
    ds = tl.run(model, trajectories=40, records=4, keep=2, sweep={"seed": [1, 2]}, **short)
    kept = [name for name in ds if name.startswith("kept_")]
    assert len(tl.plot(ds, "all", output="all.svg").axes) == len(ds.observables.split())
    if any(name.endswith("_density") for name in ds):
        assert tl.plot(ds, kind="histogram", logy=True, output="bins.svg").axes[0].get_yscale() == "log"
    assert len(tl.plot(ds, kept, output="kept.svg").axes[0].lines) == 4


def test_theories_old_files_single_arrays_and_infinite_keys_can_be_drawn():
    assert legend_of(tl.plot(tl.theory("teacher-student"))) == ["theory"]
    assert (
        tl.plot(tl.open(ROOT / "tests/reference/format_1.h5"), output="old.png").axes[0].get_ylabel()
        == "heat (energy)"
    )
    ds = small(records=2, sweep={"flip_rate": [1, np.inf]})
    assert [tick.get_text() for tick in tl.plot(ds.p_correct).axes[0].get_xticklabels()] == [
        "$1$",
        r"$\infty$",
    ]


def test_text_from_a_file_stays_text():
    ds = small(sweep={"rule": ["hebbian", "adatron"]}).assign_coords(rule=[r"$\no$", "_b"])
    ds.attrs["model"] = ds.heat.attrs["long_name"] = ds.heat.attrs["units"] = r"$\broken{$"
    assert legend_of(tl.plot(ds, "heat", output="out.png"))[:2] == [r"rule = \$\no\$", "rule = _b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "haet"}, "no 'haet' to draw.*heat, work"),
        ({"variables": ["heat", "heat_density"]}, "a figure of their own"),
        ({"variables": "heat_bins"}, "Select one value"),
        ({"variables": ["heat", "step_size"]}, "differ in their dimensions"),
        ({"kind": "pie"}, "curves, heatmap, histogram"),
        ({"kind": "heatmap"}, "two swept keys"),
        ({"x": "size"}, "Use one of: time"),
        ({"output": "out.h5"}, ".png, .pdf, .svg"),
        ({"output": "missing/out.png"}, "folder that exists"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tl.plot(small(), **options)
    assert not pyplot.get_fignums()


def test_the_command_writes_each_format_and_takes_names_as_typed():
    name = "a $(b) 'c' é"
    small(sweep={"learning_rate": [1, 2, 3, 4]}, output=f"{name}.h5")
    thermolearn("plot", f"{name}.h5")
    tl.plot(f"{name}.h5", output="python.png")
    assert Path(f"{name}.png").read_bytes() == Path("python.png").read_bytes()
    thermolearn("plot -o out.pdf --kind histogram --logy", f"{name}.h5")
    assert Path("out.pdf").read_bytes().startswith(b"%PDF") and b"Type3" not in Path("out.pdf").read_bytes()
    thermolearn("plot -o out.svg --variables work,ift --select learning_rate=2", f"{name}.h5")
    assert "work done on the weight" in (svg := Path("out.svg").read_text()) and r"$\nu$ = $2$" in svg


def test_the_command_refuses_bad_input_and_spares_results():
    small(output="result.png")
    before = Path("result.png").read_bytes()
    assert "would destroy" in thermolearn("plot result.png", status=2).stderr
    assert Path("result.png").read_bytes() == before
    assert "No such file" in thermolearn("plot missing.h5", status=2).stderr
    assert "only the values 0, 1, 2" in thermolearn("plot result.png --select time=0.5", status=2).stderr
    assert "--variables" in thermolearn("plot --help").stdout


def test_without_the_package_the_command_says_what_to_install():
    alone = shutil.copy(PROGRAM, Path.cwd())
    assert "pip install" in finished([alone, "plot", "a.h5"], status=1, env={"PATH": ""}).stderr


def test_the_tutorial_runs():
    """Its blocks hold their own assertions."""
    blocks = (ROOT / "docs/tutorial.md").read_text().split("```python\n")[1:]
    in_python("\n".join(block.split("```")[0] for block in blocks))
    assert Path("efficiency.pdf").exists()
