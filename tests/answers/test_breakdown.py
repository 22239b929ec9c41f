import csv
import io
from collections import Counter
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from rich.console import Console

import microtopics as mt
from microtopics.answers.breakdown import Question, breakdown
from microtopics.answers.filters import Filter
from microtopics.cli import main
from microtopics.report.answers import as_csv, print_breakdown
from stores import table

NAMES = {0: "rail strike", 1: "=flood"}
HOSTILE = '=HYPERLINK("x")\x1b[2J[red]'


@pytest.fixture(scope="module")
def ask(spark):
    """Blue writes three posts in four on topic 0, and Red one. Topic 1 gets three times the likes."""
    rows = [
        (f"{party}{author}", party, int(post >= leaning), date(2024, 1 + 3 * (author % 2), 9))
        for party, leaning in (("Blue", 3), ("Red", 1))
        for author in range(30)
        for post in range(4)
    ]
    rows += [("loner", HOSTILE, 0, None)] * 3 + [(None, " ", 1, None)] * 2
    posts = [
        (str(n), author, day, topic, {"Party": party, "likes": str(1 + 2 * topic), "votes": "1.2K" if n else "-3"}, n)
        for n, (author, party, topic, day) in enumerate(rows)
    ]
    frame = spark.createDataFrame(posts, "id string, author string, day date, part int, kept map<string,string>, n int")
    frame = frame.withColumnRenamed("n", "a.`b")
    return lambda *given, since=None, **more: breakdown(
        frame.drop("part"), frame.select("id", "part"), NAMES, Question(*given, **more), Filter.of(since=since)
    )


def shares(rows):
    return {(row["group"], row["topic"]): row["share"] for row in rows.to_pylist()}


def test_a_kept_column_gives_shares_and_the_clear_differences(ask):
    rows = ask("party")
    assert shares(rows) == {
        **{("Blue", 0): 0.75, ("Blue", 1): 0.25, ("Red", 0): 0.25, ("Red", 1): 0.75},
        **{(HOSTILE, 0): 1, (HOSTILE, 1): 0, ("(none)", 0): 0, ("(none)", 1): 1},
    }
    first = rows.to_pylist()[0]
    assert (first["group"], first["name"], first["posts"], first["authors"]) == ("Blue", "rail strike", 90, 30)
    assert first["others_share"] == pytest.approx(33 / 125)
    assert set(rows.filter(rows["is_clear"])["group"].to_pylist()) == {"Blue", "Red"}


def test_weights_periods_and_the_smaller_groups(ask):
    assert shares(ask("Party", weight="likes"))["Blue", 0] == 0.5
    assert shares(ask("Party", weight="a.`b"))["Blue", 1] == pytest.approx(1830 / 7140, abs=1e-6)
    by_quarter = ask("Party", per="quarter")
    assert set(by_quarter["period"].to_pylist()) == {date(2024, 1, 1), date(2024, 4, 1)}
    assert by_quarter["posts"].to_pylist() == [45, 15] * 4
    assert len(ask("Party", weight="likes", per="day", since="2030-01-01")) == 0
    assert shares(ask("Party", groups=2))["(others)", 0] == 0.6


def test_no_value_is_a_formula_or_steers_the_terminal(ask):
    rows, console = ask("party"), Console(file=io.StringIO(), width=120)
    assert not [cell for row in csv.reader(io.StringIO(as_csv(rows))) for cell in row if cell.startswith("=")]
    print_breakdown(rows, "party", console)
    printed = console.file.getvalue()
    assert "\x1b" not in printed
    assert "[red]" in printed
    assert "Blue" in printed.partition("Where groups differ most")[2]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"by": "prty"}, "Did you mean Party"),
        ({"by": "state"}, "--keep"),
        ({"by": "party", "weight": "votes"}, "1.2K"),
    ],
)
def test_a_column_that_cannot_serve_is_named(ask, question, cause):
    with pytest.raises(mt.UserError, match=cause):
        ask(**question)


def test_authors_posts_add_up_to_the_topics(built):
    rows = built.breakdown("author").toPandas()
    assert rows.groupby("topic").posts.sum().to_dict() == {row.topic: row.posts for row in built.topics().collect()}
    assert rows.groupby("group").share.sum().to_numpy() == pytest.approx(1, abs=1e-4)
    assert built.breakdown("language", since="2030-01-01").count() == 0


def test_the_command_takes_a_column_that_a_user_added(spark, copy, capsys):
    posts = table(copy, "posts")
    sides = {id_: f"side {len(id_) % 2}" for id_ in posts["id"].to_pylist()}
    posts = posts.append_column("side", pa.array(sides.values()))
    write_deltalake(Path(copy, "tables", "posts"), posts, mode="overwrite", schema_mode="merge")
    main(["breakdown", "--by", "side", "--out", str(copy), "--format", "csv"])
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    labels = [row for row in table(copy, "post_topics").to_pylist() if row["fits"]]
    expected = Counter((sides[row["id"]], row["topic"]) for row in labels)
    assert Counter({(row["group"], int(row["topic"])): int(row["posts"]) for row in rows}) == expected
