"""Signals, kills, full disks and MPI ranks, as a scheduler deals them out."""

import os
import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import pytest
import thermolearn as tl
import xarray as xr
from conftest import PROGRAM, finished, thermolearn

SWEEP = "run single-weight --backend cpu --set trajectories=4e5 --set records=3 --set keep=2 --sweep seed=1,2"
REPLICA = (
    "run teacher-student --backend cpu --set trajectories=1 --set size=3e4 "
    "--set duration=2 --set rule=adatron"
)
RESUMING = "-o out.h5 --resume --checkpoint-seconds 0.02"


def mpirun(ranks):
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]


@contextmanager
def checkpointed(line, launcher=(), options=RESUMING):
    """A run that has written a checkpoint since it started."""
    before = Path("out.h5").stat().st_mtime_ns if Path("out.h5").exists() else None
    command = [*launcher, PROGRAM, *line.split(), *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while not Path("out.h5").exists() or Path("out.h5").stat().st_mtime_ns == before:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        yield process


def assert_same_as_unbroken(line):
    thermolearn(f"{line} -o unbroken.h5")
    ours, unbroken = tl.open("out.h5"), tl.open("unbroken.h5")
    xr.testing.assert_equal(ours, unbroken)
    assert (ours.complete, ours.weight_steps, ours.config) == (1, unbroken.weight_steps, unbroken.config)
    assert sorted(path.name for path in Path().iterdir()) == ["out.h5", "unbroken.h5"]


@pytest.mark.parametrize("line", [SWEEP, REPLICA], ids=["sweep", "one replica"])
def test_a_run_stopped_again_and_again_ends_with_the_same_bits(line):
    for threads, stop in (1, signal.SIGKILL), (3, signal.SIGTERM), (2, signal.SIGINT), (1, signal.SIGKILL):
        with checkpointed(f"{line} --threads {threads}") as process:
            process.send_signal(stop)
            message = process.communicate()[1]
        if stop != signal.SIGKILL:
            assert process.returncode == 130 and "Continue with --resume" in message
        for engine in "netcdf4", "h5netcdf":
            assert xr.load_dataset("out.h5", engine=engine).complete == 0
        assert "not complete" in thermolearn("show out.h5").stdout
    assert "resuming" in thermolearn(f"{line} -o out.h5 --resume").stderr
    assert_same_as_unbroken(line)


def test_resuming_a_complete_run_does_nothing():
    table = thermolearn(f"{SWEEP} -o out.h5 --resume").stdout
    written = Path("out.h5").stat().st_mtime_ns
    again = thermolearn(f"{SWEEP} -o out.h5 --resume")
    assert "already complete" in again.stderr and again.stdout == table
    assert Path("out.h5").stat().st_mtime_ns == written


def test_a_full_disk_spares_the_last_checkpoint():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    with checkpointed(SWEEP) as process:
        process.terminate()
    saved = Path("out.h5").read_bytes()
    outcome = thermolearn(f"{SWEEP} {RESUMING}", status=1, preexec_fn=limit_file_size)
    assert "goes on without this checkpoint" in outcome.stderr and "heat" in outcome.stdout
    assert Path("out.h5").read_bytes() == saved
    thermolearn(f"{SWEEP} -o out.h5 --resume")
    assert_same_as_unbroken(SWEEP)


def test_a_damaged_checkpoint_is_refused():
    with checkpointed(SWEEP) as process:
        process.terminate()
    with h5py.File("out.h5", "r+") as file:
        file["checkpoint/bytes"][-100] ^= 1
    assert "damaged" in thermolearn(f"{SWEEP} -o out.h5 --resume", status=2).stderr


def test_a_second_run_is_turned_away_but_a_reader_blocks_nothing():
    with checkpointed(SWEEP.replace("4e5", "1e12")) as process:
        assert "another run is writing" in thermolearn(f"{SWEEP} -o out.h5 --overwrite", status=2).stderr
        process.terminate()
    with xr.open_dataset("out.h5") as in_a_notebook:
        thermolearn(f"{SWEEP} -o out.h5 --overwrite")
        assert in_a_notebook.load().complete == 0
    assert_same_as_unbroken(SWEEP)


def test_what_overwrite_replaces_is_kept_until_the_new_run_is_complete():
    Path("out.h5").write_text("precious")
    for _ in range(2):
        with checkpointed(SWEEP, options=RESUMING.replace("resume", "overwrite")) as process:
            process.terminate()
            assert "out.h5.replaced-result" in process.communicate()[1]
    assert Path("out.h5.replaced-result").read_text() == "precious"
    thermolearn(f"{SWEEP} -o out.h5 --resume")
    assert_same_as_unbroken(SWEEP)


def test_python_resumes_and_extends():
    job = {"backend": "cpu", "records": 2, "output": "out.h5", "resume": True, "quiet": True}
    first = tl.run("single-weight", trajectories=1024, **job)
    more = tl.run("single-weight", trajectories=4096, **job)
    assert list(more.trajectories_done) == [4096, 4096] and more.seconds > first.seconds
    xr.testing.assert_identical(more, tl.open("out.h5"))
    with pytest.raises(ValueError, match="its seed is 1, and this run's is 2"):
        tl.run("single-weight", trajectories=4096, seed=2, **job)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_ranks_give_the_bits_of_one_process(ranks):
    outcome = thermolearn(f"{SWEEP} -o out.h5", launcher=mpirun(ranks))
    assert outcome.stdout.count("seed") == 1
    assert (f"on each of {ranks} ranks" in outcome.stderr) == (ranks > 1)
    assert_same_as_unbroken(SWEEP)


def rank_processes(launcher):
    children = "".join(path.read_text() for path in Path(f"/proc/{launcher.pid}/task").glob("*/children"))
    return sorted(map(int, children.split()))


@pytest.mark.parametrize(
    ("victim", "stop"), [("mpirun", signal.SIGTERM), ("rank", signal.SIGTERM), ("rank", signal.SIGKILL)]
)
def test_a_job_that_is_stopped_resumes_on_another_number_of_ranks(victim, stop):
    line = SWEEP.replace("4e5", "1.5e6")
    with checkpointed(line, mpirun(3)) as process:
        os.kill(process.pid if victim == "mpirun" else rank_processes(process)[-1], stop)
        process.communicate()
    assert process.returncode != 0
    thermolearn(f"{line} -o out.h5 --resume", launcher=mpirun(2))
    assert_same_as_unbroken(line)


@pytest.mark.limits_memory
def test_a_failing_rank_ends_the_job_with_its_message_and_a_checkpoint():
    line = "run teacher-student --backend cpu --threads 3 --set size=1e7 --set precision=double"
    words = [str(PROGRAM), *line.split(), "-o", "out.h5"]
    # A heap for each thread would use up the address space before the run could look at it.
    short_of_memory = [":", "-n", "1", "env", "MALLOC_ARENA_MAX=1", "prlimit", f"--as={500 << 20}"]
    outcome = finished([*mpirun(1), *words, *short_of_memory, *words], status=1)
    assert "rank 1: " in outcome.stderr and "of memory" in outcome.stderr
    assert tl.open("out.h5").complete == 0
    with checkpointed(line.replace("threads 3", "threads 1")) as process:
        process.kill()
        assert "resuming" in process.communicate()[1]


def test_bad_input_is_reported_once_and_different_commands_are_refused():
    outcome = thermolearn(f"{SWEEP} --set dt=-1", status=2, launcher=mpirun(3))
    assert outcome.stderr.count("thermolearn: error") == 1
    words = [str(PROGRAM), *SWEEP.split()]
    assert (
        "different commands"
        in finished([*mpirun(1), *words, ":", "-n", "1", *words, "--quiet"], status=2).stderr
    )
