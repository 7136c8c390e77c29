import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from experiments.tuning import ForwardValidation, tune
from predictors.forecast import Range, Task

TASK = Task(1.0, (1.0,))
OMEGA = 0.6
SINE = np.sin(OMEGA * np.arange(200))
TWO_TAPS = """
import numpy as np
from predictors.forecast import Predictor, Range

class TwoTaps(Predictor):
    search_space = {"newest": Range(0.0, 2.0), "older": Range(-2.0, 0.0)}

    def __init__(self, task, newest=1.0, older=0.0):
        super().__init__(task)
        if older < -1.3:
            raise ValueError("older is too low")
        self.taps = np.array([newest, older])
        self.reset()

    def reset(self):
        self.recent = [np.nan, np.nan]

    def observe(self, sample):
        self.recent = [sample[0], self.recent[0]]

    def forecast(self):
        return np.array([self.taps @ self.recent])
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "taps.py").write_text(TWO_TAPS)
    return f"{tmp_path / 'taps.py'}:TwoTaps"


def test_the_search_finds_the_recurrence_of_a_sine(spec):
    found = tune(spec, TASK, SINE)
    assert found.settings == pytest.approx({"newest": 2 * np.cos(OMEGA), "older": -1}, abs=0.1)
    assert found.untuned.validation == pytest.approx(2 * np.sin(OMEGA / 2), rel=0.03)
    assert len(found.by_generation) == 21
    assert found.by_generation == sorted(found.by_generation, reverse=True)
    assert any(score.refusal == "older is too low" for _, score in found.tried)


def test_the_last_stretch_is_reported_but_never_selects(spec):
    changed = np.r_[SINE[:160], np.sin(2.0 * np.arange(40))]
    first, second = (tune(spec, TASK, record, generations=3) for record in (SINE, changed))
    assert first.settings == second.settings
    assert second.score.held_out > 2 * first.score.held_out


def test_a_pool_gives_the_same_result_and_the_callers_random_numbers_are_untouched(spec):
    state = random.getstate()
    alone = tune(spec, TASK, SINE, generations=2)
    assert random.getstate() == state
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert tune(spec, TASK, SINE, generations=2, evaluate=pool.map) == alone


def test_fixed_settings_stay_and_the_defaults_may_win(spec):
    fixed = {"older": -1.0}
    assert tune(spec, TASK, SINE, fixed=fixed, generations=1).settings["older"] == -1.0
    assert tune(spec, TASK, SINE, space={"newest": Range(5.0, 9.0)}, generations=1).settings == {}


def test_a_predictor_that_never_warms_up_scores_as_the_mean():
    score = ForwardValidation("oselm", TASK, SINE)({"history": 500})
    assert score.validation == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("name", "samples", "options", "message"),
    [
        ("none", SINE, {}, "no setting left to tune"),
        ("oselm", SINE[:50], {}, "too few to tune on"),
        ("oselm", np.zeros(200), {}, "constant or empty"),
        ("oselm", SINE, {"space": {"hiden": Range(1, 5)}}, "did you mean 'hidden'"),
        ("oselm", SINE, {"population": 1}, "population of 3"),
    ],
)
def test_what_cannot_be_tuned_is_refused(name, samples, options, message):
    with pytest.raises(ValueError, match=message):
        tune(name, TASK, samples, **options)
