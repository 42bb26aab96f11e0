import re
from graphlib import TopologicalSorter

from conftest import ROOT


def test_includes_between_folders_run_one_way():
    uses = {}
    for folder in [*(ROOT / "host").iterdir(), ROOT / "cuda", ROOT / "include/thermolearn"]:
        text = "".join(source.read_text() for source in folder.rglob("*.*"))
        uses[folder.name] = set(re.findall(r'^#include "(\w+)/', text, flags=re.M)) - {folder.name}
    TopologicalSorter(uses).prepare()  # raises on a cycle
    assert not uses["thermolearn"]
    assert not any("models" in used for folder, used in uses.items() if folder != "run")
