import numpy as np
import pymap3d
import pytest

from experiments.motion.manoeuvring import ManoeuvreSettings, mmg, simulate

KNOT = 1852 / 3600
STEADY = {"most_turn_deg": 0, "slowest_kn": 12, "fastest_kn": 12, "speed_noise_mps": 0}


@pytest.fixture(scope="module")
def voyage():
    return simulate(ManoeuvreSettings(), 36_000, seed=3)


def held(seconds, rudder_deg=0, port=1.0, starboard=1.0):
    """The 320 m ship from 8 m/s, with its controls held, at 10 Hz."""
    state, rps = np.zeros(mmg.STATES), mmg.steady_rps(8 / 320, 1.0)
    state[[mmg.SURGE, mmg.RUDDER]] = 8 / 320, np.radians(rudder_deg)
    state[mmg.PORT_RPS :] = port * rps, starboard * rps, 1, 1
    states = []
    for _ in range(10 * seconds):
        mmg.move(state, np.zeros(7), 0.1)
        states.append(state.copy())
    return np.transpose(states)


def offset_m(voyage, later, earlier, rows=slice(None), from_rows=slice(None)):
    to, start = (
        [voyage[f"{kind}{axis}_deg"][at] for axis in ("latitude", "longitude")]
        for kind, at in ((later, rows), (earlier, from_rows))
    )
    return np.array(pymap3d.geodetic2ned(*to, 0, *start, 0)[:2])


@pytest.mark.parametrize("side", [1, -1])
def test_the_turning_circle_equals_that_of_an_independent_single_screw_model(side):
    # From shipmmg 0.0.11 with the same coefficients: advance, tactical diameter, and the share of speed kept.
    states = held(900, rudder_deg=35 * side)
    turned = side * states[mmg.HEADING]
    assert np.interp(np.pi / 2, turned, states[mmg.NORTH]) == pytest.approx(2.8750, rel=0.003)
    assert np.interp(np.pi, turned, states[mmg.EAST]) == pytest.approx(2.9266 * side, rel=0.003)
    assert states[mmg.SURGE, -1] * 320 / 8 == pytest.approx(0.33339, rel=0.003)


def test_a_faster_port_shaft_turns_the_ship_to_starboard():
    turned = held(100, port=1.2, starboard=0.8)[mmg.HEADING, -1]
    assert turned > 0
    assert held(100, port=0.8, starboard=1.2)[mmg.HEADING, -1] == pytest.approx(-turned)


def test_in_a_calm_the_ship_makes_the_ordered_speed_and_its_own_wind():
    calm = simulate(ManoeuvreSettings(wind_mps=0, current_mps=0, **STEADY), 300, seed=0)
    for name in ("stw_mps", "sog_mps", "relative_wind_speed_mps"):
        assert calm[name] == pytest.approx(12 * KNOT, rel=0.01)  # less a little for the drag of still air
    assert np.cos(np.radians(calm["relative_wind_direction_deg"])) == pytest.approx(1)


def test_velocity_over_ground_is_that_through_the_water_plus_the_current():
    log = simulate(ManoeuvreSettings(wind_mps=0, current_mps=2, **STEADY), 300, seed=0)
    ground = log["sog_mps"] * np.exp(1j * np.radians(log["cog_deg"]))
    current = log["current_speed_mps"] * np.exp(1j * np.radians(log["current_direction_deg"]))
    assert np.abs(ground - current) == pytest.approx(log["stw_mps"], rel=0.001)
    assert np.abs(current).min() > 0.5


def test_a_head_wind_slows_the_ship():
    log = simulate(ManoeuvreSettings(wind_mps=15, current_mps=0, **STEADY), 36_000, seed=0)
    head_wind = log["relative_wind_speed_mps"] * np.cos(np.radians(log["relative_wind_direction_deg"]))
    assert np.corrcoef(head_wind, log["stw_mps"])[0, 1] < -0.5


def test_the_log_has_21_live_channels_and_the_stated_noise(voyage):
    channels = [name for name in voyage if name != "time_s" and not name.startswith("exact")]
    assert len(channels) == 21
    assert all(voyage[name].std() > 0 for name in channels)
    for error in offset_m(voyage, "", "exact_"):
        assert error.std() == pytest.approx(1, rel=0.07)
        assert np.corrcoef(error[30:], error[:-30])[0, 1] == pytest.approx(np.exp(-1), abs=0.07)
    true_mps = offset_m(voyage, "exact_", "exact_", slice(2, None), slice(-2)) / 2
    for axis, truth in zip(("north", "east"), true_mps, strict=True):
        assert np.linalg.norm(voyage[f"velocity_{axis}_mps"][1:-1] - truth) / 36_000**0.5 == pytest.approx(0.05, 0.03)


def test_a_longer_voyage_begins_with_the_same_one_and_another_seed_does_not(voyage):
    for name, values in simulate(ManoeuvreSettings(), 500, seed=3).items():
        assert values == pytest.approx(voyage[name][:501])
    assert simulate(ManoeuvreSettings(), 500, seed=4)["cog_deg"] != pytest.approx(voyage["cog_deg"][:501], abs=1)


@pytest.mark.parametrize(("wrong", "message"), [({"slowest_kn": 20}, "swap"), ({"wind_mps": 20}, "cannot steer")])
def test_impossible_settings_are_refused(wrong, message):
    with pytest.raises(ValueError, match=message):
        ManoeuvreSettings(**wrong)
