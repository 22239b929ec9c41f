"""spark-submit on a standalone master with two workers on loopback, against a local run.

One executor is killed while the model trains.
"""

import argparse
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from measuring import BIN, ENVIRONMENT, MICROTOPICS, ROOT, SPARK_SUBMIT, measure, row

from microtopics.store.lake import Lake

LOOPBACK = ENVIRONMENT | {"SPARK_LOCAL_IP": "127.0.0.1"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def daemon(stack, role, *arguments):
    command = [BIN / "spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", "--webui-port", "0"]
    options = {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    process = psutil.Popen([*command, *arguments], env=LOOPBACK | options, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process


def submit_and_kill(master, worker, arguments):
    options = ["--master", master, "--conf", "spark.sql.shuffle.partitions=4", "--executor-memory", "2g"]
    command = [*SPARK_SUBMIT, *options, ROOT / "jobs" / "run.py", *arguments]
    killed = None
    with subprocess.Popen(command, env=LOOPBACK, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        for line in job.stdout:
            if killed is None and "round" in line.lower():
                time.sleep(0.3)
                worker.children()[0].kill()
                killed = line.strip()
    assert killed and job.returncode == 0
    return killed


def labels(store):
    lake = Lake(store, spark=None)
    return lake.collect("post_topics", lake.finished_run()).sort_by("id")["topic"].to_pylist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--topics", default="26")
    parser.add_argument("--sample", default="5000", help="small enough to leave the training to the executors")
    given = parser.parse_args()
    arguments = [given.posts.resolve(), "--topics", given.topics, "--set", f"model.sample_size={given.sample}", "--out"]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        measure(*MICROTOPICS, "run", *arguments, f"{folder}/local")
        master = f"spark://127.0.0.1:{(port := free_port())}"
        daemon(stack, "master.Master", "--port", port)
        workers = [daemon(stack, "worker.Worker", "-c", "1", "-m", "3g", "-d", f"{folder}/{n}", master) for n in (1, 2)]
        row("executor killed after", submit_and_kill(master, workers[0], [*arguments, f"{folder}/cluster"]))
        local, cluster = labels(f"{folder}/local"), labels(f"{folder}/cluster")
        row(
            "posts with the same topic",
            f"{sum(a == b for a, b in zip(local, cluster, strict=True)):,} of {len(local):,}",
        )
