import numpy as np
import pytest

from platform_driver.sensors.clock import SampleClock


def stamped(made_s, arrived_s, rate_hz, counters=None):
    clock, stamps = SampleClock(rate_hz), []
    counters = np.array([None] * len(made_s)) if counters is None else counters
    for batch in np.split(np.arange(len(made_s)), np.flatnonzero(np.diff(arrived_s)) + 1):
        stamps += clock.stamp(arrived_s[batch[0]], counters[batch].tolist())
    stamps = np.array(stamps)
    assert (np.diff(stamps) > 0).all()
    assert (stamps <= arrived_s + 1e-4).all()
    return stamps, clock


def through_an_adapter(made_s, hold_s=0.016, seed=0):
    """A USB adapter's timer, then a host that is late by a random time."""
    rng = np.random.default_rng(seed)
    flushes = np.cumsum(hold_s + rng.uniform(0, 2e-4, int(made_s[-1] / hold_s) + 2))
    return np.maximum.accumulate(flushes + rng.exponential(5e-4, len(flushes)))[np.searchsorted(flushes, made_s)]


@pytest.mark.parametrize("drift", [0, 1e-4, -1e-4, 0.02, -0.02])
def test_bursts_get_even_stamps_that_follow_the_units_own_clock(drift):
    made_s = np.arange(12_000) / 200 * (1 + drift)
    arrived_s = through_an_adapter(made_s)
    stamps, _ = stamped(made_s, arrived_s, 200)
    settled = made_s > 15
    assert np.diff(arrived_s).std() > 5e-3
    assert np.diff(stamps[settled]).std() < 1e-5
    assert np.abs(stamps - made_s)[settled].max() < 1e-3


def test_a_stalled_host_leaves_no_mark():
    made_s = np.arange(2000) / 200
    arrived_s = np.where((made_s > 5) & (made_s < 5.3), 5.3, made_s) + 1e-4
    assert stamped(made_s, arrived_s, 200)[0] == pytest.approx(made_s + 1e-4, abs=1e-6)


def test_a_counter_shows_lost_samples_across_its_wrap():
    numbers = np.delete(np.arange(2000), [900, 901, 902, 1500])
    stamps, clock = stamped(numbers / 100, numbers / 100 + 1e-3, 100, (numbers + 64_636) % 65_536)
    assert stamps == pytest.approx(numbers / 100 + 1e-3, abs=1e-6)
    assert clock.lost == 4


def test_without_a_counter_lost_samples_are_made_up_within_a_second():
    made_s = np.delete(np.arange(2000), range(900, 905)) / 100
    stamps, _ = stamped(made_s, made_s, 100)
    assert stamps[made_s > 10.1] == pytest.approx(made_s[made_s > 10.1], abs=1e-4)


def test_a_counter_that_restarts_does_not_throw_the_clock():
    numbers = np.r_[0:1000, 1100:2000]
    stamps, _ = stamped(numbers / 100, numbers / 100, 100, np.r_[5000:6000, 0:900])
    assert stamps == pytest.approx(numbers / 100, abs=0.011)
    assert stamps[-500:] == pytest.approx(numbers[-500:] / 100, abs=1e-4)


def test_a_unit_far_from_its_stated_rate_is_followed():
    made_s = np.arange(1400) / 70
    stamps, clock = stamped(made_s, made_s, 100)
    assert 1 / clock.period_s == pytest.approx(70)
    assert stamps[-700:] == pytest.approx(made_s[-700:], abs=1e-3)
