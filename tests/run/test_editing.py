"""Themes and edits in a store."""

from collections import Counter

import pytest

import microtopics as mt
from stores import rows


def test_themes_add_up_their_topics(built):
    topics, themes = rows(built.lake.folder, "topics"), built.themes().collect()
    assert len(themes) == len({theme.name for theme in themes}) == 4
    assert sum(theme.share for theme in themes) == pytest.approx(1)
    by_days = Counter()
    for day in built.theme_days().collect():
        by_days[day.theme] += day.posts
    for theme in themes:
        own = [topic["posts"] for topic in topics if topic["theme"] == theme.theme]
        assert (theme.topics, theme.posts, by_days[theme.theme]) == (len(own), sum(own), sum(own))


def test_a_bad_number_of_themes_is_named(tmp_path):
    with pytest.raises(mt.UserError, match=r"The setting themes cannot be 0\. .* or be 'auto'"):
        mt.Store(None, tmp_path, themes=0)
