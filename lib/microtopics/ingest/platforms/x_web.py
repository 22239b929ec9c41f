"""The posts that X's own site loads, as browser extensions save them. Each has a v1.1 tweet inside it."""

from microtopics.ingest.platforms import x_v1
from microtopics.ingest.records import Json, Record, at


def recognises(item: Json) -> bool:
    tweet = _unwrapped(item)
    return "rest_id" in tweet and at(tweet, "legacy", "full_text") is not None


def parse(item: Json) -> Record:
    return x_v1.parse(_v1_tweet(item))


def _unwrapped(item: Json) -> Json:
    """A post whose replies are limited comes in a wrapper."""
    return item["tweet"] if at(item, "tweet", "rest_id") else item


def _v1_tweet(item: Json) -> Json:
    tweet = _unwrapped(item)
    legacy, user = tweet["legacy"], at(tweet, "core", "user_results", "result")
    original = at(legacy, "retweeted_status_result", "result")
    note = at(tweet, "note_tweet", "note_tweet_results", "result")
    edits = at(tweet, "edit_control", "edit_control_initial") or tweet.get("edit_control")
    return legacy | {
        "id_str": tweet["rest_id"],
        "user": {
            "id_str": legacy.get("user_id_str") or at(user, "rest_id"),
            "screen_name": at(user, "core", "screen_name") or at(user, "legacy", "screen_name"),
            "protected": at(user, "privacy", "protected") or at(user, "legacy", "protected"),
        },
        "retweeted_status": _v1_tweet(original) if original and recognises(original) else None,
        "extended_tweet": {"full_text": note["text"], "entities": note.get("entity_set")} if at(note, "text") else None,
        "edit_history": edits,
    }
