"""Spark Connect is all that Databricks' standard and serverless compute offer."""

import socket
import subprocess
import sys

import pytest

import microtopics as mt
from stores import rows

SERVER = """
import sys
from microtopics.engine.spark import get_spark
get_spark({
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": sys.argv[1],
    "spark.sql.session.timeZone": "America/Los_Angeles",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=320m",
})
print(flush=True)
sys.stdin.read()
"""
CLIENT = """
import sys
from pyspark.sql import SparkSession
import microtopics as mt
port, folder, corpus = sys.argv[1:]
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
store = mt.Store(None, folder, topics=8, pages=f"{corpus}/pages.parquet")
store.run(f"{corpus}/posts.parquet")
assert store.spark is spark and not spark.is_stopped
"""
LATER = """
late = spark.createDataFrame([("late", "sandbags #flood", "0-0")], "id string, text string, parent_id string")
assert store.refresh(late).counts["posts"] == 1
store.threads()
assert store.table("thread_topics").count() > 0
assert store.infer(late).count() == 1
"""


@pytest.mark.long
def test_a_connect_session_builds_the_same_store_and_refreshes_it(built, corpus, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER, port], **pipes) as server:
        server.stdout.readline()
        snapshot = "import shutil; shutil.copytree(folder, folder + ' built')"
        arguments = [port, tmp_path / "store", corpus]
        subprocess.run([sys.executable, "-c", CLIENT + snapshot + LATER, *arguments], check=True)
    assert mt.Store(None, tmp_path / "store").last_run().run == 3
    for name in ("posts", "url_terms", "hashtag_terms", "thread_posts", "topics"):
        assert rows(tmp_path / "store built", name) == rows(built.lake.folder, name), name
