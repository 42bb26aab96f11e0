"""`optimize` and typed schedules as a user meets them, from Python and from the command."""

from pathlib import Path

import numpy as np
import pytest
import thermolearn as tl
from conftest import ROOT, thermolearn

RAMP = {"learning_rate": 2, "ramp_time": 2, "relax_time": 9, "trajectories": 1000, "dt": 0.01, "quiet": True}


def test_python_finds_the_straight_protocol_and_its_points_rerun_it():
    ds = tl.optimize("single-weight", minimize="heat", pieces=4, output="best.h5", **RAMP)
    np.testing.assert_allclose(ds.node_value, (1 + ds.node_time) / 4, atol=1e-3)
    assert ds.heat_theory[-1] == pytest.approx(1, rel=1e-5)
    assert ds.identical(tl.open("best.h5"))
    points = np.column_stack([[*ds.node_time.values, 2], [*ds.node_value.values, 1]])
    np.testing.assert_allclose(tl.run("single-weight", schedule=points, **RAMP).heat, ds.heat, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either minimize or maximize"),
        ({"minimize": "heat", "maximize": "work"}, "either minimize or maximize"),
        ({"minimize": "heat", "pieces": "many"}, "whole number"),
        ({"minimize": "heat", "sweep": {"seed": [1, 2]}}, "is swept"),
    ],
)
def test_python_refuses_bad_goals(arguments, message):
    with pytest.raises(ValueError, match=message):
        tl.optimize("single-weight", **arguments)


def test_the_command_reports_the_gain_and_leaves_a_config():
    example = ROOT / "examples" / "optimal_protocol.toml"
    line = "optimize --maximize efficiency --pieces 3 --set trajectories=1000 -o best.h5"
    table = thermolearn(line, example).stdout
    assert "unoptimized" in table
    assert 'schedule = "table(t, 0, 0, 0, ' in table
    assert thermolearn("show best.h5").stdout == table
    thermolearn("run best.optimal.toml -o again.h5")
    assert tl.open("again.h5").efficiency.equals(tl.open("best.h5").efficiency)
    assert tl.open("best.h5").efficiency_theory[-1] > tl.open("best.h5").efficiency_unoptimized_theory[-1]
    thermolearn("plot best.h5 -o best.png")
    assert Path("best.png").stat().st_size > 10_000
    thermolearn(line, example, status=2)
    thermolearn("optimize single-weight", status=2)
