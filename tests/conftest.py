import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import microtopics as mt
from microtopics.engine.choice import start_session
from microtopics.engine.spark import active_session

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

IS_EMBEDDED = os.environ.get("MICROTOPICS_TEST_ENGINE") != "spark"
WITH_JAVA = ("tests/deployment/", "tests/engine/test_parity", "tests/enrichment/entities/test_finding")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures in one process. So do all that need Java, whose jars are fetched once."""
    for item in items:
        needs_java = "apache_spark" in item.fixturenames or item.nodeid.startswith(WITH_JAVA)
        item.add_marker(pytest.mark.xdist_group("java" if needs_java else item.nodeid.split("::")[0]))


@pytest.fixture(scope="session")
def start_spark(tmp_path_factory):
    options = {
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.session.timeZone": "UTC",
        # For so little data, optimising each query and compiling the JVM's hot code take longer than they save.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=320m",
    }
    return lambda: mt.get_spark(options)


@pytest.fixture(scope="session")
def spark(start_spark):
    """The embedded engine, or with MICROTOPICS_TEST_ENGINE=spark, Apache Spark."""
    return start_session("embedded", {}, is_local=True, size=0) if IS_EMBEDDED else start_spark()


@pytest.fixture
def apache_spark(spark, start_spark):
    """For a test that needs the JVM. The embedded engine can build no query until that test has ended."""
    return start_spark()


@pytest.fixture(autouse=True)
def _stop_apache_spark():
    yield
    if IS_EMBEDDED and (session := active_session()):
        session.stop()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    mt.demo_corpus(folder, posts=1200)
    return folder


@pytest.fixture(scope="session")
def built(spark, corpus, tmp_path_factory):
    """One store for all the tests that only read."""
    store = mt.Store(spark, tmp_path_factory.mktemp("built") / "a store [1]", topics=8, pages=corpus / "pages.parquet")
    store.run(corpus / "posts.parquet")
    return store


@pytest.fixture
def copy(built, tmp_path):
    """The folder of a store that a test may change."""
    return shutil.copytree(built.lake.folder, tmp_path / "copy")
