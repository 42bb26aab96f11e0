"""The manual's links lead somewhere, and its commands and configs run."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, ROOT, finished, in_python, thermolearn

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S)


def commands(page):
    return [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("thermolearn ")]


def in_shell(lines):
    path = f"{PROGRAM.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    finished(["bash", "-exc", "\n".join(lines)], env=os.environ | {"PATH": path})


@pytest.fixture(autouse=True)
def files_that_the_pages_assume(in_scratch_folder):
    Path("examples").symlink_to(ROOT / "examples")
    Path("big.toml").write_text('model = "single-weight"\ntrajectories = 1000\n')
    inputs = np.random.default_rng(1).normal(size=(40, 3))
    for name, rows in ("train.csv", inputs[:20]), ("test.csv", inputs[20:]):
        np.savetxt(name, np.column_stack([rows, np.sign(rows[:, 0])]), delimiter=",")


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), flags=re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], (
                    page.name
                )


def test_whole_configs_and_the_examples_are_accepted():
    whole = [text for page in PAGES for text in blocks(page, "toml") if text.startswith("model = ")]
    for number, text in enumerate(whole):
        Path(f"listed{number}.toml").write_text(text)
    for config in [*Path().glob("listed*.toml"), *Path("examples").glob("*.toml")]:
        assert "memory" in thermolearn(f"run {config} --dry-run").stdout.lower()


@pytest.mark.long
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_a_pages_commands_run(page):
    lines = commands(page)
    if page.stem == "gallery":  # `./dev gallery` simulates them in full
        lines = [line + " --set trajectories=2" * line.startswith("thermolearn run") for line in lines]
    if page.stem == "plots":
        thermolearn("run single-weight --set trajectories=1000 --sweep rule=hebbian,adatron -o result.h5")
    in_shell(lines)


@pytest.mark.long
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/optimize.md"])
def test_a_pages_python_runs(page):
    in_python("".join(blocks(ROOT / page, "python")))
