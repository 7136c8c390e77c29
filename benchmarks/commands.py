"""Whole commands, timed as a user would see them.

python -m benchmarks.commands start|fast|long|campaign
"""

import argparse
import csv
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from hil import Record

EXAMPLES = Path(__file__).parent.parent / "examples"
TRIAL, HEAVEBENCH = EXAMPLES / "supply_vessel.toml", str(Path(sys.executable).with_name("heavebench"))


def timed(*command, watch=None):
    """Seconds, peak megabytes and CPU seconds. `watch` is given the resident megabytes every second."""
    began_s, process = time.perf_counter(), psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while watch and process.status() != psutil.STATUS_ZOMBIE:
        watch(process.memory_info().rss / 1e6)
        time.sleep(1)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - began_s, usage.ru_maxrss / 1e3, usage.ru_utime + usage.ru_stime


def until_homing_s(folder):
    began_s = time.time()
    with subprocess.Popen(
        [HEAVEBENCH, "demo", "--out", folder], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as demo:
        while not (folder / "run.mcap").exists():
            time.sleep(0.1)
        time.sleep(1.5)
        demo.send_signal(signal.SIGINT)
        demo.communicate()
    return next(event["timestamp"] for event in Record(folder).messages("event") if event["text"] == "homing") - began_s


def start(folder):
    until_homing_s(folder / "first")
    rows = [
        (
            timed(sys.executable, "-c", "import scipy.signal")[0],
            timed(HEAVEBENCH, "--help")[0],
            until_homing_s(folder / str(n)),
        )
        for n in range(5)
    ]
    peer_s, help_s, demo_s = np.median(rows, axis=0)
    print(f"import scipy.signal {peer_s:.2f} s; --help {help_s:.2f} s, ratio {help_s / peer_s:.2f} (at most 1.5)")
    print(f"demo to homing {demo_s:.2f} s, ratio {demo_s / peer_s:.2f} (at most 5)")


def fast(folder):
    for duration_s in (60, 60, 600):  # the first fills the compiler's cache
        run = tempfile.mkdtemp(dir=folder)
        seconds = timed(HEAVEBENCH, "run", TRIAL, "--fast", "--set", f"duration_s={duration_s}", "--out", run)[0]
        print(f"{duration_s} s of trial in {seconds:.2f} s: {duration_s / seconds:.0f} times real time (at least 30)")


def long(folder):
    for hours in (0.8, 8):
        run, resident = folder / f"{hours}h", []
        # The largest wave of eight hours needs more room than that of ten minutes.
        sets = ["--set", f"duration_s={3600 * hours}", "--set", "motion.hs_m=2"]
        figures = {"run --fast": timed(HEAVEBENCH, "run", TRIAL, "--fast", *sets, "--out", run, watch=resident.append)}
        for name, *options in (["report"], ["export", "--out", run / "rows.parquet"], ["replay"]):
            figures[name] = timed(HEAVEBENCH, name, run, *options)
        print(f"{hours} h, record {(run / 'run.mcap').stat().st_size / 1e6:.0f} MB:", end=" ")
        print("; ".join(f"{name} {cpu_s:.0f} CPU s, {mb:.0f} MB" for name, (_, mb, cpu_s) in figures.items()))
        print(
            "  resident MB at 20, 50 and 80 % of the run:",
            *(f"{resident[len(resident) * n // 10]:.0f}" for n in (2, 5, 8)),
        )


def campaign(folder):
    def figures(name, *options):
        command = ["campaign", EXAMPLES / "campaign.toml", "--fast", "--set", "duration_s=120", "--out", folder / name]
        seconds = timed(HEAVEBENCH, *command, *options)[0]
        with (folder / name / "results.csv").open() as file:
            return seconds, [row["compensation_pct"] for row in csv.DictReader(file)]

    from distributed import LocalCluster

    (serial_s, serial), (local_s, local) = figures("serial", "--jobs", "1"), figures("local", "--jobs", "2")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        dask_s, dask = figures("dask", "--scheduler", cluster.scheduler_address)
    print(f"{len(serial)} trials: serial {serial_s:.0f} s, two processes {local_s:.0f} s, Dask {dask_s:.0f} s")
    print(f"speed-up {serial_s / local_s:.2f} (at least 1.7); the same figures: {serial == local == dask}")


if __name__ == "__main__":
    choices = {one.__name__: one for one in (start, fast, long, campaign)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=choices)
    with tempfile.TemporaryDirectory() as scratch:
        choices[parser.parse_args().what](Path(scratch))
