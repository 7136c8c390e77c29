import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from experiments.cli import build_app
from predictors.forecast import Forecasts, Predictor, Task, check_predictor, predictor_class, predictor_names
from predictors.forecast.registry import BUILT_IN

EXAMPLE = f"{Path(__file__).parents[3] / 'examples' / 'my_model.py'}:MyModel"
SMALL = Task(8, (0.25, 0.6), ("heave_m", "pitch_deg"))


def failed(*arguments, **settings):
    return {check.name: check.detail for check in check_predictor(*arguments, **settings) if not check.passed}


@pytest.mark.parametrize("name", [*predictor_names(), EXAMPLE])
def test_every_predictor_conforms(name):
    settings = {}
    if "neural" in BUILT_IN.get(name, ""):
        pytest.importorskip("torch")
        settings = {"epochs": 3}
    failures = failed(name, Task(16, (0.25, 0.6), SMALL.channels), **settings)
    failures.pop("time", None)  # that depends on the machine's load
    assert not failures
    for setting, values in predictor_class(name).search_space.items():
        assert values.low < values.high, setting


class Sound(Predictor):
    def __init__(self, task):
        super().__init__(task)
        self.level = 0.0

    def reset(self):
        self.level = 0.0

    def observe(self, sample):
        self.level += (np.nan_to_num(sample[0]) - self.level) / 4

    def forecast(self):
        return np.full(2, self.level)


class Scalar(Sound):
    def forecast(self):
        return self.level


class Scribbles(Sound):
    def observe(self, sample):
        sample -= 1


class Crashes(Sound):
    def observe(self, sample):
        raise KeyError("gain")


class NeverReady(Sound):
    def forecast(self):
        return np.full(2, np.nan)


class Overflows(Sound):
    def forecast(self):
        return np.full(2, np.inf if self.level > 0.03 else 0.0)


class Peeks(Sound):
    def run(self, samples):
        return Forecasts(np.roll(samples, -2, axis=0), super().run(samples).spread)


class Unseeded(Sound):
    def forecast(self):
        return np.random.default_rng().normal(size=2)


class Remembers(Sound):
    def reset(self):
        pass


class Poisoned(Sound):
    def observe(self, sample):
        self.level += (sample[0] - self.level) / 4


class BatchDiffers(Sound):
    def run(self, samples):
        return super().run(2 * samples)


@pytest.mark.parametrize(
    ("cls", "expected"),
    [
        (Sound, set()),
        (Scalar, {"shapes"}),
        (Scribbles, {"shapes"}),
        (Crashes, {"shapes"}),
        (NeverReady, {"finite", "gaps"}),
        (Overflows, {"finite"}),
        (Peeks, {"causality", "batch"}),
        (BatchDiffers, {"batch"}),
        (Unseeded, {"seeding", "causality", "batch", "reset"}),
        (Remembers, {"reset"}),
        (Poisoned, {"gaps"}),
    ],
)
def test_each_fault_fails_its_own_checks(cls, expected):
    assert failed(cls, SMALL).keys() == expected


def test_a_step_longer_than_the_sample_period_fails(monkeypatch):
    clock = iter(np.arange(1e5) * 0.13)
    monkeypatch.setattr(time, "perf_counter", lambda: next(clock))
    assert "too slow for 8 Hz" in failed(Sound, SMALL)["time"]


def test_the_command_says_where_a_model_crashed_and_exits_with_1(tmp_path):
    (tmp_path / "model.py").write_text(Path(EXAMPLE.rpartition(":")[0]).read_text().replace("sample[0]", "sample[9]"))
    good = CliRunner().invoke(build_app(), ["conform", EXAMPLE, "--rate", "4", "--set", "memory_s=5"])
    bad = CliRunner().invoke(build_app(), ["conform", f"{tmp_path}/model.py:MyModel"])
    assert (good.exit_code, good.output.count("pass"), bad.exit_code) == (0, 8, 1)
    assert "model.py, line" in bad.output
