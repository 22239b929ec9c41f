import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import microtopics as mt

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("warehouse")
    return mt.get_spark({"spark.sql.warehouse.dir": str(warehouse), "spark.sql.session.timeZone": "UTC"}, brief=True)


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
