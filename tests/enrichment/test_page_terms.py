import math
import random
from collections import Counter

from chispa import assert_approx_df_equality

from made_up import analysed, at, frame
from microtopics import schemas
from microtopics.enrichment.page_terms import count_terms, page_frequencies, score_pages
from microtopics.enrichment.repeats import first_copies
from microtopics.enrichment.surroundings import Surroundings
from microtopics.text.settings import TextSettings

WORDS = [a + b + "q" for a in "bdfgk" for b in "aeiou"]


def pages_of(spark, texts, **final_urls):
    rows = [
        {"url": f"http://p.example/{name}", "final_url": final_urls.get(name, name), "text": text}
        for name, text in texts.items()
    ]
    return frame(spark, schemas.PAGES, rows)


def scored(pages, top):
    counts = count_terms(pages, TextSettings())
    return score_pages(pages, counts, page_frequencies(pages, counts), top)


def test_tfidf_equals_the_reference(spark):
    chance = random.Random(1)
    words = {f"p{number}": chance.choices(WORDS, k=chance.randint(1, 30)) for number in range(12)}
    df = Counter(word for page in words.values() for word in set(page))
    expected = []
    for name, page in {**words, "alias": words["p3"]}.items():
        scores = {word: count * math.log((len(words) + 1) / df[word]) for word, count in Counter(page).items()}
        best = sorted(scores, key=lambda word: (-scores[word], word))[:5]
        expected += [(f"http://p.example/{name}", rank, word, scores[word]) for rank, word in enumerate(best, 1)]
    texts = {name: " ".join(page) for name, page in words.items()}
    pages = pages_of(spark, {**texts, "alias": texts["p3"], "failed": None, "blank": " "}, alias="p3")
    assert_approx_df_equality(
        scored(pages, 5).sort("url", "rank"),
        spark.createDataFrame(sorted(expected), schemas.URL_TERMS),
        1e-9,
        ignore_nullable=True,
    )


def test_a_copy_still_brings_its_own_page(spark):
    texts = ["must read http://p.example/a", "must read http://p.example/b", "must read http://p.example/b"]
    texts += ["http://p.example/a", "http://p.example/b", "http://p.example/a"]
    posts = analysed(spark, [{"text": text, "created_at": at(day)} for day, text in enumerate(texts)])
    url_terms = scored(pages_of(spark, {"a": "river", "b": "comet"}), 20)
    enriched = Surroundings(first_copies=first_copies(posts), url_terms=url_terms).enrich(posts)
    assert [(row.page_terms, row.repeats_words, row.repeats_pages) for row in enriched.sort("id").collect()] == [
        (["river"], False, False),
        (["comet"], True, False),
        (["comet"], True, True),
        (["river"], False, False),
        (["comet"], False, False),
        (["river"], False, True),
    ]
