"""What every model of chapter 5 and of the notes gets from the shared machinery."""

import numpy as np
import pytest
import thermolearn as tl
from conftest import ROOT, thermolearn
from test_long_runs import mpirun

SHORT = {
    "causal-network": ("feedback", "steps=3"),
    "linear-tracker": ("tracker", "duration=0.1"),
    "jump-process": ("uncertainty", "duration=1"),
    "committee": ("plateau", "duration=0.1"),
    "spiked": ("spiked", "duration=0.1"),
    "rbm": ("rbm", "times=[0.1]"),
    "gibbs": ("gibbs", "size=4"),
    "ising-perceptron": ("hysteresis", "sweeps=2"),
    "learning-coefficient": ("singular", "steps=200"),
}


@pytest.mark.parametrize("model", SHORT)
def test_an_example_gives_the_same_bits_on_two_ranks_and_in_python_and_can_be_drawn(model, tmp_path):
    name, setting = SHORT[model]
    line = f"run {ROOT}/examples/{name}.toml --backend cpu --threads 1 --set trajectories=300 -o out.h5"
    thermolearn(line, "--set", setting, launcher=mpirun(2))
    ds = tl.open("out.h5")
    (tmp_path / "again.toml").write_text(ds.config)
    again = tl.run("again.toml", backend="cpu", quiet=True)
    assert ds.model == model
    for variable in ds.data_vars:
        np.testing.assert_array_equal(again[variable], ds[variable], err_msg=variable)
    assert len(tl.plot(ds, output="figure.png").axes) >= len(ds.headline_observables.split())


@pytest.mark.parametrize("model", SHORT)
def test_the_printed_config_is_the_default_run(model, tmp_path):
    (tmp_path / "printed.toml").write_text(thermolearn(f"models {model}").stdout)
    assert tl.theory("printed.toml").config == tl.theory(model).config


def test_the_table_shows_an_unconverged_run_and_its_r_hat():
    table = thermolearn("run learning-coefficient --set potential=reduced-rank --set steps=200").stdout
    assert "not converged" in table and "r_hat" in table


def test_a_discrete_clock_has_whole_records_and_follows_listed_times():
    assert list(tl.theory("causal-network").time) == [0, 1, 2, 3, 4]
    assert list(tl.theory("causal-network", steps=7, records=3).time) == [0, 4, 7]
    assert tl.theory("causal-network", times=[1, 6]).step_count == 6
