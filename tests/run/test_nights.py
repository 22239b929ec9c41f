"""A store through many nights of everything that can happen to it, against a plain record of what it should hold."""

import random
import re
import shutil
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

import microtopics as mt
from microtopics.tables.graph import GRAPH, SCHEMAS
from stores import assert_tallies_follow_labels, contents, killed_after, rows, write_posts

SUBJECTS = ["flood river rain bridge boats", "goal match keeper fans trophy", "bread flour oven dough crust"]
COLUMNS = "id string, author string, created_at timestamp, parent_id string, text string"
MARKER = re.compile(r"zq[b-k]{4}x")
OF_THE_READING = ("source", "digest", "earlier_texts", "edited_at")


class Nights:
    """Each post has a marker word of its own, and its author's, which is common enough for the model to learn."""

    def __init__(self, spark, folder, seed):
        self.spark, self.folder, self.random, self.numbers = spark, folder, random.Random(seed), count()
        self.place, self.exports, self.source = folder / "store", folder / "exports", str(folder / "source")
        self.store = mt.Store(spark, self.place, topics=3, encoder="none")
        self.posts, self.in_table, self.names = {}, set(), {}
        self.authors = [self.marker() for _ in range(9)]
        self.exports.mkdir()
        self.export(40)
        self.insert(20)
        self.store.run(self.exports, self.source)

    def marker(self):
        return "zq" + "".join("bcdefghijk"[int(digit)] for digit in f"{next(self.numbers):04}") + "x"

    def text(self, author):
        words, marker = self.random.sample(self.random.choice(SUBJECTS).split(), 3), self.marker()
        return f"{' '.join(words)} {marker} {author} #{words[0]} https://news.example/{self.random.choice([marker, 1])}"

    def written(self, number):
        for _ in range(number):
            id_, author = f"p{next(self.numbers)}", self.random.choice(self.authors)
            parent = self.random.choice([*self.posts, None]) if self.random.random() < 0.3 else None
            when = datetime(2025, 3, 1, 1, tzinfo=UTC) + timedelta(minutes=self.random.randrange(20_000), seconds=1)
            self.posts[id_] = {
                "id": id_,
                "author": author,
                "created_at": when,
                "parent_id": parent,
                "text": self.text(author),
            }
            yield self.posts[id_]

    def some(self, ids, number=2):
        return self.random.sample(sorted(ids), min(number, len(ids)))

    def sql(self, statement, ids):
        self.spark.sql(f"{statement} WHERE id IN ({', '.join(map(repr, ['', *ids]))})").collect()

    def lose(self, ids):
        self.posts = {id_: post for id_, post in self.posts.items() if id_ not in ids}
        self.in_table -= set(ids)

    def stored(self):
        return self.posts.keys() & {row["id"] for row in rows(self.place, "posts")}

    def export(self, number=6):
        write_posts(self.exports / f"{next(self.numbers)}.jsonl", self.written(number))

    def export_again(self):
        shutil.copy(min(self.exports.iterdir()), self.exports / f"{next(self.numbers)}.jsonl")

    def insert(self, number=6):
        posts = list(self.written(number))
        self.in_table |= {post["id"] for post in posts}
        self.spark.createDataFrame(posts, COLUMNS).write.format("delta").mode("append").save(self.source)

    def edit_in_export(self):
        edited = [self.posts[id_] for id_ in self.some(self.posts.keys() - self.in_table)]
        for post in edited:
            post["text"] = self.text(post["author"])
        when = {"edited_at": datetime(2025, 4, 1, tzinfo=UTC) + timedelta(hours=next(self.numbers))}
        write_posts(self.exports / f"{next(self.numbers)}.jsonl", [post | when for post in edited])

    def edit_in_source(self):
        for id_ in self.some(self.in_table, 1):
            self.posts[id_]["text"] = self.text(self.posts[id_]["author"])
            self.sql(f"UPDATE delta.`{self.source}` SET text = '{self.posts[id_]['text']}'", [id_])

    def delete_in_source(self):
        self.sql(f"DELETE FROM delta.`{self.source}`", ids := self.some(self.in_table))
        self.lose(ids)

    def forget_ids(self):
        self.store.forget(ids := self.some(self.posts))
        self.lose(ids)

    def forget_author(self):
        self.store.forget(authors=[author := self.authors.pop()])
        self.lose([id_ for id_, post in self.posts.items() if post["author"] == author])

    def delete_with_sql(self):
        self.sql(f"DELETE FROM delta.`{self.place}/tables/posts`", ids := self.some(self.stored(), 3))
        self.lose(ids)

    def name_with_sql(self):
        topic = self.random.randrange(3)
        self.names[topic] = f"name {next(self.numbers)}"
        where = f"delta.`{self.place}/tables/topics`"
        self.spark.sql(f"UPDATE {where} SET name = '{self.names[topic]}' WHERE topic = {topic}").collect()

    def kill(self):
        self.random.choice([self.export, self.edit_in_export, self.delete_in_source])()
        with killed_after(self.random.randrange(9)):
            self.store.refresh()
        assert self.store.table("posts").count() == self.store.table("post_topics").count()
        self.random.choice([self.delete_with_sql, self.name_with_sql, self.forget_ids])()

    def prune(self):
        self.store.prune()
        self.assert_only_living_markers(contents(self.place))

    def assert_only_living_markers(self, texts):
        living = set(MARKER.findall(str(self.posts)))
        assert {(where, word) for where, text in texts for word in set(MARKER.findall(text)) - living} == set()

    def check(self):
        assert sorted(row["id"] for row in rows(self.place, "post_topics")) == sorted(self.posts)
        assert self.names.items() <= {row["topic"]: row["name"] for row in rows(self.place, "topics")}.items()
        assert_tallies_follow_labels(self.place)
        current = [(name, str(rows(self.place, name))) for name in SCHEMAS]
        self.assert_only_living_markers([*current, ("report", (self.place / "report.html").read_text())])
        rebuilt = self.folder / f"rebuilt {next(self.numbers)}"
        posts = write_posts(self.folder / "all.jsonl", self.posts.values())
        mt.Store(self.spark, rebuilt, topics=1, encoder="none", enrichment={"hashtag_terms": 0}).run(posts)
        for name in (name for name in SCHEMAS if (GRAPH[name].is_exact and GRAPH[name].build) or name == "posts"):
            without = OF_THE_READING if name == "posts" else ()
            assert rows(self.place, name, *without) == rows(rebuilt, name, *without), name


STEPS = [
    *(Nights.export, Nights.export_again, Nights.insert, Nights.edit_in_export, Nights.edit_in_source),
    *(Nights.delete_in_source, Nights.forget_ids, Nights.forget_author, Nights.delete_with_sql, Nights.name_with_sql),
    *(Nights.kill, Nights.kill, Nights.prune),
]


@pytest.mark.parametrize("seed", [0])
def test_every_night_leaves_the_store_whole_and_the_erased_gone(spark, tmp_path, seed):
    nights = Nights(spark, tmp_path, seed)
    for step in [*nights.random.sample(STEPS, len(STEPS)), Nights.prune]:
        print(step.__name__)
        step(nights)
        nights.store.refresh()
        nights.check()
