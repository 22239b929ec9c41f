import deltalake
import pyarrow as pa
import pytest

from readings import Store

SCHEMA = pa.schema(dict.fromkeys(("id", "text", "repost_of", "visibility"), pa.string()))


@pytest.fixture
def fill(tmp_path):
    """Overwrites a Delta table with rows such as "id text repost_of visibility", and gives its path."""

    def fill(name, *rows):
        cells = [dict(zip(SCHEMA.names, row.split(" "), strict=False)) for row in rows]
        deltalake.write_deltalake(tmp_path / name, pa.Table.from_pylist(cells, SCHEMA), mode="overwrite")
        return tmp_path / name

    return fill


def test_a_post_stays_until_no_table_has_it(spark, fill):
    store = Store(spark)
    store.read(fill("a", "1 rain", "2 wind", "3 snow"), fill("b", "1 rain", "2 wind", "3 snow"))
    assert store.read(fill("a", "3 snow")) == {"duplicates": 1}
    assert store.read(fill("a", "1 rain"), fill("b", "3 snow")) == {"duplicates": 2, "removed": 1, "tombstones": 1}
    assert store.texts() == {"1": "rain", "3": "snow"}
    store.read(fill("a", "2 wind"))
    assert store.texts() == {"2": "wind", "3": "snow"}


def test_either_table_can_edit_a_post_and_an_unchanged_row_undoes_nothing(spark, fill):
    store = Store(spark)
    store.read(fill("a", "1 first"), fill("b", "1 first"))
    assert store.read(fill("a", "1 first"), fill("b", "1 second"))["updated"] == 1
    assert store.read(fill("a", "1 first")) == {"edits": 1}
    assert store.read(fill("a", "1 second")) == {"duplicates": 1}
    store.read(fill("a", "1 first"))
    assert store.texts() == {"1": "first"}


def test_a_store_without_holders_follows_the_table_that_its_posts_came_from(spark, fill):
    store = Store(spark)
    store.read(fill("a", "1 stays", "2 goes", "3 first"))
    store.holders = None
    assert store.read(fill("a", "1 stays", "3 second"))["updated"] == 1
    assert store.texts() == {"1": "stays", "3": "second"}


@pytest.mark.parametrize("withdrawn", [[], ["1 regret  direct"]], ids=["dropped", "private"])
def test_reposts_leave_with_their_original_and_return_with_it(spark, fill, save, withdrawn):
    store, export = Store(spark), save("id,text,repost_of\n1,regret,\n3,regret,1\n")
    store.read(fill("a", "1 regret", "2 regret 1", "4 other"), export)
    assert store.read(fill("a", *withdrawn, "2 regret 1", "4 other"))["removed"] == 3
    store.read(fill("a", *withdrawn, "2 regret 1", "4 other", "5 regret 1"), export)
    assert store.texts() == {"4": "other"}
    store.read(fill("a", "1 regret", "2 regret 1", "5 regret 1"))
    assert sorted(store.texts()) == ["1", "2", "5"]
