"""The page in headless Chromium, opened from a file."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from microtopics.report.page import notebook_frame, render_report

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page. Afterwards it must have logged no error and asked for nothing but itself."""
    context = browser.new_context(offline=True)
    file, faults, requests = tmp_path / "report.html", [], []

    def opened(html, width=1280):
        file.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        page.frames[-1].wait_for_selector("body[data-ready]")
        return page

    yield opened
    context.close()
    assert faults == []
    assert requests == [file.as_uri()]


def listed(page):
    return page.locator("#topic-list button:visible .badge").all_inner_texts()


def test_a_topic_can_be_chosen_from_the_list_the_trends_and_the_charts(opened, data):
    page = opened(render_report(data))
    heading = page.locator("#card h3")
    assert listed(page) == ["3", "7", "12", "20"]
    assert page.locator("#card .facets h4").all_inner_texts() == ["Words", "Linked pages", "Places"]
    expect(page.locator("#card")).to_contain_text("25% of the posts' words")
    expect(page.locator("#card blockquote")).to_have_count(5)

    page.click("#topic-list >> text=match, goal")
    expect(heading).to_contain_text("match, goal")
    assert page.locator("#card .facets h4").all_inner_texts() == ["Words"]
    assert page.locator("#card-volume").evaluate("chart => chart.data[0].y") == [1] * 33 + [7] * 7

    page.click("#rising >> text=eclipse")
    expect(heading).to_contain_text("eclipse")
    page.click("nav >> text=Overview")
    page.locator("#map .trace:last-child .point").nth(1).click(force=True)
    expect(heading).to_contain_text("match, goal")
    page.click("nav >> text=Overview")
    page.locator("#timeline .trace").nth(1).locator(".point").nth(10).click(force=True)
    expect(heading).to_contain_text("flood, river")


def test_search_finds_words_hashtags_and_entities(opened, data):
    page = opened(render_report(data))
    expected = {
        "keeper": ["7"],
        "Floods": ["3"],
        "#storm": ["3"],
        "elm valley": ["3"],
        "rain": ["3", "7"],
        "rain goal": ["7"],
        "cafe": ["12"],
        "月": ["12"],
        "ai": [],
        "(": [],
        "": ["3", "7", "12", "20"],
    }
    for query, topics in expected.items():
        page.fill("#search", query)
        assert listed(page) == topics, query
    page.fill("#search", "telescope")
    expect(page.locator("#card .hit")).to_have_text("telescope")


def test_hashtags_threads_and_training_are_shown(opened, data):
    page = opened(render_report(data))
    expect(page.locator("#hashtag-0")).to_contain_text("1.5 days")
    assert page.locator("#hashtag-0 .days .fresh").all_inner_texts() == ["rain"]
    expect(page.locator("#threads .dropped")).to_have_count(1)
    expect(page.locator("#training")).to_contain_text("Stopped at its limit of 2 rounds")
    expect(page.locator("#training .point")).to_have_count(3)


def test_a_hostile_post_is_inert(opened, data, hostile):
    # Without the policy, so that the escaping alone is what is tested.
    page = opened(render_report(data).replace("Content-Security-Policy", "No-Policy", 1))
    page.click("#topic-list button:last-child")
    page.click("#hashtag-list button:last-child")
    page.click("nav >> text=Overview")
    page.locator("#map .trace:last-child .point").last.hover(force=True)
    expect(page.locator("#map .hovertext")).to_contain_text("<img src=x.png")
    for place in ("#card h3", "#card blockquote p", "#card .link a", "#threads .dropped p", ".reasons"):
        expect(page.locator(place).first).to_contain_text(hostile)
    assert page.evaluate("[window.owned, document.images.length]") == [None, 0]
    assert set(page.locator("main a").evaluate_all("all => all.map(a => a.href)")) == {"https://x.example/"}


def test_the_policy_forbids_requests_and_other_scripts(browser, data, tmp_path):
    (tmp_path / "other.js").write_text("window.owned = 1")
    added = "<script src='other.js'></script><script>window.owned = 1</script></main>"
    (tmp_path / "report.html").write_text(render_report(data).replace("</main>", added, 1), encoding="utf-8")
    with browser.new_page(offline=True) as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.evaluate("window.owned") is None
        assert page.get_attribute("meta[content*=-src]", "content").startswith("default-src 'none';")


def test_absent_facets_leave_no_empty_box(opened, bare_data):
    page = opened(render_report(replace(bare_data, topic_map=None)))
    assert page.locator("nav a").all_inner_texts() == ["Overview", "Topics", "Training"]
    assert page.locator("#card h4").all_inner_texts() == ["Words", "Typical posts"]
    expect(page.locator(".panel")).to_have_count(2)


def test_a_phone_needs_no_sideways_scrolling(opened, data):
    page = opened(render_report(data), width=360)
    page.click("#topic-list button:last-child")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_report_works_in_a_notebook_s_frame(opened, data):
    page = opened("<meta charset='utf-8'>" + notebook_frame(render_report(data)))
    frame = page.frames[-1]
    frame.click("nav >> text=Threads")
    frame.fill("#search", "goal")
    assert listed(frame) == ["7"]
