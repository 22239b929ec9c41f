import os
import subprocess
import sys
import textwrap

import pytest

from microtopics.engine import choice
from microtopics.errors import UserError

START = """
import os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test in the background inherits it as ignored
from pyspark.sql import functions as F
import microtopics as mt
from microtopics.engine.choice import engine_name, start_session
embedded = start_session("auto", {}, True, 0)
assert engine_name(embedded) == "embedded"
"""


@pytest.fixture
def chosen(monkeypatch):
    """The choice, without the start of a JVM."""
    monkeypatch.setattr(choice, "active_session", lambda: None)
    monkeypatch.setattr(choice, "get_spark", lambda *_: "Apache Spark")
    return lambda engine, options=None, is_local=True: choice.engine_name(
        choice.start_session(engine, options or {}, is_local, 0)
    )


def run(program, **environment):
    command = [sys.executable, "-c", START + textwrap.dedent(program)]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)
    assert ended.returncode == 0, ended.stderr
    return ended


def test_local_work_without_a_session_is_embedded_unless_spark_is_asked_for(chosen):
    assert [chosen(engine) for engine in ("auto", "embedded", "spark")] == ["embedded", "embedded", "spark"]


@pytest.mark.parametrize(
    ("given", "cause"), [({"is_local": False}, "local files"), ({"options": {"driver.memory": "8g"}}, "driver.memory")]
)
def test_remote_data_and_sparks_settings_need_spark(chosen, given, cause):
    assert chosen("auto", **given) == "spark"
    with pytest.raises(UserError, match=cause):
        chosen("embedded", **given)


@pytest.mark.parametrize("variable", ["PYSPARK_GATEWAY_PORT", "DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE"])
def test_a_launchers_spark_is_used(chosen, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert chosen("auto") == "spark"
    with pytest.raises(UserError, match="provides Apache Spark"):
        chosen("embedded")


def test_apache_spark_starts_after_the_embedded_engine_and_takes_over():
    run("""
    earlier = embedded.range(3).where(F.col("id") > 0)
    assert not any(name.startswith(("SAIL_", "SPARK_CONNECT")) for name in os.environ)
    spark = mt.get_spark()
    assert spark.range(3).select(F.sum(F.col("id") + 1)).rdd.first()[0] == 6
    assert start_session("auto", {}, True, 0) is spark
    assert earlier.toPandas()["id"].tolist() == [1, 2]
    earlier.show()
    spark.stop()
    assert start_session("auto", {}, True, 0).range(3).agg(F.max("id")).first()[0] == 2
    """)


def test_ctrl_c_stops_every_thread_and_the_next_work_starts_afresh():
    run("""
    import threading, time
    from contextlib import suppress
    from microtopics.engine.frames import at_once
    with suppress(KeyboardInterrupt):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(10)
    time.sleep(0.2)
    assert embedded.range(3).count() == 3
    def endless():
        while True:
            embedded.range(100_000).count()
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with suppress(KeyboardInterrupt):
        at_once([endless, endless])
    assert start_session("auto", {}, True, 0).range(3).count() == 3
    """)


def test_the_process_ends_while_a_python_function_still_runs():
    run("""
    import threading, time
    def busy(batches):
        while True:
            time.sleep(0.001)
        yield
    threading.Thread(target=embedded.range(0, 8, 1, 8).mapInArrow(busy, "id long").collect, daemon=True).start()
    time.sleep(1)
    """)


def test_the_embedded_engine_needs_no_java_keeps_no_port_open_and_leaves_nothing(tmp_path):
    program = """
    import psutil
    from microtopics.engine.frames import hold_in_memory
    late = hold_in_memory(embedded.sql("SELECT timestamp_seconds(86399) AS time"))
    assert late.select(F.unix_date(F.to_date("time"))).first()[0] == 0
    assert not any(found.status == psutil.CONN_LISTEN for found in psutil.Process().net_connections())
    """
    ended = run(program, TMPDIR=str(tmp_path), TZ="Asia/Tokyo", JAVA_HOME=str(tmp_path), PATH="")
    assert (ended.stdout, ended.stderr, list(tmp_path.iterdir())) == ("", "", [])


def test_an_input_that_outgrows_the_memory_goes_to_spark(chosen):
    assert choice.start_session("auto", {}, is_local=True, size=10**13) == "Apache Spark"
