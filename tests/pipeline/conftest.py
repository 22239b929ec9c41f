import shutil

import pytest

import microtopics as mt


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    mt.demo_corpus(folder, posts=1200)
    return folder


@pytest.fixture(scope="session")
def built(spark, corpus, tmp_path_factory):
    """One store for all the tests that only read."""
    store = mt.Store(
        spark, tmp_path_factory.mktemp("built") / "a store [1]", topics=8, pages=corpus / "pages.parquet"
    )
    store.run(corpus / "posts.parquet")
    return store


@pytest.fixture
def copy(built, tmp_path):
    """The folder of a store that a test may change."""
    return shutil.copytree(built.lake.folder, tmp_path / "copy")
