"""Limits of sweeps: their values, and whether their errors and p-values mean what they say."""

import numpy as np
import pytest
import thermolearn as tl
import xarray as xr
from conftest import thermolearn
from scipy import stats

SIZES = np.array([10, 20, 40, 80, 160])


def synthetic(correlation, groups=32, repeats=4000, curvature=0):
    """Repeats, along `time`, of Q = 1 + 3/N + curvature/N^2 with noise that the sizes share."""
    rng = np.random.default_rng(1)
    noise = np.sqrt(correlation) * rng.normal(size=(1, repeats, groups))
    noise = noise + np.sqrt(1 - correlation) * rng.normal(size=(len(SIZES), repeats, groups))
    n = SIZES[:, None, None]
    by_group = 1 + 3 / n + curvature / n**2 + noise / np.sqrt(n)
    ds = tl.run("teacher-student", trajectories=groups, records=1, duration=0.1, sweep={"size": SIZES})
    ds = ds.isel(time=np.zeros(repeats, int)).assign_coords(time=np.arange(repeats))
    ds.Q[:] = by_group.mean(-1)
    ds.Q_stderr[:] = stats.sem(by_group, -1)
    ds.Q_jackknife[:] = (by_group.sum(-1, keepdims=True) - by_group) / (groups - 1)
    return ds


def assert_calibrated(misses, errors, p_values, groups=32):
    repeats = misses.size
    for level in 0.68, 0.95:
        covered = np.mean(abs(misses) < stats.t.isf((1 - level) / 2, groups - 1) * errors)
        assert abs(covered - level) < 0.01 + 3.5 * np.sqrt(level * (1 - level) / repeats)
    assert stats.kstest(p_values, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("groups", [5, 32])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.99])
def test_errors_and_p_values_are_calibrated_whatever_the_shared_noise(correlation, groups):
    limit = tl.extrapolate(synthetic(correlation, groups), "Q")
    assert_calibrated(limit.Q - 1, limit.Q_stderr, limit.Q_p_value, groups)
    slope = limit.sel(power=1)
    assert_calibrated(slope.Q_correction - 3, slope.Q_correction_stderr, limit.Q_p_value, groups)


def test_the_fit_is_weighted_least_squares():
    ds = synthetic(0.5, repeats=1).squeeze("time")
    expected = np.polyfit(1 / SIZES, ds.Q, 2, w=1 / ds.Q_stderr.values)
    limit = tl.extrapolate(ds, powers=(1, 2))
    np.testing.assert_allclose([*limit.Q_correction.values[::-1], limit.Q], expected, rtol=1e-9)


def test_a_wrong_form_is_flagged_and_the_right_one_is_not():
    ds = synthetic(0.9, repeats=500, curvature=100)
    assert (tl.extrapolate(ds, "Q").Q_status == 1).mean() > 0.99
    limit = tl.extrapolate(ds, "Q", powers=[1, 2])
    assert_calibrated(limit.Q - 1, limit.Q_stderr, limit.Q_p_value)


def test_real_sweeps_of_size_are_calibrated():
    """At any size the variance of the stabilities is exactly 1 + m^2 (alpha - 1/N), up to the step's bias."""
    dt, steps, rate = 0.05, 20, 2
    sweep = {"seed": range(400), "size": [4, 8, 16, 32]}
    ds = tl.run(
        "random-labels", trajectories=512, dt=dt, duration=1, ramp_time=0, records=1, bins=1, sweep=sweep
    )
    decay = (1 - dt) ** steps
    mean_square = (rate * (1 - decay)) ** 2
    thermal = decay**2 + (1 - decay**2) / (1 - dt / 2)
    limit = tl.extrapolate(ds, "stability_variance").squeeze()
    p_values = limit.stability_variance_p_value
    assert_calibrated(
        limit.stability_variance - thermal - mean_square, limit.stability_variance_stderr, p_values
    )
    misses = limit.stability_variance_correction + mean_square
    assert_calibrated(misses, limit.stability_variance_correction_stderr, p_values)


def test_the_limit_of_dt_uses_the_steps_taken_and_removes_their_bias():
    ds = tl.run(
        "single-weight",
        trajectories=2e6,
        duration=1,
        records=1,
        ramp_time=0,
        sweep={"dt": [0.15, 0.11, 0.06, 0.04]},
    )
    assert list(ds.step_count) == [7, 10, 17, 25]
    limit = tl.extrapolate(ds, powers=(1, 2)).squeeze("time")
    exact = 3 * (1 - np.exp(-1))
    assert abs(ds.mean_aligned[-1, 0] - exact) > 20 * ds.mean_aligned_stderr[-1, 0]
    assert abs(limit.mean_aligned - exact) < 4 * limit.mean_aligned_stderr < 0.02
    assert limit.mean_aligned_theory == pytest.approx(exact)
    ds["mean_aligned"] = ds.mean_aligned.copy(data=2 + 5 * ds.step_size.values[:, None])
    assert tl.extrapolate(ds).mean_aligned.item() == pytest.approx(2)


@pytest.mark.parametrize("model", ["random-labels", "teacher-student"])
def test_stored_jackknife_values_give_the_stored_errors(model):
    ds = tl.run(
        model, records=3, duration=1, sweep={"size": [10, 20], "trajectories": [8, 64]}, output="out.h5"
    )
    for name in ds.observables.split():
        left_out = ds[f"{name}_jackknife"]
        error = left_out.std("group") * np.sqrt(left_out.count("group").clip(1) - 1)
        np.testing.assert_allclose(error, ds[f"{name}_stderr"], rtol=1e-6, atol=1e-12)
        assert not (abs(left_out.mean("group") - ds[name]) > error + 1e-12).any()
    assert "jackknife" not in thermolearn("show out.h5 --csv").stdout
    assert "group" not in tl.run(model, size=10, records=1, sweep={"seed": [1, 2]}).dims


def test_both_limits_can_be_taken_in_turn_then_saved_and_drawn():
    sweep = {"dt": [0.05, 0.025, 0.0125], "ramp_time": [0, 1], "size": [8, 16, 32]}
    ds = tl.run("random-labels", trajectories=2000, relax_time=1, records=3, sweep=sweep)
    with pytest.raises(ValueError, match="over= one of dt, size"):
        tl.extrapolate(ds)
    limit = tl.extrapolate(tl.extrapolate(ds, over="size"), over="dt")
    assert limit.heat.dims == limit.time.dims == ("ramp_time", "record")
    end = limit.isel(record=-1)
    assert (abs(end.heat - end.heat_theory) < 4 * end.heat_stderr).all()
    assert limit.efficiency[:, 0].isnull().all() and (limit.efficiency_status[:, 0] == 4).all()
    tl.save(limit, "limit.h5")
    xr.testing.assert_identical(tl.open("limit.h5"), limit)
    assert "σ" in thermolearn("show limit.h5").stdout
    assert "extrapolated in size and dt" in tl.plot(limit, output="limit.png").get_suptitle()


def test_records_at_different_times_are_doubtful():
    limit = tl.extrapolate(tl.run("teacher-student", times=[0.25, 1], sweep={"size": [10, 20]}))
    assert list(limit.R_status) == [1, 0]
    assert limit.R_p_value.isnull().all()


def test_what_all_points_share_exactly_is_its_own_limit():
    ds = tl.run("single-weight", trajectories=1000, duration=1, sweep={"dt": [0.025, 0.0125, 0.005]})
    start, limit = ds.isel(dt=0, time=0), tl.extrapolate(ds).isel(time=0)
    assert limit.work == limit.work_stderr == limit.work_status == 0
    for name in "mean_aligned", "mean_aligned_stderr", "mean_aligned_status":
        assert float(limit[name]) == pytest.approx(float(start[name]))


def test_one_replica_has_no_error_bar():
    limit = tl.extrapolate(tl.run("teacher-student", trajectories=1, records=1, sweep={"size": SIZES}))
    assert limit.Q.notnull() and limit.Q_stderr.isnull() and limit.Q_p_value.isnull() and limit.Q_status == 5


def test_what_cannot_be_fitted_is_refused():
    ds = tl.run("teacher-student", records=1, sweep={"size": [10, 20]})
    for arguments, options, message in [
        ([ds.sel(size=10)], {}, "Run a sweep over size or dt"),
        ([tl.theory("teacher-student", sweep={"size": [10, 20]})], {}, "not of a theory"),
        ([ds[["Q", "Q_jackknife"]]], {}, "all variables"),
        ([ds, "q"], {}, "no observable 'q'"),
        ([ds], {"powers": (1, 2)}, "needs 3 different values"),
        ([ds], {"powers": 0}, "positive"),
    ]:
        with pytest.raises(ValueError, match=message):
            tl.extrapolate(*arguments, **options)
