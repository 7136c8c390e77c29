import json

import numpy as np
import pytest
from mcap.reader import make_reader

from experiments import run_trial, what_if
from hil import Control, Record, replay
from hil.step import Order
from tests.trials import SEA, play, rms

TRIAL = {"duration_s": 30, "settle_s": 15, "motion": SEA, "bench": {"mqtt": {"password": "hunter2", "username": "me"}}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_trial(TRIAL, tmp_path_factory.mktemp("run"), fast=True)


def test_the_standard_reader_opens_it_with_a_schema_on_each_channel(run):
    with run.record_path.open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {channel.topic for _, channel, _ in messages} >= {"/blocks", "/telemetry", "/event", "/result"}
    for schema, _, message in messages:
        assert schema.encoding == "jsonschema"
        assert set(json.loads(message.data)) <= set(json.loads(schema.data)["properties"])


def test_the_summary_is_what_the_rows_give(run):
    rows, summary = Record(run.folder).columns(), json.loads((run.folder / "summary.json").read_text())
    scored = (rows["time_s"] >= summary["scored_from_s"]) & (rows["time_s"] <= summary["scored_to_s"])
    residual = (rows["laser_heave_m"] + rows["compensator_m"])[scored]
    figure = 100 * (1 - rms(residual) / rms(rows["laser_heave_m"][scored]))
    assert summary["compensation_pct"] == pytest.approx(figure, abs=0.01)
    assert summary["ticks"] == len(rows["time_s"])
    assert (summary["scored_from_s"], summary["scored_to_s"], summary["scale"]) == (15, 26, 16)
    assert Record(run.folder).score().summary()["compensation_pct"] == pytest.approx(summary["compensation_pct"])


def test_the_password_is_in_no_file(run):
    assert Record(run.folder).header.setup.bench.mqtt.password is None
    assert not any(b"hunter2" in path.read_bytes() for path in run.folder.rglob("*.*"))


@pytest.mark.parametrize("share", [0.31, 0.6, 0.97])
def test_a_record_cut_anywhere_opens_up_to_the_cut(run, tmp_path, share):
    whole = run.record_path.read_bytes()
    (tmp_path / "run.mcap").write_bytes(whole[: int(share * len(whole))])
    cut, full = Record(tmp_path).stream("ticks"), Record(run.folder).stream("ticks")
    count = len(cut["clock_s"])
    assert count > (share - 0.25) * len(full["clock_s"])
    assert np.array_equal(cut["travel_command_m"], full["travel_command_m"][:count])
    assert Record(tmp_path).score().summary()["outcome"] == ("completed" if count == len(full["clock_s"]) else "fault")


@pytest.mark.parametrize("content", [b"", b"time_s,heave_m\n0,1\n", b"\x89MCAP0\r\n" + b"\xff" * 40])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "run.mcap").write_bytes(content)
    with pytest.raises(ValueError, match="not a heavebench record"):
        Record(tmp_path)


def test_a_run_repeats_and_is_never_overwritten(run, tmp_path):
    again = run_trial(TRIAL, tmp_path, fast=True, report=False)
    assert again.summary | {"run_id": ""} == run.summary | {"run_id": ""}
    with pytest.raises(ValueError, match="never overwritten"):
        run_trial(TRIAL, tmp_path, fast=True)


def test_a_replay_gives_the_recorded_commands_and_notices_when_they_differ(run, tmp_path):
    record = Record(run.folder)
    assert replay(record)[1:] == (0, 0)
    other = record.header.setup.model_copy(update={"control": Control(predictor="none")})
    record.header = record.header.model_copy(update={"setup": other})
    assert replay(record).travel_m > 0.001
    play(tmp_path, orders={9.0: Order.STOP})
    assert replay(Record(tmp_path))[1:] == (0, 0)


def test_what_if_gives_what_a_run_with_that_predictor_would_have(run, tmp_path):
    asked = what_if(Record(run.folder), Control(predictor="none"), tmp_path / "asked").summary
    real = run_trial(TRIAL | {"control": {"predictor": "none"}}, tmp_path / "real", fast=True, report=False).summary
    assert asked["outcome"] == "completed"
    assert asked["compensation_pct"] == pytest.approx(real["compensation_pct"], abs=0.01)
    assert asked["compensation_pct"] < run.summary["compensation_pct"] - 10
