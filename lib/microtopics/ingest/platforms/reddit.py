"""Reddit submissions and comments. Their ids overlap, so each keeps its prefix: t3_ or t1_."""

from typing import Any

from microtopics.ingest.records import OTHER_EVENT, POST, PRIVATE, Json, Record, at, unescaped

WITHDRAWN = ("[deleted]", "[removed]", "[ Removed by Reddit ]", "[ Removed by moderator ]", "[deleted by user]")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
OWN_HOSTS = ("https://i.redd.it/", "https://v.redd.it/", "https://www.reddit.com/gallery/", "/")


def recognises(item: Json) -> bool:
    if item.get("kind") in ("t1", "t3", "more"):
        return isinstance(item.get("data"), dict)
    is_comment = "body" in item and "link_id" in item
    is_submission = "title" in item and ("selftext" in item or "permalink" in item)
    return "created_utc" in item and (is_comment or is_submission)


def nested_comments(thing: Json) -> list[Json]:
    """People's scripts put the comments inside their submission, and leave out what that makes plain."""
    lists = [thing[key] for key in ("comments", "replies") if isinstance(thing.get(key), list)]
    if not lists or "kind" in thing or not recognises(thing):
        return []
    name = _name("t1_" if "body" in thing else "t3_", thing["id"])
    above = {"link_id": thing.get("link_id", name), "parent_id": name, "subreddit_type": thing.get("subreddit_type")}
    return [above | comment for comments in lists for comment in comments if isinstance(comment, dict)]


def parse(item: Json) -> Record:
    if item.get("kind") == "more":
        return Record(OTHER_EVENT)
    thing = item["data"] if "kind" in item and "data" in item else item
    body = thing["body"] if "body" in thing else thing.get("selftext") or ""
    withdrawn = body in WITHDRAWN
    post = Record(
        kind=PRIVATE if thing.get("subreddit_type") == "private" else POST,
        text="" if withdrawn else unescaped(body),
        author=None if thing.get("author") in WITHDRAWN else thing.get("author"),
        created_at=thing.get("created_utc"),
        edited_at=_changed_at(thing, withdrawn),
        global_id=True,
    )
    return _comment(post, thing) if "body" in thing else _submission(post, thing)


def _comment(post: Record, comment: Json) -> Record:
    post.id, post.thread_id = _name("t1_", comment["id"]), _name("t3_", comment["link_id"])
    parent = comment.get("parent_id")
    answers_submission = not parent or _name("t3_", parent) == post.thread_id
    post.parent_id = post.thread_id if answers_submission else _name("t1_", parent)
    return post


def _submission(post: Record, submission: Json) -> Record:
    post.id = post.thread_id = _name("t3_", submission["id"])
    title = "" if submission["title"] in WITHDRAWN else unescaped(submission["title"])
    post.text = f"{title}\n\n{post.text}".strip()
    post.repost_of = submission.get("crosspost_parent")
    link = unescaped(submission.get("url") or "")
    if not (submission.get("is_self") or link.startswith(OWN_HOSTS) or f"/comments/{post.id[3:]}/" in link):
        card = at(submission, "media", "oembed") or {}
        post.urls, post.cards = [link], [(link, card.get("title"), card.get("description"))]
    return post


def _name(prefix: str, value: Any) -> str:
    """Some dumps give an id as the number that its letters spell in base 36."""
    if isinstance(value, int) and value > 0:
        number, value = value, ""
        while number:
            number, digit = divmod(number, 36)
            value = _DIGITS[digit] + value
    return value if value.startswith(("t1_", "t3_")) else prefix + value


def _changed_at(thing: Json, withdrawn: bool) -> float | None:
    """The time of the last edit. For a removal, or an edit without a time, it is just after the latest known time."""
    edited = thing.get("edited_on") or thing.get("edited")
    if not withdrawn and edited is not True:
        return edited or None
    known = (edited, *map(thing.get, ("created_utc", "retrieved_on", "retrieved_utc")))
    return max(float(time or 0) for time in known) + 1
