import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.estimation_seas import rms, sail, sea
from predictors.heave import GRAVITY_MPS2, ImuSetup, make_estimator

TIME_S = np.arange(0, 120, 0.01)
POSES = sea(2.2, 0.03, 120, seed=3)
SETTLED = TIME_S > 60


def estimate(samples, name="pole-zero", **setup):
    return make_estimator(name, ImuSetup(100.0, **setup)).run(TIME_S[: len(samples)], samples)


def test_starboard_down_and_bow_up_are_positive():
    roll, pitch = 0.1, 0.05
    force = GRAVITY_MPS2 * np.array([np.sin(pitch), -np.sin(roll) * np.cos(pitch), -np.cos(roll) * np.cos(pitch)])
    rows = estimate(np.tile([*force, 0, 0, 0], (100, 1)), deck_axes=True)
    assert rows[-1, 3:5] == pytest.approx([roll, pitch])


def test_attitude_follows_a_moving_deck_despite_a_gyro_bias():
    voyage = sail(POSES, TIME_S, "none")
    rows = estimate(voyage.samples + np.array([0, 0, 0, 0.005, -0.003, 0.002]))
    assert np.degrees(rms((rows[:, 3:5] - voyage.poses[:, 3:5])[SETTLED])) < 0.02


@pytest.mark.parametrize("mounting_deg", [(180, 0, 0), (90, 0, 0), (0, 90, 0), (37, -50, 110)])
def test_heave_does_not_depend_on_the_mounting(mounting_deg):
    samples = sail(POSES, TIME_S).samples
    turned = Rotation.from_euler("xyz", mounting_deg, degrees=True).apply(samples.reshape(-1, 3)).reshape(-1, 6)
    np.testing.assert_allclose(estimate(turned)[:, 0], estimate(samples)[:, 0], atol=1e-6)


def test_a_unit_mounted_z_up_gives_the_decks_roll_and_pitch():
    samples = sail(POSES, TIME_S).samples
    np.testing.assert_allclose(estimate(samples * np.tile([1, -1, -1], 2)), estimate(samples), atol=1e-9)


def test_the_lever_arm_carries_the_heave_to_the_control_point():
    voyage = sail(POSES, TIME_S, "none", imu_at_m=(0.8, -0.5, 0.3))
    carried, left = (
        estimate(voyage.samples, "default", noise="none", lever_arm_m=arm)[:, 0] - voyage.heave_m
        for arm in ((-0.8, 0.5, -0.3), (0, 0, 0))
    )
    assert rms(carried[SETTLED]) < 0.01 * 0.03
    assert rms(left[SETTLED]) > 0.5 * 0.03


def test_isolated_spikes_and_missing_rows_change_almost_nothing():
    samples = sail(POSES, TIME_S).samples
    spoilt = samples.copy()
    spoilt[7000, 2], spoilt[7500, 3], spoilt[8000], spoilt[8500, 0], spoilt[9000] = 100, 5, np.nan, np.inf, 0
    assert np.abs(estimate(spoilt) - estimate(samples))[:, 0].max() < 1e-3


def test_a_true_step_in_acceleration_is_not_taken_for_a_spike():
    samples = np.tile([0, 0, -GRAVITY_MPS2, 0, 0, 0], (300, 1))
    samples[100:200, 2] -= 2.0
    assert estimate(samples, "integration")[-1, 1] == pytest.approx(2.0)


def test_a_long_run_of_missing_values_gives_no_estimate_until_it_ends():
    samples = sail(POSES, TIME_S).samples
    samples[7000:7100] = np.nan
    missing = np.flatnonzero(np.isnan(estimate(samples)[:, 0]))
    assert missing[0] == pytest.approx(7025, abs=1)
    assert missing[-1] == 7099


@pytest.mark.parametrize(
    ("setup", "message"),
    [({"rate_hz": 0.1}, "seconds"), ({"noise": "naval"}, "industrial, consumer"), ({"lever_arm_m": (1, 2)}, "three")],
)
def test_a_wrong_setup_is_refused(setup, message):
    with pytest.raises(ValueError, match=message):
        ImuSetup(**{"rate_hz": 100.0} | setup)
