import math
import random
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from chispa import assert_approx_df_equality

from made_up import START, analysed, at, frame
from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment import hashtag_terms
from microtopics.enrichment.hashtag_terms import hashtag_chatter, hashtag_uses, ranked_terms
from microtopics.enrichment.repeats import first_copies, mark_repeats
from microtopics.enrichment.settings import EnrichmentSettings

SIGMAS = {"fast": 0.5, "usual": 2.0, "slow": 40.0, "odd": 3.3, "rare": 1.0}
WORDS = [a + b + "x" for a in "bdfgk" for b in "aeiou"]
TOP = 6


@pytest.fixture(scope="module")
def posts(spark):
    chance = random.Random(3)
    rows = []
    for _ in range(500):
        tags = chance.sample(list(SIGMAS), chance.choice([0, 1, 1, 2]))
        start = 4 * list(SIGMAS).index(tags[0]) if tags and len(tags) == 1 else 8
        words = chance.choices(WORDS[start : start + 9], k=chance.randint(0, 5))
        text = " ".join([*words, "@someone", *("#" + tag for tag in tags)])
        rows.append({"text": text, "created_at": at(chance.uniform(0, 120)) if chance.random() < 0.95 else None})
    rows += [{"text": "bax bax dex #fast", "created_at": at(day)} for day in (3, 3, 4, 200)]
    posts = analysed(spark, rows)
    return hold_in_memory(mark_repeats(posts, first_copies(posts)))


def reference(posts, timed=True):
    """METHOD section 3, one sum at a time."""
    tf, tags_of, used, seen = Counter(), defaultdict(set), set(), set()
    for post in sorted(posts, key=lambda post: (post.created_at is None, post.created_at or 0, post.id)):
        day, words = post.day if timed else None, tuple(term for term in post.terms if term[0] != "@")
        used |= {(tag, day) for tag in post.hashtags}
        if words not in seen:
            for tag in post.hashtags:
                for term in {term for term in words if term[0] != "#"}:
                    tf[term, tag, day] += 1
                    tags_of[term, day].add(tag)
        seen.add(words)
    for tag, day in used:
        reach = min(math.ceil(3 * SIGMAS[tag]), 30)
        weights = {d: math.exp(-(d**2) / (2 * SIGMAS[tag] ** 2)) for d in range(-reach, reach + 1)}
        delta = {day + timedelta(d): w / sum(weights.values()) for d, w in weights.items()} if day else {None: 1}
        scores = {}
        for term in WORDS:
            ttf = sum(tf[term, tag, other] * weight for other, weight in delta.items())
            thf = sum(len(tags_of[term, other]) * weight for other, weight in delta.items())
            scores[term] = round(ttf * math.log(len(SIGMAS) / thf), 11) if ttf else 0
        best = sorted((term for term in WORDS if scores[term] > 0), key=lambda term: (-scores[term], term))
        for rank, term in enumerate(best[:TOP], start=1):
            yield {"hashtag": tag, "day": day, "rank": rank, "term": term, "tts": scores[term]}


def assert_terms(spark, posts, expected, changed_days=None, **settings):
    recency = spark.createDataFrame(list(SIGMAS.items()), "hashtag string, sigma double")
    uses = hashtag_uses(posts, recency, EnrichmentSettings(**settings), changed_days)
    actual = ranked_terms(hashtag_chatter(uses, len(SIGMAS), TOP, hold_in_memory))
    expected = frame(spark, schemas.HASHTAG_TERMS, expected)
    assert expected.count() > 10
    order = ["hashtag", "day", "rank"]
    assert_approx_df_equality(actual.sort(order), expected.sort(order), 1e-9, ignore_nullable=True)


@pytest.mark.parametrize(("block_days", "uses_per_cell"), [(256, 200_000), (40, 15)])
def test_scores_equal_the_reference_however_the_work_is_cut(spark, posts, monkeypatch, block_days, uses_per_cell):
    monkeypatch.setattr(hashtag_terms, "BLOCK_DAYS", block_days)
    monkeypatch.setattr(hashtag_terms, "USES_PER_CELL", uses_per_cell)
    assert_terms(spark, posts, list(reference(posts.collect())))


def test_time_blind_scores_equal_the_reference(spark, posts):
    assert_terms(spark, posts, list(reference(posts.collect(), timed=False)), time_sensitive=False)


def test_a_changed_day_recomputes_only_the_days_whose_window_holds_it(spark, posts):
    changed = START.date() + timedelta(20)
    expected = [
        row
        for row in reference(posts.collect())
        if row["day"] and abs((row["day"] - changed).days) <= min(math.ceil(3 * SIGMAS[row["hashtag"]]), 30)
    ]
    assert_terms(spark, posts, expected, [changed])
