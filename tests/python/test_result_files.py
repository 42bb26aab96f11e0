"""Result files, as other programs see them."""

import csv
import io
import json
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from conftest import ROOT, thermolearn

SMALL = "run single-weight --set trajectories=3000 --set dt=0.01 --set records=5 -o out.h5"
ENGINES = ["netcdf4", "h5netcdf"]
LAYOUTS = {
    "one point": "",
    "sweep": "--sweep rule=hebbian,adatron --sweep learning_rate=1:3:3 --sweep seed=4,5 --set keep=2",
    "ragged": "--set relax_time=1 --sweep ramp_time=0,2 --sweep bins=8,16 "
    "--set histograms=all --set flip_rate=inf",
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS.keys())
def test_every_reader_sees_the_same(layout):
    thermolearn(f"{SMALL} {layout}")
    first, second = (xr.load_dataset("out.h5", engine=engine) for engine in ENGINES)
    xr.testing.assert_identical(first, second)
    xr.testing.assert_equal(
        first, xr.Dataset.from_dict(json.loads(thermolearn("show out.h5 --json").stdout)).map(without_nulls)
    )
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["heat"], first.heat)
        assert file.attrs["format_version"] == 1
    assert "heat_stderr(" in subprocess.check_output(["ncdump", "-h", "out.h5"], text=True)
    for variable in first.variables.values():
        assert {"long_name", "units"} <= variable.attrs.keys()


def without_nulls(variable):
    return variable.astype(float) if variable.dtype == object else variable


@pytest.mark.parametrize("engine", ENGINES)
def test_layout_of_a_sweep(engine):
    thermolearn(f"{SMALL} --backend cpu {LAYOUTS['sweep']}")
    ds = xr.load_dataset("out.h5", engine=engine)
    swept = ("rule", "learning_rate", "seed")
    for name in "heat", "heat_stderr", "heat_theory", "heat_status", "time_reached":
        assert ds[name].dims == (*swept, "time")
    assert ds.weight_density.dims == (*swept, "label", "weight_bin")
    assert ds.weight_bins.dims == (*swept, "weight_bin")
    assert ds.kept_weight.dims == (*swept, "time", "trajectory")
    assert list(ds.time) == [0, 2, 4, 6, 8]
    assert ds.heat_theory.sel(rule="hebbian", learning_rate=3, seed=4, time=8) == pytest.approx(
        2.5545, abs=1e-4
    )
    meanings = dict(zip(ds.ift_status.flag_values, ds.ift_status.flag_meanings.split(), strict=True))
    assert meanings[int(ds.efficiency_status[0, 0, 0, 0])] == "undefined"
    assert (ds.model, ds.backend, ds.complete, ds.weight_steps) == (
        "single-weight",
        "cpu",
        1,
        12 * 3000 * 800,
    )
    assert ds.seconds > 0 and ds.device and ds.thermolearn_version


@pytest.mark.parametrize("engine", ENGINES)
def test_layout_when_points_differ_in_length(engine):
    thermolearn(f"{SMALL} {LAYOUTS['ragged']}")
    ds = xr.load_dataset("out.h5", engine=engine)
    assert ds.heat.dims == ds.coords["time"].dims == ("ramp_time", "bins", "record")
    assert list(ds.time.sel(bins=8, record=4)) == [1, 3]
    assert ds.heat_density.dims == ("ramp_time", "bins", "record", "heat_bin")
    assert list(ds.heat_density.isel(ramp_time=0, record=4).count("heat_bin")) == [8, 16]


def test_the_stored_config_reruns_the_file():
    thermolearn(f"{SMALL} {LAYOUTS['sweep']}")
    first = xr.load_dataset("out.h5")
    Path("again.toml").write_text(first.config)
    thermolearn("run again.toml -o again.h5 --threads 3")
    xr.testing.assert_equal(first, xr.load_dataset("again.h5"))


@pytest.mark.parametrize("engine", ENGINES)
def test_layout_of_a_network(engine):
    thermolearn(
        "run teacher-student --sweep size=10,30 --set rule=adatron --set records=3 --set keep=2 -o out.h5"
    )
    ds = xr.load_dataset("out.h5", engine=engine)
    assert ds.Q_spread.dims == ds.critical_rate_theory.dims == ("size", "time")
    assert ds.stability_density.dims == ("size", "stability_bin")
    assert list(ds.step_size) == [1 / 10, 1 / 30]
    assert ds.kept_Q.dims == ("size", "time", "trajectory")


def test_theory_alone():
    heat = 9 * (np.exp(-2) + 1) / 4 - 9 * ((1 - np.exp(-2)) / 2) ** 2 * np.exp(-12) / 2
    assert f"{heat:.7g}" in thermolearn("theory single-weight -o out.h5").stdout
    ds = xr.load_dataset("out.h5")
    assert {name for name in ds if not name.endswith("_theory")} == {
        "time_reached",
        "step_size",
        "step_count",
    }


def test_csv_holds_every_record_with_all_digits():
    thermolearn(f"{SMALL} {LAYOUTS['sweep']}")
    rows = list(csv.DictReader(io.StringIO(thermolearn("show out.h5 --csv").stdout)))
    ds = xr.load_dataset("out.h5")
    assert [float(row["heat"]) for row in rows] == list(ds.heat.values.ravel())
    assert [rows[-1][key] for key in ("rule", "learning_rate", "seed", "time")] == ["adatron", "3", "5", "8"]
    assert (rows[0]["efficiency"], rows[0]["efficiency_status"]) == ("", "undefined")


def test_csv_keeps_text_as_text():
    thermolearn(f"{SMALL} --sweep rule=hebbian")
    with h5py.File("out.h5", "r+") as file:
        file["rule"][0] = '=A1,"x"'
    assert list(csv.reader(io.StringIO(thermolearn("show out.h5 --csv").stdout)))[1][0] == '\'=A1,"x"'


def test_netcdf_can_append_and_show_still_reads():
    table = thermolearn(SMALL).stdout
    with netCDF4.Dataset("out.h5", "a") as file:
        file.createVariable("mine", "f8", ("time",))[:] = 1
    assert thermolearn("show out.h5").stdout == table


@pytest.mark.parametrize("command", ["show", f"{SMALL.removesuffix(' -o out.h5')} --resume -o"])
def test_show_and_resume_say_what_is_wrong_with_a_file(command):
    thermolearn(SMALL)
    Path("cut.h5").write_bytes(Path("out.h5").read_bytes()[:5000])
    Path("notes.h5").write_text("precious")
    h5py.File("foreign.h5", "w").close()
    with h5py.File("out.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert "truncated" in thermolearn(f"{command} cut.h5", status=2).stderr
    assert "not a readable result" in thermolearn(f"{command} notes.h5", status=2).stderr
    assert "not a thermolearn result" in thermolearn(f"{command} foreign.h5", status=2).stderr
    assert "format version 2" in thermolearn(f"{command} out.h5", status=2).stderr
    assert "No such file" in thermolearn("show missing.h5", status=2).stderr
    assert Path("notes.h5").read_text() == "precious"


def test_a_stored_file_of_format_version_1_opens_whole():
    stored = ROOT / "tests" / "reference" / "format_1.h5"
    shown = xr.Dataset.from_dict(json.loads(thermolearn("show --json", stored).stdout))
    xr.testing.assert_equal(shown.map(without_nulls), xr.load_dataset(stored))
