"""Running, saving and opening from Python."""

import multiprocessing
import os
import pty
import re
import resource
import signal
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import numpy as np
import pytest
import thermolearn as tl
import xarray as xr
from conftest import ROOT, in_python, thermolearn

SMALL = {"trajectories": 500, "records": 3, "duration": 1}
SMALL_FLAGS = "--set trajectories=500 --set records=3 --set duration=1"
ENDLESS = {"trajectories": 1e13}  # so a refusal cannot have come after the work


def assert_same(first, second):
    xr.testing.assert_identical(first.assign_attrs(seconds=0), second.assign_attrs(seconds=0))


@pytest.mark.parametrize("task", ["run", "theory"])
@pytest.mark.parametrize(
    ("model", "keys", "flags"),
    [
        ("single-weight", {}, ""),
        (
            "single-weight",
            {"keep": np.int8(2), "sweep": {"rule": np.array(["hebbian", "adatron"]), "seed": range(2)}},
            "--set keep=2 --sweep rule=hebbian,adatron --sweep seed=0,1",
        ),
        (
            "single-weight",
            {"shared_noise": np.False_, "sweep": {"records": (2, 4), "dt": np.float32([0.1, 0.05])}},
            "--set shared_noise=false --sweep records=2,4 --sweep dt=0.1,0.05",
        ),
        (
            "random-labels",
            {
                "size": xr.DataArray(8),
                "sweep": {"alpha": {"from": 1, "to": np.float64(4), "points": 3, "log": True}},
            },
            "--set size=8 --sweep alpha=1:4:3:log",
        ),
        ("teacher-student", {"sweep": {"size": "10:30:3"}}, "--sweep size=10:30:3"),
        ("teacher-student", {"sweep": {"size": np.geomspace(8, 64, 4)}}, "--sweep size=8,16,32,64"),
    ],
)
def test_python_returns_what_the_command_writes(task, model, keys, flags):
    thermolearn(f"{task} {model} {SMALL_FLAGS} {flags} -o command.h5")
    ds = getattr(tl, task)(model, **SMALL, **keys, output=Path("python.h5"))
    assert_same(ds, tl.open("command.h5"))
    xr.testing.assert_identical(ds, tl.open("python.h5"))
    for engine in "netcdf4", "h5netcdf":
        assert_same(ds, xr.load_dataset("command.h5", engine=engine))


def test_keywords_replace_a_files_keys_and_the_stored_config_reruns():
    Path("my.toml").write_text('model = "single-weight"\ntrajectories = 1e13\n[sweep]\nseed = [3, 4]\n')
    ds = tl.run(Path("my.toml"), trajectories=100, times=np.array([0.5, 1]))
    assert dict(ds.heat.sizes) == {"seed": 2, "time": 2}
    xr.testing.assert_equal(ds, tl.run(**tomllib.loads(ds.config)))


def test_arrays_are_the_engines_own_and_outlive_the_dataset():
    heat = tl.theory("single-weight").heat_theory.values
    tl.theory("single-weight", learning_rate=1)
    assert not heat.flags.owndata and heat.flags.writeable
    assert heat[-1] == pytest.approx(2.5545, abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        ({"temprature": 1}, "--set temprature=1"),
        ({"temperature": np.nan}, "--set temperature=nan"),
        ({"learning_rate": [1, 2]}, "--set learning_rate=[1,2]"),
        ({"seed": 10**30}, "--set seed=1e30"),
        ({"dt": 3}, "--set dt=3"),
        ({"sweep": {"seed": [1, 1]}}, "--sweep seed=1,1"),
        ({"backend": "opencl"}, "--backend opencl"),
        ({"threads": -1}, "--threads -1"),
        ({"output": "missing/out.h5"}, "-o missing/out.h5"),
    ],
)
def test_bad_input_raises_the_commands_message(keys, flags):
    with pytest.raises(ValueError) as raised:
        tl.run("single-weight", **ENDLESS, **keys)
    assert thermolearn(f"run single-weight {flags}", status=2).stderr.endswith(f": {raised.value}\n")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dt": None}, "'dt' must be a number"),
        ({"dt": 1j}, "'dt' must be a number"),
        ({"rule": ["hebbian"]}, "sweep it"),
        ({"times": np.ones((2, 3))}, "times must be a rising list"),
        ({"sweep": ["dt"]}, "must map keys"),
        ({"sweep": {"dt": 0.1}}, "needs a list or a range"),
        ({"sweep": {"dt": []}}, "is empty"),
        ({"sweep": {"dt": {"from": 1}}}, "write the range as"),
        ({"threads": 1.5}, "threads a whole number"),
        ({"output": ""}, "cannot write the output"),
    ],
)
def test_values_that_no_config_could_hold_are_named(keys, message):
    with pytest.raises(ValueError, match=message):
        tl.run("single-weight", **ENDLESS, **keys)


def test_a_failed_run_raises_runtime_error():
    with pytest.raises(RuntimeError, match="overflowed"):
        tl.run("single-weight", trajectories=100, rule="perceptron", learning_rate=1e30, dt=0.5)


def test_an_existing_output_is_replaced_only_when_asked():
    Path("out.h5").write_text("precious")
    with pytest.raises(ValueError, match="overwrite=True"):
        tl.run("single-weight", **ENDLESS, output="out.h5")
    with pytest.raises(ValueError, match="overwrite=True"):
        tl.save(tl.theory("single-weight"), "out.h5")
    assert Path("out.h5").read_text() == "precious"
    ds = tl.run("single-weight", **SMALL, output="out.h5", overwrite=True)
    xr.testing.assert_identical(ds, tl.open("out.h5"))


def test_a_result_that_cannot_be_saved_is_returned_with_a_warning():
    outcome = in_python(
        f"print(tl.run('single-weight', **{SMALL}, output='out.h5').heat.size)",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert outcome.stdout == "3\n"
    assert re.search("RuntimeWarning: .*File too large", outcome.stderr, re.S)
    assert not list(Path().iterdir())


def test_save_keeps_whole_results_and_selections():
    ds = tl.run(
        "single-weight", trajectories=100, relax_time=1, sweep={"ramp_time": [0, 1], "rule": ["hebbian"]}
    )
    for number, part in enumerate(
        [ds, ds.sel(rule="hebbian", record=40), ds[["heat"]].assign(twice=2 * ds.heat)]
    ):
        tl.save(part, f"{number}.h5")
        xr.testing.assert_identical(tl.open(f"{number}.h5"), part)
        xr.testing.assert_identical(xr.load_dataset(f"{number}.h5"), part)
    assert "heat" in thermolearn("show 0.h5").stdout


def test_open_reads_format_version_1_and_names_what_it_cannot_read():
    stored = ROOT / "tests" / "reference" / "format_1.h5"
    xr.testing.assert_identical(tl.open(stored), xr.load_dataset(stored))
    with pytest.raises(ValueError, match="No such file"):
        tl.open(os.fsdecode(b"missing\xff.h5"))
    with pytest.raises(ValueError, match="not a readable result"):
        tl.open(ROOT / "README.md")


def test_models_describe_what_a_run_takes_and_gives():
    models = tl.models()
    assert [line.split()[0] for line in thermolearn("models").stdout.splitlines()] == list(models)
    for name, model in models.items():
        assert str(model) == thermolearn(f"models {name}").stdout
        defaults = {
            key: about.default
            for key, about in model.keys.items()
            if not about.instead_of and about.default is not None
        }
        ds = tl.theory(name)
        assert tomllib.loads(ds.config) == defaults | {"model": name}
        for observable in ds.observables.split():
            assert ds[f"{observable}_theory"].units == model.observables[observable].units
    assert models["single-weight"].keys["rule"].choices == ("hebbian", "perceptron", "adatron")


def test_other_threads_run_while_the_engine_does():
    """The engine is stopped by a Python thread, which could not happen if it held the GIL."""
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        tl.run("single-weight", **ENDLESS, output="out.h5")
    assert tl.open("out.h5").complete == 0
    assert tl.run("single-weight", **SMALL).complete


@pytest.mark.parametrize(
    "endless",
    [
        "'single-weight', rule='perceptron', flip_rate=1, ramp_time=1e3, duration=1e3, records=1e5",
        "'random-labels', mode='online', ramp_time=1e9, duration=1e9",
        "'teacher-student', size=1, duration=1e13",
    ],
)
def test_ctrl_c_stops_a_single_long_theory(endless):
    code = f"""import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
tl.theory({endless})"""
    assert "KeyboardInterrupt" in in_python(code, status=-signal.SIGINT, timeout=30).stderr


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    code = f"import thermolearn as tl; tl.run('single-weight', **{ENDLESS})"
    with subprocess.Popen([sys.executable, "-c", code], stderr=theirs) as process:
        os.close(theirs)
        seen = b""
        while not re.search(rb"backend c.*\] +0% .* weight-steps/s .* left", seen, re.S):
            seen += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
    os.close(ours)
    assert process.returncode == -signal.SIGINT


def test_notes_go_to_stderr_unless_quiet(capsys):
    tl.run("single-weight", **SMALL, dt=0.3)
    assert "dt is shortened" in capsys.readouterr().err
    tl.run("single-weight", **SMALL, dt=0.3, quiet=True)
    assert capsys.readouterr() == ("", "")


def final_heat(seed):
    return float(tl.run("single-weight", **SMALL, seed=seed, backend="cpu").heat[-1])


def test_runs_work_in_forked_processes():
    expected = [final_heat(1), final_heat(2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(final_heat, [1, 2]).get(60) == expected


@pytest.mark.parametrize(
    "order", ["h5py, netCDF4, thermolearn", "thermolearn, netCDF4, h5py", "netCDF4, thermolearn, h5py"]
)
def test_it_coexists_with_other_hdf5_libraries(order):
    code = f"""import {order}
ds = thermolearn.run("single-weight", trajectories=100, output="out.h5")
with h5py.File("out.h5") as first, netCDF4.Dataset("out.h5") as second:
    print(first["heat"][-1] == second["heat"][-1] == thermolearn.open("out.h5").heat.values[-1] != 0)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def test_importing_leaves_the_heavy_libraries_out():
    assert in_python("import sys; print({'matplotlib', 'scipy'} & sys.modules.keys())").stdout == "set()\n"
