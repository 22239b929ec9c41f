"""An X account archive. Its tweets.js holds v1.1 tweets, whose author and long texts are in the files beside it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from itertools import count, takewhile

from dateutil import parser

from microtopics import files
from microtopics.errors import UserError
from microtopics.ingest.files.json_files import parse_json
from microtopics.ingest.platforms import x_v1
from microtopics.ingest.platforms.x_text import add_links, earlier_versions
from microtopics.ingest.records import DELETION, OTHER_EVENT, POST, PRIVATE, Json, Record, Unreadable, at, unescaped

_LEADING_MENTIONS = re.compile(r"(?:@\w+\s+)*")
_NOT_WORDING = re.compile(r"https?://\S+|\W")
_SHORTEST_CUT = 100  # X cuts at about 280 letters, or 140 in Chinese and Japanese, and may leave no mark.
_EDITING_TIME = timedelta(hours=1)  # A long text is no further in time from its post than a post can be edited.


def recognises(item: Json) -> bool:
    return at(item, "tweet", "full_text") is not None or _is_companion(item)


def _is_companion(item: Json) -> bool:
    return len(item) == 1 and bool(at(item, "noteTweet", "core") or at(item, "account", "accountId"))


def parse(item: Json) -> Record:
    if _is_companion(item):
        return Record(OTHER_EVENT)
    tweet = item.get("tweet", item)
    post = x_v1.parse(tweet)
    edits = at(tweet, "edit_info", "initial") or at(tweet, "edit_info", "edit", "editControlInitial")
    post.replaces = earlier_versions(post.id, at(edits, "editTweetIds"))
    if tweet.get("deleted_at"):
        post.kind = DELETION
    return post


class Archive:
    """The files beside one file of tweets. Each is read when a post first needs it."""

    def __init__(self, tweets_file: str) -> None:
        self._folder, _, self._name = tweets_file.rpartition("/")

    def complete(self, post: Record) -> None:
        if post.kind != POST:
            return
        post.author = post.author or self._account.get("username")
        post.author_id = post.author_id or self._account.get("accountId")
        if self._name.startswith("twitter-circle") or self._is_protected:
            post.kind = PRIVATE
        elif note := self._note_of(post):
            # A reply's long text lacks the names of those whom it answers.
            mentions = _mentions(post.text).removesuffix(_mentions(note["text"]))
            post.text = mentions + unescaped(note["text"])
            links = [{"url": url.get("shortUrl"), "expanded_url": url.get("expandedUrl")} for url in note["urls"]]
            urls, short_urls = post.urls, post.short_urls
            add_links(post, [{"urls": links}])
            post.urls, post.short_urls = [*urls, *post.urls], [*short_urls, *post.short_urls]

    def _note_of(self, post: Record) -> Json | None:
        """A long text has an id of its own, so it is found by how it starts and by its time."""
        notes = self._notes
        if not notes or (len(post.text) < _SHORTEST_CUT and "…" not in post.text) or not (start := _wording(post.text)):
            return None
        first = bisect_left(notes, start, key=lambda note: note["wording"])
        fitting = takewhile(lambda index: notes[index]["wording"].startswith(start), range(first, len(notes)))
        gaps = [(abs(parser.parse(notes[index]["time"]) - parser.parse(post.created_at)), index) for index in fitting]
        return notes[min(gaps)[1]] if gaps and min(gaps)[0] <= _EDITING_TIME else None

    @cached_property
    def _account(self) -> Json:
        return next(self._entries("account", "account"), {})

    @cached_property
    def _is_protected(self) -> bool:
        changes = self._entries("protected-history", "protectedHistory")
        latest = max(changes, key=lambda change: str(change.get("protectedAt")), default={})
        return str(latest.get("action")).lower().startswith("protect")

    @cached_property
    def _notes(self) -> list[Json]:
        notes = [
            {"wording": _wording(text), "text": text, "urls": at(note, "core", "urls") or (), "time": note["createdAt"]}
            for note in self._entries("note-tweet", "noteTweet")
            if (text := at(note, "core", "text")) and "createdAt" in note
        ]
        return sorted(notes, key=lambda note: note["wording"])

    def _entries(self, stem: str, key: str) -> Iterator[Json]:
        names = (f"{self._folder}/{stem}{f'-part{part}' if part else ''}.js" for part in count())
        for name in takewhile(files.exists, names):
            try:
                script = files.read_bytes(name).decode(errors="replace")
                entries = parse_json(script[script.index("[") : script.rindex("]") + 1])
            except (Unreadable, ValueError, OSError):
                raise UserError(f"{name}, which belongs to it, cannot be read. Unpack the archive again.") from None
            yield from (entry[key] for entry in entries if isinstance(at(entry, key), dict))


def _mentions(text: str) -> str:
    return _LEADING_MENTIONS.match(text)[0]  # type: ignore[index]


def _wording(text: str) -> str:
    """The letters that a cut post and its long text have in common."""
    return _NOT_WORDING.sub("", unescaped(text).removeprefix(_mentions(text)))
