import csv
import io
import json

import pyarrow as pa
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from microtopics.errors import UserError
from microtopics.report.listing import format_topics, print_topics
from microtopics.report.names import automatic_names

HOSTILE = ["=1+1", "\x1b]0;title\x07\x9b2J", "[red]x[/blue]", "<img src=x>|\n# [a](b)", "a;=2", "\u202eb"]


def terms(*topics, facet="social"):
    """Each topic's words, in order of relevance; the weights run the other way."""
    return pa.Table.from_pylist(
        [
            {"topic": 10 * number, "facet": facet, "term": word.removesuffix("ing"), "word": word}
            | {"weight": 0.1 + 0.001 * rank, "relevance": -float(rank)}
            for number, words in enumerate(topics)
            for rank, word in enumerate(words, 1)
        ]
    )


def topics(*names):
    return pa.Table.from_pylist(
        [
            {"topic": 10 * number, "name": name, "posts": number + 1, "share": 0.1}
            | {"auxiliary_share": 0.0, "first_run": 1, "distinct_posts": number + 1, "theme": number % 2}
            | {"summary": name}
            for number, name in enumerate(names)
        ]
    )


def themes(*names):
    """The first is the largest."""
    rows = [
        {"theme": n, "name": name, "posts": 9, "distinct_posts": 9 - n, "share": 0.5} for n, name in enumerate(names)
    ]
    return pa.Table.from_pylist(rows or [dict.fromkeys(["theme", "distinct_posts"], 0)])[: len(names)]


def printed(*tables):
    console = Console(file=io.StringIO(), width=120, color_system=None)
    print_topics(*tables, console)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["flood", "river", "rain", "levee"], "flood, river, rain"),
        (["flooding", "#flood", "#elmflood", "river", "rain"], "flooding, river, rain"),
        (["#one", "#two", "three", "four"], "#one, three, four"),
        (["@ann", "@bob", "@cy", "vote"], "vote, @ann"),
        (["ai", "rain", "rainfall", "train"], "ai, rain, train"),
        (["#月亮很圆#", "月亮", "中秋"], "#月亮很圆#, 中秋"),
        (["x" * 500], "x" * 27 + "…"),
    ],
)
def test_a_name_is_the_most_relevant_words_without_repeats(words, name):
    assert automatic_names(terms(words)) == {0: name}


def test_topics_with_the_same_words_get_distinct_names():
    names = automatic_names(terms(["a", "b", "c"], ["b", "a", "c", "d"], ["a", "b", "c"]))
    assert names == {0: "a, b, c", 10: "b, a, c, d", 20: "a, b, c (20)"}


def test_a_rare_word_gives_way_to_those_of_the_pages():
    social = terms(["moon", "stray"]).drop_columns("weight").append_column("weight", [[0.9, 0.01]])
    pages = terms(["rocket", "orbit"], facet="auxiliary").select(social.column_names)
    assert automatic_names(pa.concat_tables([social, pages])) == {0: "moon, rocket, orbit"}


def test_a_topic_of_bare_links_is_named_from_its_pages():
    assert automatic_names(terms(["budget", "senate"], facet="auxiliary")) == {0: "budget, senate"}


def test_the_terminal_shows_the_topics_by_theme_with_the_facets_they_have():
    table = pa.concat_tables([terms(["rain"], ["goal"]), terms([], ["Elm Park"], facet="location")])
    output = printed(topics("small", "middling", "large"), table, themes("Weather", "Sport"))
    order = ["Theme 0: Weather", "large", "small", "Theme 1: Sport", "middling", "Words: goal", "Places: Elm Park"]
    assert sorted(order, key=output.index) == order and "People" not in output


def test_copies_do_not_move_a_topic_up_the_list():
    swollen = topics("spam", "news").drop_columns("posts").append_column("posts", [[5000, 2]])
    listed = json.loads(format_topics(swollen, terms(["win"], ["rain"]), themes(), "json"))
    assert [(row["name"], row["posts"], row["distinct_posts"]) for row in listed] == [("news", 2, 2), ("spam", 5000, 1)]


def test_the_terminal_gets_no_escapes_and_no_markup():
    output = printed(topics(*HOSTILE), terms(HOSTILE), themes(*HOSTILE[1:3]))
    assert output.replace("\n", "").isprintable()
    assert output.count("[red]x[/blue]") == 4


def test_no_csv_cell_is_a_formula():
    output = format_topics(topics(*HOSTILE), terms(["@ann"], ["\t+1"], ["-2"]), themes(*HOSTILE), "csv")
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(output), delimiter=delimiter))
        assert len(rows) == len(HOSTILE) + 1
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t"))]


def test_json_keeps_the_text_exactly_and_is_safe_to_print():
    output = format_topics(topics(*HOSTILE), terms(HOSTILE), themes(), "json")
    assert [topic["name"] for topic in json.loads(output)] == HOSTILE[::-1]
    assert output.replace("\n", "").isprintable()


def test_markdown_is_one_table_of_plain_text():
    output = format_topics(topics(*HOSTILE), terms(HOSTILE), themes(*HOSTILE[2:4]), "markdown")
    tokens = MarkdownIt().enable("table").parse(output)
    assert sum(token.type == "td_open" for token in tokens) == 7 * len(HOSTILE)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert "<img src=x>| # [a](b)" in [child.content for child in inline]


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(UserError, match="csv, json, markdown"):
        format_topics(topics("a"), terms(["a"]), themes(), "xlsx")
