"""Every release opens the stores of the releases before it.

`version-N.zip` is a store of format N, built from a synthetic corpus by running this file. Never rebuild one: for
a new format, add another, and a migration for the older ones.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

import microtopics as mt
from microtopics.lake.draft import SCHEMAS
from microtopics.lake.runs import FORMAT_VERSION
from stores import rows

HERE, POSTS = Path(__file__).parent, 200


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_store_opens_whole_and_goes_on(spark, tmp_path, version):
    shutil.unpack_archive(HERE / f"version-{version}.zip", tmp_path / "store")
    store = mt.Store(spark, tmp_path / "store")
    for name, schema in SCHEMAS.items():
        assert store.lake.collect(name, store.last_run()).column_names == schema.names, name
    before = rows(tmp_path / "store", "post_topics")
    assert store.table("posts").count() == len(before) == POSTS

    (tmp_path / "new.csv").write_text("id,text\nnew,sourdough bread flour oven\n")
    store.refresh(tmp_path / "new.csv")

    (added,) = [row for row in rows(tmp_path / "store", "post_topics") if row not in before]
    assert {row["topic"]: row["name"] for row in rows(tmp_path / "store", "topics")}[added["topic"]] == "Baking"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        posts, pages = mt.demo_corpus(folder, POSTS)
        built = mt.Store(mt.get_spark(brief=True), Path(folder, "store"), topics=8, pages=pages)
        built.run(posts)
        terms = built.table("topic_terms").where("word = 'sourdough'").orderBy("weight", ascending=False)
        built.name_topics({terms.first().topic: "Baking"})
        for needless in [*Path(folder, "store").rglob(".*.crc"), Path(built.lake.report_file)]:
            needless.unlink()
        shutil.make_archive(str(HERE / f"version-{FORMAT_VERSION}"), "zip", Path(folder, "store"))
