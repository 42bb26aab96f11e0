"""The command, as a user meets it."""

import os
import platform
import pty
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, thermolearn

SMALL = "run single-weight --set trajectories=1000"
ENDLESS = "run single-weight --set trajectories=1e13"  # so a refusal cannot have come after the work


def files():
    return sorted(path.name for path in Path().iterdir())


def test_the_table_goes_to_stdout_and_notes_to_stderr():
    outcome = thermolearn(f"{SMALL} -o", "résultat 1.h5")
    assert re.search(
        r"^heat +2\.\d+ ± 0\.\d+ +2\.55\d* +[+-]\d\.\dσ +-0\.\d+ ± 0\.\d+$", outcome.stdout, re.M
    )
    assert re.search(r"^ift +not converged +1$", outcome.stdout, re.M)
    assert "backend c" in outcome.stderr
    assert thermolearn("show", "résultat 1.h5").stdout == outcome.stdout
    assert thermolearn(f"{SMALL} --quiet").stderr == ""
    assert files() == ["résultat 1.h5"]


def test_a_sweeps_table_has_a_row_for_each_point():
    lines = thermolearn(
        f"{SMALL} --sweep learning_rate=0,2 --set times=[0.5,1] -o out.h5"
    ).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["learning_rate", "time"], ["0", "1"], ["2", "1"]]
    assert "not resolved" in lines[1]
    assert thermolearn("show out.h5 --observables work,ift").stdout.split()[2] == "work"
    assert "no observable 'wrok'" in thermolearn("show out.h5 --observables wrok", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set temprature=1", "--set temprature=1: unknown key 'temprature'. Did you mean 'temperature'?"),
        ("--set temperature=-1", "temperature must be a finite number above 0, not -1"),
        ("--set temperature", "there is no '='"),
        ("--set dt=0,01", 'dt must be a finite number above 0, not "0,01"'),
        ("--set dt=3", "unstable"),
        ("--sweep dt=1:2", "FROM:TO:POINTS"),
        ("--sweep seed=1:1e4:1e4 --set records=1e5", "GB of memory"),
        ("-o missing/out.h5", "No such file or directory"),
        ("-o /proc/out.h5", "cannot write the output"),
        ("-o . --overwrite", "not a regular file"),
        (f"-o {'x' * 300}.h5", "too long"),
        ("--backend opencl", "auto, cpu, cuda"),
        ("--simd sse9", "no simd 'sse9'"),
        ("--threads -1", "threads must be"),
        ("--fast", "--fast"),
        ("--resume", "--resume requires --output"),
        ("-o out.h5 --resume --overwrite", "only one of them"),
        ("-o out.h5 --checkpoint-seconds -1", "checkpoint seconds must be"),
    ],
)
def test_bad_input_exits_2_before_any_work(arguments, message):
    assert message in thermolearn(f"{ENDLESS} {arguments}", status=2).stderr
    assert files() == []


@pytest.mark.limits_memory
def test_a_network_too_large_for_memory_is_refused_with_its_needs():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    line = "run teacher-student --backend cpu --threads 64 --set size=1e7"
    assert "need 5.1" in thermolearn(line, status=2, preexec_fn=limit_memory).stderr


def test_a_bad_config_is_pointed_at():
    Path("my.toml").write_text('model = "single-weight"\n\ntemperature = nan\n')
    assert "my.toml:3: temperature" in thermolearn("run my.toml", status=2).stderr
    Path("my.toml").write_text('model = "single-weight"\n', encoding="utf-16")
    assert "save it as UTF-8" in thermolearn("run my.toml", status=2).stderr
    assert "No such file" in thermolearn("run other.toml", status=2).stderr
    assert "Did you mean 'single-weight'?" in thermolearn("run single-wieght", status=2).stderr


def test_an_existing_output_is_replaced_only_when_asked():
    Path("out.h5").write_text("precious")
    assert "--overwrite" in thermolearn(f"{ENDLESS} -o out.h5", status=2).stderr
    overflowing = f"{SMALL} --set rule=perceptron --set learning_rate=1e30 --set dt=0.5 -o out.h5 --overwrite"
    assert "overflowed single precision" in thermolearn(overflowing, status=1).stderr
    assert Path("out.h5").read_text() == "precious"
    thermolearn(f"{SMALL} -o out.h5 --overwrite")
    thermolearn("show out.h5")
    assert files() == ["out.h5"]


@pytest.mark.parametrize("room", [100, 5000, 100_000])
def test_a_full_disk_fails_the_run_but_keeps_the_table_and_the_old_file(room):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    Path("out.h5").write_text("precious")
    outcome = thermolearn(f"{SMALL} -o out.h5 --overwrite", status=1, preexec_fn=limit_file_size)
    assert "File too large" in outcome.stderr and "heat" in outcome.stdout
    assert files() == ["out.h5"] and Path("out.h5").read_text() == "precious"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_gets_a_bar_and_an_interrupt_exits_130(stop):
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, *ENDLESS.split(), "-o", "out.h5"], stderr=theirs) as process:
        os.close(theirs)
        seen = b""
        while not re.search(rb"\] +0% .* weight-steps/s .* left", seen):
            seen += os.read(ours, 1000)
        process.send_signal(stop)
    os.close(ours)
    assert process.returncode == 130
    assert files() == ["out.h5"]


def test_a_dry_run_reports_and_writes_nothing():
    report = thermolearn(f"{ENDLESS} --set dt=0.001 --sweep learning_rate=1,2 -o out.h5 --dry-run").stdout
    assert re.search(r"points +2\nwork +1.6e\+17 weight-steps\nmemory +\d\d MB\ntime +about ", report)
    assert "points   1" in thermolearn("theory single-weight --dry-run").stdout
    assert files() == []


def test_models_lists_and_describes():
    listed = [line.split()[0] for line in thermolearn("models").stdout.splitlines()]
    assert len(listed) == 13 and all((ROOT / f"docs/{model}.md").exists() for model in listed)
    Path("mine.toml").write_text(thermolearn("models single-weight").stdout)
    assert thermolearn("run mine.toml --set trajectories=1000").stdout == thermolearn(SMALL).stdout


def test_check_passes():
    assert re.search(r"^[1-9]\d* passed, 0 failed$", thermolearn("check").stdout, re.M)


def test_without_a_gpu_auto_says_why_and_cuda_is_an_error():
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert re.search("backend cpu .* because", thermolearn(SMALL, env=no_gpu).stderr)
    assert "cannot be used" in thermolearn(f"{SMALL} --backend cuda", status=2, env=no_gpu).stderr


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.toml")), ids=lambda path: path.name)
def test_examples_run(example):
    has_size = re.search('model = "(random|teacher|committee|spiked|gibbs|ising)', example.read_text())
    small = "--set trajectories=32 --set size=16" if has_size else "--set trajectories=500"
    assert "σ" in thermolearn(f"run {small}", example).stdout


def test_the_cpp_example_agrees_with_its_theory():
    lines = subprocess.check_output(PROGRAM.with_name("efficiency_example"), text=True).splitlines()
    assert len(lines) == 3
    for _, value, _, error, _, theory in map(str.split, lines):
        assert abs(float(value) - float(theory)) < 5 * float(error)


@pytest.mark.long
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates older x86 processors")
@pytest.mark.parametrize(("processor", "simd"), [("Nehalem", "baseline SIMD"), ("Haswell", "AVX2")])
def test_older_processors_get_code_they_can_run(processor, simd):
    launcher = [shutil.which("qemu-x86_64"), "-cpu", processor]
    line = f"{SMALL} --backend cpu --set dt=0.02 --sweep precision=single,double --sweep flip_rate=0,1"
    outcome = thermolearn(line, launcher=launcher)
    assert simd in outcome.stderr
    assert outcome.stdout == thermolearn(line, "--simd", simd.split()[0]).stdout
