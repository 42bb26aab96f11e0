"""Each way to install, used from outside the checkout. Most compile the engine again."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, finished

pytestmark = pytest.mark.long

BUILD_SECONDS = 3600
MAIN_JOB = """
import thermolearn as tl
ds = tl.run("single-weight", trajectories=1e4, sweep={"learning_rate": [1, 2, 4]}, output="python.h5")
assert (abs(ds.heat - ds.heat_theory) <= 5 * ds.heat_stderr).all()
assert ds.equals(tl.open("command.h5"))
tl.plot(ds, output="python.png")
"""


def new_environment(*packages):
    finished([sys.executable, "-m", "venv", "an environment"])
    scripts = Path("an environment/bin").resolve()
    finished([scripts / "python", "-m", "pip", "install", *packages], timeout=BUILD_SECONDS)
    return scripts


def simulate(command):
    line = "run single-weight --set trajectories=1e4 --sweep learning_rate=1,2,4 -o command.h5"
    return finished([command, *line.split()], env={})


def do_the_main_job(scripts):
    notes = simulate(scripts / "thermolearn").stderr
    finished([scripts / "thermolearn", "plot", "command.h5"], env={"MPLCONFIGDIR": "."})
    finished([scripts / "python", "-c", MAIN_JOB], env={"MPLCONFIGDIR": "."})
    assert Path("command.png").read_bytes() == Path("python.png").read_bytes()
    return notes


def test_a_wheel_carries_its_libraries_its_types_and_the_same_back_ends():
    finished([ROOT / "dev", "wheel"], timeout=BUILD_SECONDS)
    (wheel,) = (ROOT / "build/dist").glob("*.whl")
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    assert {"thermolearn/py.typed", "thermolearn/_core.pyi"} <= sizes.keys()
    assert sizes["thermolearn/bin/thermolearn"] < sizes["thermolearn/lib/libthermolearn.so"] / 3

    scripts = new_environment(wheel, "h5py", "netCDF4")
    notes = do_the_main_job(scripts)
    Path("command.h5").unlink()
    assert notes.splitlines()[0] == simulate(ROOT / "build/bin/thermolearn").stderr.splitlines()[0]
    for order in "h5py, netCDF4, thermolearn", "thermolearn, netCDF4, h5py":
        code = f"import {order}; f = 'python.h5'; thermolearn.open(f); h5py.File(f); netCDF4.Dataset(f)"
        finished([scripts / "python", "-c", code])

    (package,) = scripts.parent.glob("lib/*/site-packages/thermolearn")
    loaded = finished(["ldd", package / "bin/thermolearn", *package.glob("_core*.so")]).stdout.splitlines()
    from_the_system = {
        line.split(".so")[0].strip() for line in loaded if "=>" in line and str(package.parent) not in line
    }
    assert from_the_system <= {
        "libc",
        "libgcc_s",
        "libm",
        "libresolv",
        "libstdc++",
        "libz",
        "libdl",
        "libpthread",
        "librt",
    }


def test_pip_installs_from_a_git_url():
    """Of the last commit, and without CUDA, which the wheel's test covers."""
    do_the_main_job(
        new_environment(f"git+{ROOT.as_uri()}", "--config-settings=cmake.define.THERMOLEARN_CUDA=OFF")
    )


def test_cmake_installs_the_command_and_a_package_that_can_be_moved():
    finished(["cmake", "--install", ROOT / "build", "--prefix", "first"])
    prefix = Path("first").rename("moved").resolve()
    simulate(prefix / "bin/thermolearn")
    path = f"{ROOT / 'build/bin'}{os.pathsep}{os.environ['PATH']}"  # as if the Python package were installed
    finished([prefix / "bin/thermolearn", "plot", "command.h5"], env=os.environ | {"PATH": path})
    assert Path("command.png").exists()

    finished(["cmake", "-S", ROOT / "examples", "-B", "mine", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"])
    finished(["cmake", "--build", "mine"])
    assert (
        finished(["mine/efficiency_example"]).stdout
        == finished([ROOT / "build/bin/efficiency_example"]).stdout
    )


def test_a_project_without_cuda_of_its_own_can_include_ours():
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
project(mine CXX)
add_subdirectory("{ROOT}" thermolearn)
add_executable(mine "{ROOT}/examples/efficiency.cpp")
target_link_libraries(mine PRIVATE thermolearn::thermolearn)""")
    finished(["cmake", "-S", ".", "-B", "built", "-G", "Ninja"])
    finished(["cmake", "--build", "built", "--target", "mine"], timeout=BUILD_SECONDS)
    assert finished(["built/mine"]).stdout == finished([ROOT / "build/bin/efficiency_example"]).stdout
