"""ActivityPub, as in the outbox.json of a Mastodon archive. Posts and accounts are named by their URIs."""

from typing import Any

from microtopics.ingest.platforms import mastodon
from microtopics.ingest.records import DELETION, ERASURE, OTHER_EVENT, Json, Record

_POSTS = ("Note", "Question", "Article", "Page")
_EVERYONE = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")


def recognises(item: Json) -> bool:
    is_activity = "actor" in item and "object" in item and str(item.get("type")).istitle()
    return "text" not in item and (is_activity or (_is_post(item) and "attributedTo" in item))


def parse(item: Json) -> Record:
    action, target = ("Create", item) if _is_post(item) else (item["type"], item["object"])
    actor = _uri(item.get("actor"))
    if action == "Delete" and _uri(target) == actor:
        return Record(ERASURE, author=actor)
    if action == "Delete":
        return Record(DELETION, _uri(target), global_id=True)
    if action not in ("Create", "Update", "Announce") or not _is_post(target):
        return Record(OTHER_EVENT)  # Most boosts are among these, since they hold only their original's address.
    status = _status(target, item)
    if action == "Announce":
        status = _status(item, item) | {"reblog": status}
    post = mastodon.parse(status)
    post.global_id = True
    return post


def _status(post: Json, activity: Json) -> Json:
    """The post as Mastodon's API gives it."""
    language, translated = next(iter((post.get("contentMap") or {}).items()), (None, ""))
    addressed = post if "to" in post or "cc" in post else activity
    readers = [_uri(reader) for key in ("to", "cc") for reader in _listed(addressed.get(key))]
    return {
        "id": post["id"],
        "visibility": "public" if any(reader in _EVERYONE for reader in readers) else "private",
        "account": {"acct": _uri(post.get("attributedTo") or activity.get("actor"))},
        "created_at": post.get("published") or activity.get("published"),
        "edited_at": post.get("updated"),
        "in_reply_to_id": _uri(post.get("inReplyTo")),
        "spoiler_text": post.get("name") or post.get("summary"),  # An article's title, or a content warning.
        "content": post.get("content") or translated,
        "language": language,
    }


def _is_post(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") in _POSTS


def _listed(value: Any) -> list[Any]:
    """Any property may hold one value or several."""
    return value if isinstance(value, list) else [value]


def _uri(value: Any) -> Any:
    """Any property may hold an object or only its address."""
    first = next(iter(_listed(value)), None)
    return first.get("id") if isinstance(first, dict) else first
