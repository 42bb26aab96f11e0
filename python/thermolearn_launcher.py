"""The `thermolearn` command of a wheel. It is outside the package, whose import would slow every start."""

import os
import signal
import sys


def main() -> None:
    # os.path, because importing pathlib takes as long as a small run.
    program = os.path.join(os.path.dirname(__file__), "thermolearn", "bin", "thermolearn")
    # `plot` must find this installation's thermolearn-plot, even if its environment is not activated.
    scripts = os.path.dirname(os.path.realpath(sys.argv[0]))
    os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
    os.execv(program, sys.argv)
