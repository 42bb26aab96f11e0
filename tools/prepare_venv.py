"""Installs what pyproject.toml says the package needs, and lets this environment import it from a build."""

import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    needed = project["build-system"]["requires"] + project["project"]["dependencies"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *needed],
        check=True,
    )
    Path(sysconfig.get_path("purelib"), "thermolearn.pth").write_text(f"{Path(sys.argv[1]).resolve()}\n")


if __name__ == "__main__":
    main()
