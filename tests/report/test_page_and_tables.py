"""What the page of a real store says, against that store's tables. The posts are synthetic."""

import random
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

import microtopics as mt
from stores import rows, table, write_posts

SUBJECTS = ["river flood levee rain #storm", "keeper goal match league #cup", "rye dough oven starter #bread"]


def post(number):
    """Three years of posts by forty authors, whose party leans to one subject."""
    draw = random.Random(number)
    author = draw.randrange(40)
    words = SUBJECTS[draw.choice([0, 1, 2, author % 2])].split()
    return {
        "id": f"p{number}",
        "author": f"user{author}",
        "party": "AB"[author % 2],
        "created_at": f"{date(2021, 1, 1) + timedelta(draw.randrange(1095))}T12:00:00Z",
        "text": " ".join([*draw.sample(words, 4), f"n{number % 350}x"]),
    }


def report(store):
    return Path(store.lake.report_file).read_text(encoding="utf-8")


def percent(part, whole):
    return "<0.1%" if 0 < part / whole < 0.001 else f"{part / whole + 1e-12:.1%}"


def written(day):
    return f"{day.day} {day:%b %Y}"


def listed(page):
    return page.locator("#topics .list a").evaluate_all(
        "all => all.map(a => [+a.dataset.id, a.querySelector('bdi').textContent, a.lastChild.textContent])"
    )


def ranking(store, sizes):
    topics = sorted(rows(store.lake.folder, "topics"), key=lambda row: (-row["distinct_posts"], row["topic"]))
    topics.sort(key=lambda row: -sizes[row["topic"]])
    return [[row["topic"], row["name"], percent(sizes[row["topic"]], sizes.total())] for row in topics]


@pytest.fixture(scope="module")
def refreshed(spark, tmp_path_factory):
    """After a refresh whose file has two broken records."""
    folder = tmp_path_factory.mktemp("refreshed")
    store = mt.Store(spark, folder / "store", topics=3, themes=2, keep="party", encoder="none", timezone="Asia/Tokyo")
    store.run(write_posts(folder / "first.jsonl", map(post, range(700))))
    later = write_posts(folder / "later.jsonl", map(post, range(700, 900)))
    later.write_text("{broken\n" + later.read_text() + "{broken too\n")
    store.refresh(later)
    return store


def test_the_overview_after_a_refresh_with_rejects(opened, refreshed):
    folder, page = refreshed.lake.folder, opened(report(refreshed))
    expect(page.locator("#overview h1")).to_have_text("3 topics in 900 posts")
    expect(page.locator("#overview > .note")).to_contain_text(f"{len(rows(folder, 'rejects'))} records were rejected")
    themes = sorted(table(folder, "themes").to_pylist(), key=lambda row: -row["share"])
    expect(page.locator(".theme h3")).to_have_text([row["name"] + percent(row["share"], 1) for row in themes])
    page.click("text=How this was made")
    for said in ("200 new posts", "later.jsonl", "Kept: 'party'", "Asia/Tokyo", rows(folder, "rejects")[0]["reason"]):
        expect(page.locator("#input")).to_contain_text(said)
    assert str(Path(folder).parent) not in report(refreshed)
    fitting = sum(bool(label["fits"]) for label in rows(folder, "post_topics"))
    expect(page.locator("#coverage td").first).to_have_text(str(fitting))


def test_a_card_has_the_counts_of_its_posts(opened, refreshed):
    folder = refreshed.lake.folder
    members = {label["id"] for label in rows(folder, "post_topics") if label["topic"] == 1 and label["fits"]}
    posts = [post for post in rows(folder, "posts") if post["id"] in members]
    page = opened(report(refreshed), "#topic=1")

    def leading(values):
        return sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))[:8]

    expect(page.locator("[data-block='Leading authors'] .row")).to_have_text(
        [f"{author}{count}{percent(count, len(posts))}" for author, count in leading(p["author"] for p in posts)]
    )
    hashtags = leading(hashtag for post in posts for hashtag in post["hashtags"])
    expect(page.locator("a.chip")).to_have_text([f"#{hashtag}{count}" for hashtag, count in hashtags])
    expect(page.locator("[data-block='By party'] .figure")).to_have_text(
        [percent(count, len(posts)) for _, count in leading(dict(post["kept"])["party"] for post in posts)]
    )
    days = [row for row in rows(folder, "topic_days") if row["topic"] == 1]
    peak = min(days, key=lambda row: (-row["distinct_posts"], row["day"]))
    expect(page.locator(".peak")).to_have_text(f"Peak: {written(peak['day'])}, {peak['distinct_posts']} posts")


def test_a_period_has_the_sums_of_its_days_in_bars_that_cover_them(opened, refreshed):
    days = rows(refreshed.lake.folder, "topic_days")
    sizes, monday = Counter(), date(2022, 3, 7)
    for row in days:
        sizes[row["topic"]] += row["distinct_posts"] * (row["day"].year == 2022)
    page = opened(report(refreshed), "#topic=0&from=2022-01-01&to=2022-12-31")
    assert listed(page) == ranking(refreshed, sizes)
    week = sum(row["distinct_posts"] for row in days if row["topic"] == 0 and 0 <= (row["day"] - monday).days < 7)
    plot = page.locator("#topics .plot")
    for day in (0.6, 6.4):
        across = plot.bounding_box()["width"] * ((monday - date(2022, 1, 1)).days + day) / 365
        plot.hover(position={"x": across, "y": 50})
        expect(plot.locator(".tip b")).to_contain_text(f"7 Mar 2022 to 13 Mar 2022: {week} post")


@pytest.mark.parametrize(("panel", "of"), [(0, "themes"), (1, "topics")])
def test_a_comparison_agrees_with_a_breakdown(opened, refreshed, panel, of):
    found = refreshed.breakdown("party", of=of).toPandas().query("group == 'A'")
    page = opened(report(refreshed), "#compare=party&a=A&b=B")
    shown = page.locator(".differences").nth(panel).locator("tbody tr")
    expect(shown).to_have_count(len(found))
    assert found["is_clear"].any()
    for row in found.itertuples():
        line = shown.filter(has_text=row.name)
        cells = line.locator("td")
        assert cells.all_text_contents()[:2] == [percent(row.share, 1), percent(row.others_share, 1)]
        ends = [float(end.rstrip("%")) / 100 for end in cells.first.get_attribute("title").split(" to ")]
        assert ends == pytest.approx([row.low, row.high], abs=0.0006)
        expect(line.locator("small")).to_have_text("clear" if row.is_clear else "unclear")


def test_the_notebook_s_frame_lists_the_topics(opened, built):
    frame = opened("<meta charset='utf-8'>" + built.report_html()).frames[-1]
    frame.click("nav >> text=Topics")
    frame.wait_for_selector("#topics .list")
    assert listed(frame) == ranking(built, Counter({row.topic: row.distinct_posts for row in built.topics().collect()}))


def test_six_hundred_topics(opened, spark, tmp_path):
    posts = [
        post(number)
        | {"text": " ".join(f"w{number % 600}{letter}" for letter in "abcd" if letter != "abcd"[number // 600])}
        for number in range(2400)
    ]
    posts[0]["created_at"] = "2016-01-01T12:00:00Z"  # so that there are too many days, and the page has weeks
    store = mt.Store(spark, tmp_path / "store", topics=600, encoder="none")
    store.run(write_posts(tmp_path / "posts.jsonl", posts))
    page = opened(report(store))
    expect(page.locator("#map circle")).to_have_count(150)
    page.click("nav >> text=Topics")
    page.press("#topics .list [aria-current]", "End")
    expected = ranking(store, Counter({row.topic: row.distinct_posts for row in store.topics().collect()}))
    assert listed(page) == expected and len(expected) == 600
    expect(page.locator(".title")).to_have_text(expected[-1][1])
    page.select_option("#preset", "Last 28 days")
    days = rows(store.lake.folder, "topic_days")
    last = max(row["day"] for row in days)
    late = {row["topic"] for row in days if (last - row["day"]).days < 28 and row["distinct_posts"]}
    expect(page.locator("#topics .list a")).to_have_count(len(late))
    assert {topic for topic, *_ in listed(page)} == late
