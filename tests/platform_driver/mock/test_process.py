"""The mock as its users meet it: a process, a command and a third party's client."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from platform_driver import DriveState, load_bench
from platform_driver.mock import MockProcess, clear_bench_file
from tests.platform_driver.labs import EXAMPLES, bench_of


@pytest.fixture(scope="module")
def mock():
    serial_axis = {"url": "serial:///dev/ttyUSB0", "unit": 5, "gap_s": 0.3}
    with MockProcess(bench_of(compensator=serial_axis, mock={"watchdog_s": "off"})) as process:
        yield process


def mbpoll(device, options, *values):
    if not shutil.which("mbpoll"):
        pytest.skip("mbpoll is not installed")
    scheme, host, port = device.endpoint
    link = f"-m tcp -p {port}" if scheme == "tcp" else "-m rtu -b 115200 -P none"
    command = ["mbpoll", *f"{link} -a {device.unit} -0 -1 -B -o 10 {options} {host} --".split(), *map(str, values)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (
        [float(text) for text in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]
        if not done.returncode
        else done.stderr
    )


def test_mbpoll_drives_the_table_by_the_documented_map(mock):
    table = mock.ready().table
    assert mbpoll(table, "-r 0 -t 4:int") == [0x48425442]
    assert "Illegal data address" in mbpoll(table, "-r 900")
    mbpoll(table, "-r 102 -t 4:float", 0, 0, -0.17, 0, 0, 0)
    mbpoll(table, "-r 100", 1)
    assert mbpoll(table, "-r 3") == [0], "it must be armed first"
    for control in (2, 1):
        mbpoll(table, "-r 100", control)
    assert mbpoll(table, "-r 3") == [1]
    time.sleep(0.4)
    leg_m = (1.075**2 - 2 * 0.17 * table.geometry.height_m + 0.17**2) ** 0.5
    assert mbpoll(table, "-r 4 -c 6 -t 4:float") == pytest.approx([leg_m] * 6, abs=1e-5)
    witness = mock.witness().table
    assert witness.state == DriveState.FOLLOWING
    assert witness.setpoints_m[-1] == pytest.approx([leg_m] * 6)


def test_mbpoll_reads_an_axis_over_a_pseudo_terminal_and_a_hurried_frame_is_ignored(mock):
    axis = mock.ready().compensator
    assert mbpoll(axis, "-r 4 -t 4:float") == [-0.025]
    port = os.open(axis.endpoint.host, os.O_RDWR | os.O_NOCTTY)
    while not mock.witness().hurried_frames:
        os.write(port, bytes.fromhex("05 03 00 00 00 01 85 8E"))
        time.sleep(0.05)
    os.close(port)


def test_rubbish_on_a_port_does_not_stop_the_mock(mock):
    table = mock.ready().table
    for rubbish in (
        b"GET / HTTP/1.1\r\n\r\n",
        bytes.fromhex("0001 0000 0002 01 63"),
        bytes.fromhex("0001 0000 0006 01 03 0000 0000"),
    ):
        with socket.create_connection(table.endpoint[1:]) as client:
            client.sendall(rubbish)
    assert mbpoll(table, "-r 0 -t 4:int") == [0x48425442]


def test_the_command_writes_a_bench_without_its_secrets_and_leaves_nothing_behind(tmp_path):
    path = tmp_path / "mock.toml"
    arguments = [
        "--write-bench",
        path,
        "--bench",
        EXAMPLES / "six_drives.toml",
        "--set",
        "mock.compensator.dead_time_s=0.183",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "experiments.cli", "mock", *arguments], stdout=subprocess.DEVNULL
    ) as command:
        while not path.exists() and command.poll() is None:
            time.sleep(0.02)
        try:
            bench = load_bench(path)
            assert set(bench.parts.values()) == {"mock"}
            assert "0.183" not in path.read_text()
            assert [leg.sign for leg in bench.table.legs] == [1, -1] * 3
            socket.create_connection(address := bench.drives[3].device.endpoint[1:]).close()
        finally:
            command.send_signal(signal.SIGTERM)
    assert command.returncode == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
    with pytest.raises(ValueError, match="not its input"):
        clear_bench_file(path, source=path)
    clear_bench_file(path)
    assert not list(tmp_path.iterdir())


def test_the_mock_never_replaces_a_lab_s_own_file(tmp_path):
    (path := tmp_path / "lab.toml").write_text('name = "ours"')
    with pytest.raises(ValueError, match="only a file of its own"):
        clear_bench_file(path)
    assert path.exists()
