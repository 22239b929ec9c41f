"""Running a command as a user would, with its wall time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow.parquet as pq

from microtopics.store.lake import Lake

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
MICROTOPICS = [BIN / "microtopics"]
IVY = f"spark.jars.ivySettings={ROOT / 'lib' / 'microtopics' / 'engine' / 'ivysettings.xml'}"
SPARK_SUBMIT = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "spark.conf", "--conf", IVY]
ENVIRONMENT = {**os.environ, "PYSPARK_PYTHON": sys.executable, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


class Measured(NamedTuple):
    seconds: float
    python_megabytes: float
    """The peak of the command's own process, which for microtopics is the Python driver."""
    jvm_megabytes: float


def measure(*command):
    started, peaks = time.perf_counter(), [0, 0]
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([str(part) for part in command], stdout=log, stderr=log, env=ENVIRONMENT)
        while True:
            with suppress(psutil.NoSuchProcess):
                jvms = sum(child.memory_info().rss for child in process.children() if child.name() == "java")
                peaks = [max(peaks[0], process.memory_info().rss), max(peaks[1], jvms)]
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
                break
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode(errors="replace")[-4000:])
    return Measured(time.perf_counter() - started, peaks[0] / 1e6, peaks[1] / 1e6)


def first(count, source, work):
    pq.write_table(pq.read_table(source).slice(0, count), path := work / source.name)
    return path


def timed(action, *arguments):
    began = time.perf_counter()
    return action(*arguments), time.perf_counter() - began


def stage_seconds(store):
    seconds = Lake(store, spark=None).finished_run().seconds
    return json.dumps({stage: round(spent, 1) for stage, spent in seconds.items() if spent >= 0.05})


def training_steps(history):
    rounds = (
        f"{done.seconds:.1f} s, {done.bytes_sent / 1e6:.0f} MB to each task, {done.bytes_received / 1e6:.0f} MB back"
        for done in history.rounds
    )
    return f"start: {history.start_seconds:.1f} s; rounds: {'; '.join(rounds)}"


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
