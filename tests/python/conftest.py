import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build" / "bin" / "thermolearn"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def thermolearn(line, *more, status=0, launcher=(), **options):
    """Runs the command with the words of `line`, then `more` as they are."""
    command = [*launcher, PROGRAM, *line.split(), *more]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert outcome.returncode == status, outcome.stderr
    return outcome
