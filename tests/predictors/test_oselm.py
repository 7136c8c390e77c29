import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from predictors.forecast import Task, make_predictor
from predictors.oselm import OsElm, SlidingRidge, rank_one


def carrier_heave(count, seed=0):
    time_s = np.arange(count)
    noise = 0.1 * np.random.default_rng(seed).normal(size=count)
    return 1.22 * np.sin(0.6 * time_s) + 0.3 * np.sin(0.2 * time_s) + noise


def batch_solution(hidden, targets, penalty):
    nodes = hidden.shape[1]
    padded = np.r_[targets, np.zeros((nodes, targets.shape[1]))]
    return np.linalg.lstsq(np.r_[hidden, np.sqrt(penalty) * np.eye(nodes)], padded)[0].T


def test_adding_and_removing_match_the_hand_calculation():
    inverse, weights = np.eye(2), np.zeros((1, 2))
    rank_one(inverse, weights, np.array([1.0, 2.0]), np.array([3.0]), 1.0)
    # I + hh' = [[2, 2], [2, 5]], whose determinant is 6; H'y = (3, 6).
    assert inverse == pytest.approx(np.array([[5, -2], [-2, 2]]) / 6)
    assert weights[0] == pytest.approx([0.5, 1.0])
    rank_one(inverse, weights, np.array([1.0, 0.0]), np.array([2.0]), 1.0)
    rank_one(inverse, weights, np.array([1.0, 2.0]), np.array([3.0]), -1.0)
    assert inverse == pytest.approx(np.diag([0.5, 1.0]))
    assert weights[0] == pytest.approx([1.0, 0.0])


def test_the_window_equals_the_batch_solution_after_a_million_steps():
    steps, window, penalty = 1_000_000, 1000, 1e-4
    heave = carrier_heave(steps + 31)
    machine = OsElm(Task(1.0, (12.0,)))
    ridge = SlidingRidge(60, 1, window, penalty)
    for start in range(0, steps, 50_000):
        hidden = machine.hidden_outputs(sliding_window_view(heave, 20)[start : start + 50_000, :, None])
        targets = heave[start + 31 : start + 50_031, None]
        for row, target in zip(hidden, targets, strict=True):
            ridge.add(row, target)
    assert ridge.count == steps
    assert np.abs(ridge.weights - batch_solution(hidden[-window:], targets[-window:], penalty)).max() < 1e-6


def test_the_predictor_forecasts_with_the_batch_solution_of_its_window():
    heave = carrier_heave(900)
    machine = OsElm(Task(1.0, (3.0, 12.0)), hidden=15, history=8, window=100)
    forecast = machine.run(heave).value[-1]
    hidden = machine.hidden_outputs(sliding_window_view(heave, 8)[:, :, None])
    origins = np.arange(900 - 112, 900 - 12)
    offset = heave[:119].mean()  # of the offline phase
    weights = batch_solution(hidden[origins - 7], heave[origins[:, None] + [3, 12]] - offset, 1e-4)
    assert forecast == pytest.approx(weights @ hidden[-1] + offset, abs=1e-8)


def test_it_is_silent_until_the_offline_phase_ends_and_then_covers_nine_outcomes_in_ten():
    heave = carrier_heave(2500)
    value, spread = OsElm(Task(1.0, (12.0,))).run(heave)
    assert np.isnan(value[:150]).all()
    assert np.isfinite(value[150:]).all()
    errors = value[1000:-12, 0] - heave[1012:]
    assert errors.std() < 0.13  # the noise alone is 0.1
    assert np.mean(np.abs(errors) < spread[1000:-12, 0]) == pytest.approx(0.9, abs=0.03)


def test_it_recovers_from_a_long_rest_beside_a_constant_channel():
    heave = carrier_heave(1200) * np.r_[np.full(400, 1e-4), np.ones(800)]
    machine = OsElm(Task(1.0, (12.0,), ("heave_m", "roll_deg")), hidden=30, window=300)
    value = machine.run(np.column_stack([heave, np.full(1200, 0.3)])).value
    assert np.std(value[800:-12, 0] - heave[812:]) < 0.14


@pytest.mark.parametrize("settings", [{"hidden": 0}, {"history": 2.5}, {"window": 10**9}, {"rate_hz": -1.0}])
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} is .*; give a"):
        make_predictor("oselm", Task(1.0, (1.0,)), **settings)
