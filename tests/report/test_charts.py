import pytest

from microtopics.errors import UserError
from microtopics.report import charts


def test_the_api_s_charts_hold_the_report_s_numbers(data):
    assert charts.sizes_chart(data).data[0].x == (120, 82, 10, 2)
    assert sum(sum(bars.y) for bars in charts.timeline_chart(data).data if bars.yaxis != "y2") == 214
    assert charts.map_chart(data).data[-1].text == ("3", "7", "12", "20")
    assert charts.topic_chart(data, 12).data[0].y == (0,) * 35 + (2,) * 5
    assert sum(charts.hashtag_chart(data, "#Storm").data[0].y) == 30
    assert charts.training_chart(data).data[0].y == (90, 70, 65)


def test_a_chart_that_cannot_be_drawn_says_why(data, bare_data):
    with pytest.raises(UserError, match="created_at"):
        charts.timeline_chart(bare_data)
    with pytest.raises(UserError, match="no topic 4"):
        charts.topic_chart(data, 4)
    with pytest.raises(UserError, match="hashtag_days"):
        charts.hashtag_chart(data, "other")


def test_a_bar_covers_its_day_and_the_map_is_coloured_by_theme(data):
    bars, day = charts.topic_chart(data, 12).data[0], 86_400_000
    assert 0 <= bars.offset < bars.offset + bars.width <= day
    first, second, third, fourth = charts.map_chart(data).data[-1].marker.color
    assert first == third != second == fourth
