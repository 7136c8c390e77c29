import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.estimation_seas import rms, sail, sea
from predictors.heave import ESTIMATORS, ImuSetup, MarineUnit, VerticalSensors, make_estimator

RATE_HZ = 50.0
CORNERS = [(0.3, 0.2, 0), (0.3, -0.2, 0), (-0.3, 0.2, 0), (-0.3, -0.2, 0)]
CAUSAL = [name for name, kind in ESTIMATORS.items() if kind.causal]


@pytest.fixture(scope="module")
def rough():
    """A minute with jitter, a gap that can be mended, one that cannot, a spike and missing values."""
    rng = np.random.default_rng(0)
    time_s = np.arange(0, 60, 1 / RATE_HZ) + rng.uniform(-0.003, 0.003, 3000)
    voyage = sail(sea(2.2, 0.03, 60, seed=1), np.delete(time_s, np.r_[700:715, 1200:1350]))
    voyage.samples[400, 2], voyage.samples[900], voyage.samples[2000:2030, 4] = 50, np.nan, np.nan
    return voyage


def build(name, voyage):
    """An estimator, and the samples that it takes."""
    if name == "marine":
        return MarineUnit(RATE_HZ, (1, 2, 3)), voyage.poses[:, 2:5].copy()
    if name == "vertical":
        return VerticalSensors(RATE_HZ, CORNERS), voyage.poses[:, :4].copy()
    return make_estimator(name, ImuSetup(RATE_HZ, lever_arm_m=(0.1, 0.2, 0))), voyage.samples.copy()


@pytest.mark.parametrize("name", [*CAUSAL, "marine", "vertical"])
@settings(max_examples=6)
@given(cut=st.integers(1, 2800), change=st.sampled_from([np.nan, 0.3, -5.0, 1e9]))
def test_later_input_never_changes_earlier_output(rough, name, cut, change):
    (first, samples), (second, changed) = build(name, rough), build(name, rough)
    changed[cut:] += change
    later_s = rough.time_s + (np.arange(len(samples)) >= cut) * 0.4
    np.testing.assert_array_equal(first.run(rough.time_s, samples)[:cut], second.run(later_s, changed)[:cut])


def test_the_offline_estimator_does_use_the_future(rough):
    (first, samples), (second, changed) = build("offline", rough), build("offline", rough)
    changed[2500:, 2] += 0.1
    assert not first.causal
    assert rms(first.run(rough.time_s, samples)[2400:2500, 0] - second.run(rough.time_s, changed)[2400:2500, 0]) > 1e-4


@pytest.mark.parametrize("name", CAUSAL)
def test_samples_one_by_one_and_in_blocks_give_the_same_rows(rough, name):
    (single, samples), (blocks, _) = build(name, rough), build(name, rough)
    rows = [single.update(*pair).copy() for pair in zip(rough.time_s, samples, strict=True)]
    pieces = [blocks.run(rough.time_s[part], samples[part]) for part in np.split(np.arange(len(rows)), [1, 700, 1201])]
    np.testing.assert_array_equal(rows, np.vstack(pieces))


@pytest.mark.parametrize("name", ["default", "standard", "pole-zero", "offline"])
def test_rate_and_acceleration_are_the_heaves_own_derivatives(name):
    voyage = sail(sea(2.2, 0.03, 60, seed=2), np.arange(0, 60, 0.005))
    rows = make_estimator(name, ImuSetup(200.0)).run(voyage.time_s, voyage.samples)[6000:-20]
    for value, derivative in (rows.T[0:2], rows.T[1:3]):
        assert rms(np.diff(value) * 200 - (derivative[1:] + derivative[:-1]) / 2) < 0.03 * rms(derivative)


@pytest.mark.parametrize(
    ("name", "given_settings", "message"),
    [
        ("kalman", {}, "choose from default, standard"),
        ("default", {"cutoff_radps": 1}, "has no setting 'cutoff_radps'; it has none"),
        ("standard", {"cutoff_radps": "low"}, "must be a number"),
        ("standard", {"cutoff_radps": -1}, "above 0"),
        ("pole-zero", {"pole": 0}, "pole above 0"),
        ("integration", {"rest_s": -1}, "rest_s"),
    ],
)
def test_a_wrong_name_or_setting_is_refused(name, given_settings, message):
    with pytest.raises(ValueError, match=message):
        make_estimator(name, ImuSetup(100.0), **given_settings)
