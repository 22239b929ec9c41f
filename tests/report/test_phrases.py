import random
from collections import Counter

import pyarrow as pa
import pytest

from microtopics.report.names import automatic_names
from microtopics.report.phrases import Phrase, ranked_phrases, read_wording
from microtopics.text.analyzer import Analyzer
from microtopics.text.settings import TextSettings

ANALYZER = Analyzer(TextSettings())


def wording(texts):
    return read_wording(pa.chunked_array([texts]), pa.table(ANALYZER.spellings(texts)))


def phrases(sentences):
    """Each sentence comes as often as given, with words of its own around it. A term's merit is its count."""
    chance = random.Random(1)

    def noise():
        return " ".join("".join(chance.choices("bcdfgklmpr", k=7)) for _ in range(4))

    texts = [f"{noise()}. {sentence}! {noise()}" for sentence, count in sentences.items() for _ in range(count)]
    counts = Counter(ANALYZER.analyze(texts).terms.flatten().to_pylist())
    merits = {term: count for term, count in counts.items() if count > 2}
    return [phrase.text for phrase in ranked_phrases(wording(texts), merits)]


@pytest.mark.parametrize(
    ("sentences", "name"),
    [
        (
            {"those with pre-existing conditions": 20, "Pre-Existing Conditions are covered": 9},
            "pre-existing conditions",
        ),
        ({"the Supreme Court has spoken": 10, "at the Supreme Court": 10, "the supreme court": 1}, "Supreme Court"),
        ({"a pathway to citizenship": 20, "for citizenship": 5}, "pathway to citizenship"),
        ({"farmers &amp; ranchers": 20}, "farmers & ranchers"),
        ({"student loan debt": 7, "student loan relief": 7, "on student loans": 12}, "student loans"),
        ({"我们需要全民医保": 10, "全民医保，好": 10, "全民医保在哪里[泪]": 10}, "全民医保"),
        ({"東京の地震です": 10, "また東京の地震": 10}, "東京の地震"),
        ({"기후 변화가 온다": 10, "기후 변화는 진짜": 10}, "기후 변화"),
        ({"y es que el cambio climático no es de los que se van por sí": 20}, "cambio climático"),
        ({"my coffee": 60, "a coffee table": 3}, "coffee"),
        (
            {"the climate crisis": 40, "on climate": 30, "for the planet": 30, "Ann Mary Jo Example": 4},
            "climate crisis",
        ),
    ],
)
def test_the_best_phrase_is_whole_and_written_as_the_posts_write_it(sentences, name):
    assert phrases(sentences)[0] == name


@pytest.mark.parametrize("between", [", ", ". ", " https://a.example/b ", " @ann ", " #tag ", "。"])
def test_no_phrase_spans_punctuation_a_link_a_mention_or_a_hashtag(between):
    assert phrases({f"harbour{between}storm": 20}) == []


def test_two_subjects_are_not_named_after_one_and_a_rare_phrase_names_nothing():
    assert phrases({"my dog": 30, "my cat": 28, "a dog show": 2}) == []
    assert phrases({"": 3}) == []


def test_shuffled_words_make_no_phrase():
    chance, words = random.Random(1), ["flood", "river", "rain", "bridge", "boats"]
    texts = [" ".join(chance.sample(words, 4)) for _ in range(300)]
    assert ranked_phrases(wording(texts), dict.fromkeys(ANALYZER.terms(" ".join(words)), 1)) == []


def terms(*topics):
    return pa.Table.from_pylist(
        [
            {"topic": topic, "facet": "social", "term": word, "word": word, "weight": 0.1, "relevance": -rank}
            for topic, words in enumerate(topics)
            for rank, word in enumerate(words.split())
        ]
    )


def test_a_phrase_goes_to_the_topic_that_it_suits_best():
    offered = {
        0: [Phrase("Student Loan", 0.8), Phrase("debt relief", 0.5)],
        1: [Phrase("student loans", 1.2)],
        2: [Phrase("student loans", 0.6), Phrase("last night", 0.25)],
    }
    names = automatic_names(terms("debt", "loans", "fees college tuition"), offered)
    assert names == {0: "debt relief", 1: "student loans", 2: "fees, college, tuition"}


def test_a_name_stays_until_another_is_much_better():
    offered = {topic: [Phrase(f"best {topic}", 1), Phrase("near", 0.7), Phrase("far", 0.3)] for topic in (0, 1)}
    earlier = {0: "near", 1: "far", 2: "rain, flood, river", 3: "goal, keeper, erased"}
    names = automatic_names(terms("a", "b", "flood river boats rain", "keeper goal match"), offered, earlier)
    assert names == {0: "near", 1: "best 1", 2: "rain, flood, river", 3: "keeper, goal, match"}
