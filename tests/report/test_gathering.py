from collections import Counter
from datetime import date

from microtopics.description import examples, report
from microtopics.report.data import Link
from microtopics.report.page import render_report
from microtopics.report.volume import as_date


def test_totals_are_those_of_the_whole_store(data, hostile):
    assert (data.totals.posts, data.totals.unassigned, data.totals.misfits) == (216, {"no words": 1}, 1)
    assert data.rejects == {"not JSON": 2, hostile: 1}
    assert [(topic.topic, topic.posts, topic.is_new) for topic in data.topics] == [
        (3, 120, False),
        (7, 82, False),
        (12, 10, True),
        (20, 2, False),
    ]


def test_a_wrong_date_does_not_stretch_the_timeline(data):
    assert [as_date(day) for day in data.volume.span] == [date(2024, 1, 1), date(2024, 2, 9)]
    assert data.volume.counts[0].tolist() == [3] * 40
    assert data.totals.undrawn == 1


def test_rising_and_new_topics_are_found(data):
    assert {(data.topics[trend.row].topic, trend.posts, trend.is_new) for trend in data.trends.rising} == {
        (7, 49, False),
        (12, 10, True),
    }


def test_links_to_one_page_are_counted_together(data):
    assert data.topics[0].examples.links == [Link("https://news.example/a", "Levee holds", 5)]
    assert data.topics[0].examples.hashtags == [("storm", 30 / 120)]


def test_a_hashtag_has_its_days_and_their_words(data):
    storm = data.hashtags[0]
    assert (storm.hashtag, storm.posts, storm.sigma, storm.days_used) == ("storm", 30, 1.5, 30)
    assert [day.words for day in storm.days[:2]] == [["flood", "levee"], ["flood", "rain"]]


def test_a_reply_follows_the_post_that_it_answers(data):
    [thread] = data.threads.examples
    assert (thread.topic, thread.posts, thread.dropped, thread.head.text) == (3, 9, 1, "flood at dawn")
    assert [(reply.kept, reply.depth) for reply in thread.replies] == [(True, 0)] * 6 + [(False, 1), (True, 0)]


def test_no_query_reads_the_posts_or_their_labels_but_for_a_thread(gather, data):
    def without_posts(tables):
        return tables | {
            name: [row for row in tables[name] if row["thread_id"] == "0000"] for name in ("posts", "post_topics")
        }

    assert hash(render_report(gather(without_posts))) == hash(render_report(data))


def test_minor_authors_never_narrow_an_interval(gather):
    """Forty authors of one party write of one topic each, and those of the other of both."""

    def intervals(named):
        cells = [
            {"topic": topic, "name": "party", "value": party, "author": f"{party}{n}" if n < named else "", "posts": 1}
            for n in range(40)
            for party, topics in (("a", [(3, 7)[n % 2]] * 4), ("b", [3, 3, 7, 7]))
            for topic in topics
        ]
        summed = Counter(tuple(cell.items())[:-1] for cell in cells)
        [grouping] = gather(
            lambda tables: tables | {"topic_groups": [dict(key, posts=n) for key, n in summed.items()]}
        ).groupings
        return (grouping.topics.high - grouping.topics.low)[:, 0]

    exact, bounded = intervals(40), intervals(4)
    assert exact[0] > 1.5 * exact[1]
    assert (bounded >= exact - 1e-9).all()


def test_the_order_of_rows_does_not_change_the_page(gather, data):
    backwards = gather(lambda tables: {name: rows[::-1] for name, rows in tables.items()})
    assert hash(render_report(backwards)) == hash(render_report(data))


def test_a_large_store_is_sampled_and_binned_but_keeps_its_counts(gather, data, monkeypatch):
    monkeypatch.setattr(examples, "_SAMPLE", 80)
    monkeypatch.setattr(report, "_BINS_IN_ALL", 24)
    bounded = gather()
    assert bounded.topics[0].examples.sample < 40
    assert bounded.topics[2].examples == data.topics[2].examples
    for listed in ("links", "hashtags", "authors"):
        assert getattr(bounded.topics[0].examples, listed) == getattr(data.topics[0].examples, listed)
    assert bounded.volume.counts.tolist() == data.volume.coarsened(6).counts.tolist()
    assert bounded.trends == data.trends
