"""Which platform a JSON value comes from, and the items inside its wrappers."""

from collections.abc import Callable, Iterator
from typing import Any

from microtopics.ingest.columns import find_columns
from microtopics.ingest.platforms import activitypub, bluesky, mastodon, reddit, telegram, x_archive, x_v1, x_v2, x_web
from microtopics.ingest.records import Json, Record, at
from microtopics.ingest.settings import InputSettings

PLATFORMS = {
    "bluesky": bluesky,
    "mastodon": mastodon,
    "x_archive": x_archive,
    "x_v1": x_v1,
    "x_v2": x_v2,
    "x_web": x_web,
    "reddit": reddit,
    "activitypub": activitypub,
    "telegram": telegram,
}
_PLAIN_NAMES = frozenset(("parent_id", "thread_id", "persons", "organizations", "locations"))
_WRAPPERS = frozenset((
    "data", "children", "statuses", "posts", "feed", "thread", "ancestors", "descendants", "tweets", "records",
    "results", "items", "rows", "orderedItems",
))  # fmt: skip


def platform_of(item: object) -> str | None:
    if not isinstance(item, dict) or _is_plain(item):
        return None
    return next((name for name, platform in PLATFORMS.items() if platform.recognises(item)), None)


def _is_plain(item: Json) -> bool:
    """People keep some of a platform's fields when they bring its posts into the plain form."""
    return "text" in item and (isinstance(item.get("author"), str) or not _PLAIN_NAMES.isdisjoint(item))


def parser_for(file: str, platform: str, settings: InputSettings) -> Callable[[Json], Record]:
    """What reads the items of one file."""
    archive = x_archive.Archive(file) if platform == "x_archive" or file.endswith(".js") else None

    def read(item: Json) -> Record:
        post = parse(item, platform, settings)
        if archive:
            archive.complete(post)
        return post

    return read


def parse(item: Json, usual: str, settings: InputSettings) -> Record:
    """`usual` is the file's platform. Files are often concatenated, so an item may be another platform's."""
    if settings.format == "auto" and not PLATFORMS[usual].recognises(item):
        usual = platform_of(item) or usual
    post: Record = PLATFORMS[usual].parse(item)
    if post.visibility is None:  # People add it to the posts of a platform that has none.
        post.visibility = item.get(settings.columns.get("visibility", "visibility"))
    return post


def items_in(value: Any, settings: InputSettings) -> Iterator[Any]:
    """The posts and events in an array, a page of an API, or a tree of replies."""
    if isinstance(value, list):
        for part in value:
            yield from items_in(part, settings)
    elif not isinstance(value, dict):
        yield value
    elif (flattened := x_v2.flatten(value) or telegram.flatten(value)) is not None:
        yield from flattened
    elif (parts := _wrapped(value, settings)) is not None:
        yield from items_in(parts, settings)
    else:
        yield value
        yield from items_in(reddit.nested_comments(value), settings)
        if "post" in value or "kind" in value:  # Bluesky and Reddit nest the replies of a thread.
            relatives = (value.get("parent"), value.get("replies"), at(value, "data", "replies"))
            yield from items_in([part for part in relatives if isinstance(part, dict | list)], settings)


def _wrapped(value: Json, settings: InputSettings) -> list[Any] | None:
    if _WRAPPERS.isdisjoint(value) or platform_of(value):
        return None
    text = find_columns(list(value), settings.columns).get("text")
    parts = [part for key, part in value.items() if key in _WRAPPERS and isinstance(part, dict | list)]
    return parts if parts and text is None else None
