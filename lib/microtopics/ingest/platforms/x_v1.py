"""X's API v1.1: tweets, and the notices of its streams."""

from microtopics.ingest.platforms.x_text import add_links, earlier_versions, full_text
from microtopics.ingest.records import DELETION, OTHER_EVENT, POST, PRIVATE, Json, Record, at

_NOTICES = ("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "friends")


def recognises(item: Json) -> bool:
    if "text" in item or "full_text" in item:
        has_user = at(item, "user", "screen_name") or at(item, "user", "id_str")
        has_parts = "retweeted_status" in item or "extended_tweet" in item or at(item, "entities") is not None
        return bool(has_user or ("id_str" in item and has_parts))
    return bool(at(item, "delete", "status")) or "direct_message" in item or _is_notice(item)


def _is_notice(item: Json) -> bool:
    return len(item) == 1 and next(iter(item)) in _NOTICES


def parse(item: Json) -> Record:
    if deleted := at(item, "delete", "status"):
        return Record(DELETION, _id(deleted), global_id=True)
    if _is_notice(item):
        return Record(OTHER_EVENT)
    if message := item.get("direct_message"):
        post = parse(message)
        post.kind, post.author = PRIVATE, at(message, "sender", "screen_name")
        return post
    original = item.get("retweeted_status")
    shown = _extended(original or item)
    post = Record(
        kind=PRIVATE if at(item, "user", "protected") or "recipient_id" in item else POST,
        id=_id(item),
        text=full_text(_text(item), _text(original) if original else None),
        author=at(item, "user", "screen_name") or _id(item.get("user")),
        created_at=item.get("created_at"),
        language=item.get("lang"),
        parent_id=_id(item, "in_reply_to_status_id"),
        thread_id=_id(item, "conversation_id"),
        repost_of=_id(original),
        author_id=_id(item.get("user")),
        repost_author=_id(at(original, "user")),
        replaces=earlier_versions(_id(item), at(item, "edit_history", "edit_tweet_ids")),
        global_id=True,
    )
    return add_links(post, [shown.get("entities"), shown.get("extended_entities")])


def _id(item: Json | None, key: str = "id") -> object:
    return at(item, f"{key}_str") or at(item, key)


def _extended(tweet: Json) -> Json:
    return tweet.get("extended_tweet") or tweet


def _text(tweet: Json) -> str:
    shown = _extended(tweet)
    return shown["full_text"] if shown.get("full_text") is not None else shown["text"]
