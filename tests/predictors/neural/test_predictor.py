import json

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

from predictors.forecast import Task, make_predictor
from predictors.neural import PREDICTORS, Elman, load_model, model_bytes

CHANNELS = ("heave_m", "pitch_deg")
TASK = Task(2.0, tuple(np.arange(1, 8) / 2), CHANNELS)
SMALL = {"hidden": 12, "steps": 4, "epochs": 15, "batch": 32, "most_windows": 250}


def deck(time_s):
    return np.stack([np.sin(0.6 * time_s) + 0.3 * np.sin(0.41 * time_s), 5 + 2 * np.cos(0.6 * time_s)], axis=-1)


RECORD = deck(np.arange(600) / 2)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    predictor = Elman(TASK, steps=3, epochs=30)
    predictor.fit(RECORD)
    path = tmp_path_factory.mktemp("models") / "elman.safetensors"
    path.write_bytes(model_bytes(predictor))
    return path


@pytest.mark.parametrize("name", PREDICTORS)
def test_a_saved_model_forecasts_as_the_trained_one_did_in_a_batch_and_sample_by_sample(name, tmp_path):
    predictor = make_predictor(name, TASK, **SMALL, scales=2)
    predictor.fit(RECORD[:500])
    (tmp_path / "model.safetensors").write_bytes(model_bytes(predictor))
    loaded = load_model(tmp_path / "model.safetensors")
    assert (type(loaded), loaded.task, loaded.recipe) == (type(predictor), TASK, predictor.recipe)
    batch = np.concatenate([predictor.run(part).value for part in np.split(RECORD[500:560], [3, 40])])
    for sample, expected in zip(RECORD[500:560], batch, strict=True):
        loaded.observe(sample)
        np.testing.assert_allclose(loaded.forecast(), expected, atol=1e-9)
    assert np.std(batch[35:, 1] - RECORD[537:562, 0]) < 0.1


def test_untrained_it_is_silent_and_then_teaches_itself():
    value = make_predictor("lstm", TASK, **SMALL).run(RECORD[:450]).value
    assert np.isnan(value[:381]).all()
    assert np.std(value[381:, 1] - RECORD[383:452, 0]) < 0.2  # holding the last sample gives 0.43


def test_the_seed_decides_every_byte():
    def trained(seed):
        predictor = make_predictor("lstm", Task(2.0, (1.0,), CHANNELS, seed), **SMALL)
        predictor.fit(RECORD)
        return predictor.run(RECORD[:9]).value[-1, 0], model_bytes(predictor)

    assert trained(1) == trained(1)
    assert trained(1)[0] != trained(2)[0]


def test_targets_are_learned_in_place_of_the_input():
    predictor = make_predictor("feedforward", TASK, epochs=30)
    predictor.fit(RECORD, 7 - 2 * RECORD[:, 0])
    assert predictor.run(RECORD[:100]).value[-1, 0] == pytest.approx(7 - 2 * RECORD[100, 0], abs=0.05)


def test_a_model_serves_a_faster_rate_other_horizons_and_reordered_channels(saved):
    time_s = np.arange(1500) / 25
    heave, pitch = deck(time_s).T
    predictor = make_predictor(str(saved), Task(25.0, (0.3, 1.7), ("heave_m", "roll_deg", "pitch_deg")))
    value = predictor.run(np.column_stack([heave, 0 * heave, pitch])).value
    assert np.abs(value - deck(time_s[:, None] + [0.3, 1.7])[..., 0])[300:].max() < 0.05


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (Task(1.0, (1.0,), CHANNELS), "2 Hz or faster"),
        (Task(2.0, (1.0,)), "also needs pitch_deg"),
        (Task(2.0, (1.0,), CHANNELS[::-1]), "forecasts heave_m, not pitch_deg"),
        (Task(2.0, (9.0,), CHANNELS), "cannot give 9 s ahead"),
    ],
)
def test_what_a_model_cannot_serve_is_refused(saved, task, message):
    with pytest.raises(ValueError, match=message):
        make_predictor(str(saved), task)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header, tensors: header.update(version=2), "format is version 2"),
        (lambda header, tensors: header["recipe"].update(hidden=1024, layers=32), "damaged"),
        (lambda header, tensors: header["task"].update(channels=["heave_m"]), "damaged"),
        (lambda header, tensors: header.pop("task"), "damaged"),
        (lambda header, tensors: header.update(recipe=[]), "damaged"),
        (lambda header, tensors: tensors.pop("spread"), "damaged"),
        (lambda header, tensors: tensors.update(inputs=tensors["inputs"] * np.nan), "not finite"),
    ],
)
def test_a_spoiled_model_is_refused(saved, tmp_path, spoil, message):
    with safe_open(saved, "np") as file:
        header, tensors = json.loads(file.metadata()["heavebench"]), safetensors.numpy.load_file(saved)
    spoil(header, tensors)
    safetensors.numpy.save_file(tensors, tmp_path / "spoiled.safetensors", {"heavebench": json.dumps(header)})
    with pytest.raises(ValueError, match=f"spoiled.safetensors: .*{message}"):
        load_model(tmp_path / "spoiled.safetensors")


def test_other_files_are_refused(saved, tmp_path):
    path = tmp_path / "other.safetensors"
    with pytest.raises(ValueError, match="no such file"):
        load_model(path)
    for content in (b"", b"time_s,heave_m\n", saved.read_bytes()[:-9], safetensors.numpy.save({"w": np.ones(2)})):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"not a heavebench model.*heavebench train"):
            load_model(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hiden": 3}, "no setting 'hiden'; try hidden"),
        ({"hidden": "many"}, "whole number from 1 to 1,024"),
        ({"rule": "sgd"}, "choose from adam"),
        ({"polish": "no"}, "true or false"),
        ({"start": "nguyen-widrow"}, "elman and feedforward only"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        make_predictor("lstm", TASK, **settings)


def test_too_short_a_record_says_how_long_it_must_be():
    with pytest.raises(ValueError, match="at least 37 s"):
        make_predictor("lstm", TASK).fit(RECORD[:30])
    make_predictor("lstm", TASK, epochs=1).fit(RECORD[:74])
