import signal
import subprocess

import pytest

from hil.telemetry.client import Publisher
from hil.telemetry.payloads import encode
from platform_driver.bench import Mqtt
from tests.live import Mosquitto, Subscriber, until


@pytest.fixture
def guarded(tmp_path):
    """A broker that wants TLS and a password."""
    Mosquitto(tmp_path)
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    for command in (f"{make} {names}", "mosquitto_passwd -b -c passwords lab s3cret"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    settings = f"certfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/key.pem\npassword_file {tmp_path}/passwords"
    with Mosquitto(tmp_path, settings) as broker:
        yield broker


def test_a_password_and_tls_reach_a_guarded_broker_and_the_result_is_retained(guarded, tmp_path):
    mqtt = Mqtt(url=f"mqtts://127.0.0.1:{guarded.port}", username="lab", password="s3cret", ca_file=tmp_path / "ca.pem")
    publisher = Publisher(mqtt, "lab", "run", print)
    publisher.assure("result", encode({"outcome": "completed"}))
    assert publisher.close(60)
    with Subscriber(guarded.port, ("lab", "s3cret"), tmp_path / "ca.pem") as latecomer:
        assert until(lambda: latecomer.on("/result")) == [{"outcome": "completed"}]
        assert until(lambda: latecomer.on("/status"))[0]["online"] == 0


@pytest.mark.parametrize(
    ("password", "trusted", "words"), [("wrong-1", True, "authorized"), ("s3cret", False, "verify")]
)
def test_a_wrong_password_or_certificate_is_told_without_the_password(guarded, tmp_path, password, trusted, words):
    ca_file, told = tmp_path / "ca.pem" if trusted else None, []
    mqtt = Mqtt(url=f"mqtts://127.0.0.1:{guarded.port}", username="lab", password=password, ca_file=ca_file)
    publisher = Publisher(mqtt, "lab", "run", told.append)
    publisher.assure("result", b"{}")
    assert words in until(lambda: told)[0]
    assert password not in told[0]
    assert not publisher.close(0.1)


def test_a_frozen_broker_bounds_what_waits_and_gets_the_result_on_its_return(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as watcher:
        publisher = Publisher(Mqtt(url=broker.url), "lab", "run", print)
        until(lambda: watcher.on("/status"))
        broker.process.send_signal(signal.SIGSTOP)
        for count in range(100_000):
            publisher.stream("telemetry", encode({"seq": count, "padding": "x" * 1000}))
        publisher.assure("result", b"{}")
        broker.process.send_signal(signal.SIGCONT)
        assert publisher.close(60)
        until(lambda: watcher.on("/result"))
        assert len(watcher.on("/telemetry")) < 20_000


def test_payloads_leave_out_what_is_missing_and_hold_no_flags_or_tables():
    fields = {"a_m": float("nan"), "b_m": None, "on": True, "parts": {"table": "mock"}, "c_m": 0.5}
    assert encode(fields) == b'{"on":1,"parts_table":"mock","c_m":0.5}'
