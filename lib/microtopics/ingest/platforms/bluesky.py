"""Bluesky: the events of Jetstream and Tap, and the post views of its API. A post's id is its at:// URI."""

import re
from typing import Any

from pydantic.alias_generators import to_snake

from microtopics.ingest.records import DELETION, ERASURE, OTHER_EVENT, Json, Record, at

_POSTS = "app.bsky.feed.post"
_HIDDEN_ACCOUNTS = ("takendown", "suspended", "deactivated")  # The other statuses only say that a server lags.
_JETSTREAM = "network.bsky.jetstream."
_REVISION = re.compile("[2-7a-z]{13}")
_REVISION_DIGITS = str.maketrans("234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv")


def recognises(item: Json) -> bool:
    view = item.get("post", item)
    has_uri = str(at(view, "uri")).startswith("at://")
    return _event_in(item) is not None or (has_uri and (bool(_content(view)) or _is_hidden(view)))


def parse(item: Json) -> Record:
    if (event := _event_in(item)) is not None:
        return _event(event)
    view = item.get("post", item)
    if _is_hidden(view):
        return Record(OTHER_EVENT)
    return _post(view["uri"], _content(view))


def _content(view: Json) -> Json:
    return view.get("record") or view.get("value") or {}


def _field(item: Any, name: str) -> Any:
    """Python's programs write `createdAt` as `created_at`."""
    found = at(item, name)
    return at(item, to_snake(name)) if found is None else found


def _is_hidden(view: Json) -> bool:
    return "notFound" in view or "blocked" in view


def _event_in(item: Json) -> Json | None:
    """The event in the flat form of Jetstream's payloads; None if the item is no event."""
    if "time_us" in item and "did" in item:  # Jetstream's first form
        commit = item.get("commit")
        return {**item, **(commit if isinstance(commit, dict) else {}), "time": item["time_us"]}
    if "$type" in item or "payload" in item:
        payload = item.get("payload", item)
        is_error = item.get("$type") == "error" and "error" in item
        return payload if is_error or str(at(payload, "$type")).startswith(_JETSTREAM) else None
    if item.get("type") in ("record", "identity") and at(item, item["type"], "did"):  # Tap
        event = item[item["type"]]
        return {**event, "operation": event.get("action"), "account": event, "time": _time_of(event)}
    return None


def _time_of(event: Json) -> int | None:
    """A revision is 13 digits in base 32: microseconds since 1970, and then ten bits that name a clock."""
    revision = str(event.get("rev"))
    return int(revision.translate(_REVISION_DIGITS), 32) >> 10 if _REVISION.fullmatch(revision) else None


def _event(event: Json) -> Record:
    status = at(event, "account", "status")
    if status == "deleted" or status in _HIDDEN_ACCOUNTS:
        return Record(ERASURE, author=event["did"], created_at=None if status == "deleted" else event["time"])
    if event.get("collection") != _POSTS:
        return Record(OTHER_EVENT)
    uri = f"at://{event['did']}/{_POSTS}/{event['rkey']}"
    if event["operation"] == "delete":
        return Record(DELETION, uri, global_id=True)
    post = _post(uri, event["record"])
    if event["operation"] == "update":
        post.edited_at = event["time"]
    return post


def _post(uri: str, content: Json) -> Record:
    if content.get("$type", _POSTS).removesuffix("#main") != _POSTS:
        return Record(OTHER_EVENT)
    card = at(content, "embed", "external") or at(content, "embed", "media", "external") or {}
    links = _links(content)
    return Record(
        id=uri,
        text=content["text"],
        author=uri.split("/")[2],  # The account's DID, since events carry no handle.
        created_at=_field(content, "createdAt"),
        language=next(iter(content.get("langs") or ()), None),
        parent_id=at(content, "reply", "parent", "uri"),
        thread_id=at(content, "reply", "root", "uri"),
        urls=[*(target for _, target in links), card.get("uri")],
        short_urls=[shown for shown, target in links if shown != target and "." in shown and " " not in shown],
        cards=[(card.get("uri"), card.get("title"), card.get("description"))],
        global_id=True,
    )


def _links(content: Json) -> list[tuple[str, str]]:
    """Each link as the text shows it, and its target. A facet's offsets are in UTF-8 bytes."""
    text = content["text"].encode()
    return [
        (
            text[_field(facet.get("index"), "byteStart") : _field(facet.get("index"), "byteEnd")].decode(
                errors="ignore"
            ),
            part["uri"],
        )
        for facet in content.get("facets") or ()
        for part in facet.get("features") or ()
        if "uri" in part
    ]
