"""Bluesky: Jetstream events, and the post views of its API. A post's id is its at:// URI."""

from microtopics.ingest.records import DELETION, ERASURE, OTHER_EVENT, Json, Record, at

_POSTS = "app.bsky.feed.post"
_HIDDEN_ACCOUNTS = ("takendown", "suspended", "deactivated")  # The other statuses only say that a server lags.


def recognises(item: Json) -> bool:
    view = item.get("post", item)
    has_uri = str(at(view, "uri")).startswith("at://")
    return ("did" in item and "time_us" in item) or (has_uri and (bool(_content(view)) or _is_hidden(view)))


def parse(item: Json) -> Record:
    if "time_us" in item:
        return _event(item)
    view = item.get("post", item)
    if _is_hidden(view):
        return Record(OTHER_EVENT)
    return _post(view["uri"], _content(view))


def _content(view: Json) -> Json:
    return view.get("record") or view.get("value") or {}


def _is_hidden(view: Json) -> bool:
    return "notFound" in view or "blocked" in view


def _event(event: Json) -> Record:
    status = at(event, "account", "status")
    if status == "deleted" or status in _HIDDEN_ACCOUNTS:
        return Record(ERASURE, author=event["did"], created_at=None if status == "deleted" else event["time_us"])
    if at(event, "commit", "collection") != _POSTS:
        return Record(OTHER_EVENT)
    commit = event["commit"]
    uri = f"at://{event['did']}/{_POSTS}/{commit['rkey']}"
    if commit["operation"] == "delete":
        return Record(DELETION, uri, global_id=True)
    post = _post(uri, commit["record"])
    if commit["operation"] == "update":
        post.edited_at = event["time_us"]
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
        created_at=content.get("createdAt"),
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
            text[at(facet, "index", "byteStart") : at(facet, "index", "byteEnd")].decode(errors="ignore"),
            part["uri"],
        )
        for facet in content.get("facets") or ()
        for part in facet.get("features") or ()
        if "uri" in part
    ]
