import pytest

from made_up import analysed
from microtopics.errors import UserError
from microtopics.evaluation.hashtag_labels import hashtag_labels, hide_hashtags
from microtopics.evaluation.testbed import id_frame
from microtopics.text.settings import TextSettings

WORDS = ["apple", "barn", "cart", "drum", "echo", "fern", "gate", "harp", "iron", "jade", "kite", "lamp"]


def test_half_of_each_hashtags_posts_are_held_out_and_nothing_leads_back_to_the_hashtag(spark):
    rows = []
    for tag, written in {"red": "#Red", "春天": "#春天#", "blue": "&#35;blue"}.items():
        for word in WORDS:
            id = f"{tag}-{word}"
            rows += [
                {"id": id, "text": f"{word} {WORDS[len(tag)]}town winter morning {written}"},
                {"id": f"{id}-copy", "text": f"RT @someone: {word} {WORDS[len(tag)]}town winter morning {written}"},
                {"id": f"{id}-reply", "text": "so true", "parent_id": id, "conversation_id": id},
            ]
    rows += [{"id": "both", "text": "quiet evening walk #red #blue"}, {"id": "rare", "text": "long summer road #rare"}]
    posts = analysed(spark, rows)

    labels = hashtag_labels(posts)
    assert labels["label"].value_counts().to_dict() == {"red": 6, "春天": 6, "blue": 6}
    assert all(id.split("-")[0] == label and id.count("-") == 1 for id, label, _ in labels.to_numpy())
    assert (
        labels.sort_values("id").to_numpy().tolist()
        == hashtag_labels(posts.repartition(3)).sort_values("id").to_numpy().tolist()
    )

    left = {row.id: row for row in hide_hashtags(posts, id_frame(spark, labels), TextSettings(), "UTC").collect()}
    assert set(left) == {row["id"] for row in rows} - {f"{id}-copy" for id in labels["id"]}
    for id, label, _ in labels.to_numpy():
        assert left[id].hashtags == [] and len(left[id].terms) == 4 and label not in left[id].text.lower()
        assert left[f"{id}-reply"].parent_id not in left and left[f"{id}-reply"].conversation_id not in left
    assert left["both"].hashtags == ["red", "blue"]


def test_posts_without_hashtags_need_labels(spark):
    with pytest.raises(UserError, match="Give --labels"):
        hashtag_labels(analysed(spark, [{"text": "a quiet winter morning"}]))
