"""Real brokers, subscribers and controller processes for the tests that go through sockets."""

import contextlib
import json
import shutil
import signal
import socket
import subprocess
import sys
import time

import paho.mqtt.client as paho
import psutil
import pytest

from tests.trials import PATIENT


def until(condition, timeout_s=150):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.05)
    return value


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self._program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        if not self._program:
            pytest.skip("install mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self._file = f"mqtt://127.0.0.1:{self.port}", folder / "mosquitto.conf"
        # As root it would otherwise become a user that cannot read the test's files.
        self._file.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._file], stderr=subprocess.DEVNULL)
        until(lambda: _listens(self.port), 20)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Subscriber:
    """Independent of the product's own client."""

    def __init__(self, port, login=None, ca_file=None):
        self.messages, self._subscribed = [], []
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if login:
            client.username_pw_set(*login)
        if ca_file:
            client.tls_set(ca_file)
        client.on_connect = lambda *_: client.subscribe("heavebench/#", 1)
        client.on_subscribe = lambda *_: self._subscribed.append(True)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, json.loads(message.payload)))
        client.connect("127.0.0.1", port)
        client.loop_start()
        until(lambda: self._subscribed, 20)

    def on(self, ending):
        return [payload for topic, payload in list(self.messages) if topic.endswith(ending)]

    def reached(self, time_s):
        return any(payload["t_s"] >= time_s and payload["state"] == "running" for payload in self.on("/telemetry"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


class Controller:
    """`heavebench run` or `demo` in its own process group, as in a terminal."""

    def __init__(self, folder, *arguments, sets=()):
        self.out, self._log, self._children = folder / "run", folder / "log.txt", set()
        options = [part for assignment in (*PATIENT, *sets) for part in ("--set", assignment)]
        command = [sys.executable, "-m", "experiments.cli", *map(str, arguments), "--out", self.out, *options]
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                command, stdout=log, stderr=log, stdin=subprocess.DEVNULL, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def wait_for(self, condition):
        until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.output
        with contextlib.suppress(psutil.NoSuchProcess):
            self._children |= set(self.process.children(recursive=True))

    def send(self, number=signal.SIGINT, children_too=False):
        for process in [self.process, *(self._children if children_too else ())]:
            process.send_signal(number)

    def finish(self):
        """Its exit status, once it and all that it started have ended."""

        def gone(child):
            with contextlib.suppress(psutil.NoSuchProcess):
                return child.status() == psutil.STATUS_ZOMBIE
            return True

        status = self.process.wait(200)
        until(lambda: all(map(gone, self._children)), 30)
        assert "Traceback" not in self.output, self.output
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()
