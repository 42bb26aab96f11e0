import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("THERMOLEARN_BUILD", ROOT / "build")) / "bin" / "thermolearn"

# A shell starts its background jobs with Ctrl-C ignored, and the tests' own processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def finished(command, status=0, timeout=600, **options):
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert outcome.returncode == status, outcome.stdout + outcome.stderr
    return outcome


def thermolearn(line, *more, launcher=(), **options):
    """Runs the command with the words of `line`, then `more` as they are."""
    return finished([*launcher, PROGRAM, *line.split(), *more], **options)


def in_python(code, **options):
    """Runs code in a new interpreter, with the package imported as tl."""
    return finished([sys.executable, "-c", f"import thermolearn as tl\n{code}"], **options)
