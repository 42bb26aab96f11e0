"""Entropy and mutual information of samples, against closed forms and quadrature."""

import numpy as np
import pytest
import thermolearn as tl
from scipy import stats

GAUSSIAN = stats.norm.entropy()


def entropy_of(draw, exact):
    return lambda rng, count: tl.entropy(draw(rng, count)), exact


def distributed_as(law):
    return entropy_of(lambda rng, count: law.rvs(count, random_state=rng), law.entropy())


def mixture(shares, means, arrange=lambda labels: labels):
    """A label, and a unit Gaussian about its mean."""

    def estimate(rng, count):
        labels = arrange(rng.choice(len(shares), count, p=shares))
        return tl.mutual_information(np.take(means, labels) + rng.normal(size=count), labels)

    x = np.linspace(min(means) - 9, max(means) + 9, 5001)
    density = stats.norm.pdf(x[:, None] - means) @ shares
    return estimate, -np.trapezoid(density * np.log(density), x) - GAUSSIAN


def correlated(rho):
    def estimate(rng, count):
        return tl.mutual_information(*rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], count).T)

    return estimate, -np.log(1 - rho**2) / 2


def threshold(rng, count):
    x = rng.random(count)
    return tl.mutual_information(x, x > 0.7)


def noisy_bit(rng, count):
    sent = rng.random(count) < 0.5
    return tl.mutual_information(sent, np.where(sent ^ (rng.random(count) < 0.1), "yes", "no"))


CASES = {
    "gaussian": distributed_as(stats.norm(1e6, 1e-3)),
    "uniform": distributed_as(stats.uniform(0, 3)),
    "exponential": distributed_as(stats.expon()),
    "infinite at an edge": distributed_as(stats.gamma(0.5)),
    "cauchy": distributed_as(stats.cauchy()),
    "lognormal": distributed_as(stats.lognorm(2)),
    "counts": distributed_as(stats.poisson(20)),
    "sorted": entropy_of(lambda rng, count: np.sort(rng.normal(size=count)), GAUSSIAN),
    "rounded": entropy_of(lambda rng, count: rng.normal(size=count).round(1), GAUSSIAN),
    "distant peaks": entropy_of(
        lambda rng, count: rng.normal(size=count) + 1000 * (rng.random(count) < 0.3),
        GAUSSIAN + stats.entropy([0.3, 0.7]),
    ),
    "no information": mixture([0.5, 0.5], [0, 0]),
    "fair labels": mixture([0.5, 0.5], [-1, 1]),
    "sorted labels": mixture([0.5, 0.5], [-1, 1], np.sort),
    "alternating labels": mixture([0.5, 0.5], [-1, 1], lambda labels: np.arange(len(labels)) % 2),
    "hardly any overlap": mixture([0.5, 0.5], [-4, 4]),
    "unbalanced": mixture([0.98, 0.02], [0, 2]),
    "ten labels": mixture([0.1] * 10, range(10)),
    "threshold": (threshold, stats.entropy([0.3, 0.7])),
    "two labels": (noisy_bit, np.log(2) - stats.entropy([0.1, 0.9])),
    "independent": correlated(0),
    "correlated": correlated(0.5),
    "strongly correlated": correlated(0.9),
}


@pytest.mark.parametrize(
    ("count", "repeats"), [(5000, 200), pytest.param(100_000, 200, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("case", CASES)
def test_estimates_are_unbiased_and_their_errors_cover(case, count, repeats):
    estimate, exact = CASES[case]
    rng = np.random.default_rng(1)
    values, errors, statuses = map(
        np.array, zip(*(estimate(rng, count) for _ in range(repeats)), strict=True)
    )
    misses = values - exact
    # 0.946 is ideal for 32 groups, and 200 repeats measure it to 0.016.
    assert np.mean(abs(misses) < 2 * errors) > 0.88
    assert abs(misses.mean()) < 0.3 * errors.mean() + 6 / count
    assert errors.mean() < 1.25 * misses.std() + 15 / count
    if case != "rounded":
        assert np.mean(statuses == "ok") > 0.9


@pytest.mark.parametrize("change", [lambda x: 1e-200 * x, lambda x: -7e200 * x, lambda x: x + 1000, np.exp])
def test_rescaling_leaves_mutual_information_unchanged(change):
    rng = np.random.default_rng(2)
    x = rng.normal(size=4000)
    for y in x + rng.normal(size=4000), x + rng.normal(size=4000) > 1:
        expected = tl.mutual_information(x, y)
        assert tl.mutual_information(change(x), y) == pytest.approx(expected, abs=1e-12)
        assert tl.mutual_information(y, change(x)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("factor", [1e-300, 3, 3e307])
def test_rescaling_shifts_the_entropy_by_its_logarithm(factor):
    x = np.random.default_rng(3).normal(size=4000)
    assert tl.entropy(factor * x).value == pytest.approx(tl.entropy(x).value + np.log(factor), abs=1e-9)


def test_an_outlier_counts_only_as_one_sample():
    x = np.random.default_rng(4).normal(size=100_000)
    assert tl.entropy(np.append(x, 1e12)).value == pytest.approx(tl.entropy(x).value, abs=1e-3)


def test_constants_and_ties():
    x = np.random.default_rng(5).normal(size=4000)
    assert tl.entropy(np.ones(500)) == (-np.inf, 0, "diverges")
    assert tl.entropy(np.ones(500, int)).value == pytest.approx(0, abs=1e-12)
    for constant in np.ones(4000), ["same"] * 4000:
        assert tl.mutual_information(x, constant).value == pytest.approx(0, abs=1e-12)
    assert tl.mutual_information(np.sign(x), x > 0).value == pytest.approx(np.log(2), abs=2e-3)
    assert tl.entropy(np.sign(x), discrete=True).value == pytest.approx(np.log(2), abs=2e-3)


def test_what_the_samples_cannot_settle_is_doubtful():
    x = np.random.default_rng(6).normal(size=4000)
    for estimate in (
        tl.entropy(x[:50]),
        tl.entropy([1.0, 2.0]),
        tl.entropy(np.maximum(x, 0)),
        tl.entropy(np.sign(x)),
        tl.mutual_information(x, x),
        tl.mutual_information(x, np.arange(4000)),
    ):
        assert estimate.status == "doubtful" and np.isfinite(estimate.value)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "at least 2"),
        ([1, np.nan, np.inf], "2 of the 3 values"),
        (np.ma.masked_equal([1, 2, 3], 2), "1 of the 3 values"),
        (np.array(["a", np.nan], object), "1 of the 2 values"),
        ([1.0, None], "neither real numbers nor labels"),
        ([1j, 2j], "neither real numbers nor labels"),
        (np.ones((5, 2)), "one dimension"),
    ],
)
def test_bad_samples_are_refused(samples, message):
    with pytest.raises(ValueError, match=message):
        tl.entropy(samples)


def test_unpaired_samples_are_refused():
    with pytest.raises(ValueError, match="3 and 2"):
        tl.mutual_information([1, 2, 3], [1, 2])


def test_kept_trajectories_give_the_runs_own_estimates():
    ds = tl.run(
        "single-weight", trajectories=20_000, keep=20_000, learning_rate=1, records=1, dt=0.01
    ).squeeze()
    information = tl.mutual_information(ds.kept_weight, ds.kept_label)
    assert information.value == pytest.approx(float(ds.mutual_information), abs=information.stderr / 2)
    assert tl.entropy(ds.kept_weight).value == pytest.approx(
        float(ds.entropy), abs=float(ds.entropy_stderr) / 2
    )
