import numpy as np
import pytest
from scipy.stats import poisson

from bench.statistics.pair_rates import RunningRate, people_needed


def everyone(people):
    return np.full(people, people - 1)


@pytest.mark.parametrize("listed", [1, 0.3])
def test_the_running_sums_equal_those_of_the_matrix_of_pairs(listed):
    rng = np.random.default_rng(0)
    first, second = np.sort([rng.choice(9, 2, replace=False) for _ in range(60)]).T
    first[::2] = 0  # someone who attracts events
    weights, paired = rng.random(60) / 8, np.triu(rng.random((12, 12)) < listed, 1)
    paired[first, second] = True
    running = RunningRate(first, second, weights, (paired | paired.T).sum(axis=1))
    for count in (1, 7, 60):
        matrix = np.zeros((12, 12))
        np.add.at(matrix, (first[:count], second[:count]), weights[:count])
        excess = paired * (matrix - matrix[paired].mean())
        noise, of_people = np.sum(excess**2), np.sum((excess + excess.T).sum(axis=1) ** 2)
        assert running.band(0.95, count).estimate == pytest.approx(matrix[paired].mean())
        assert running.worst[count] == pytest.approx((matrix + matrix.T).sum(axis=1).max())
        assert running.variances[count] == pytest.approx(max(of_people - noise, noise))


def test_events_that_share_nobody_get_poissons_bound_for_one_more():
    running = RunningRate(np.arange(5), np.arange(5, 10), np.ones(5), everyone(100_000))
    means = [running.band(0.95, events).high * running.pairs for events in range(6)]
    np.testing.assert_allclose(poisson.cdf(np.arange(6) + 1, means), 0.05, rtol=1e-2)


@pytest.mark.parametrize("rate", [0.01, 0.001, 1e-6])
def test_the_people_needed_are_the_fewest_that_bound_the_rate(rate):
    none, needed = np.arange(0), people_needed(rate, 0.95)
    fewer, enough = (
        RunningRate(none, none, none, everyone(people)).band(0.95, 0).high
        for people in (needed - 1, needed)
    )
    assert enough <= rate < fewer


@pytest.mark.parametrize("shape", [0.3, 1, 100])
def test_the_bound_holds_however_unevenly_people_attract_events(shape):
    rng = np.random.default_rng(1)
    a, b = np.triu_indices(150, 1)
    bounds = []
    for _ in range(300):
        prone = rng.gamma(shape, 1 / shape, 150)
        events = rng.random(len(a)) < 0.003 * prone[a] * prone[b]
        running = RunningRate(a[events], b[events], np.ones(events.sum()), everyone(150))
        bounds.append(running.band(0.95, events.sum()))
    _, low, high = np.transpose(bounds)
    assert min(np.mean(high >= 0.003), np.mean(low <= 0.003)) >= 0.93
    assert np.median(high) < 3 * 0.003
    assert np.median(low) > 0.003 / 10
