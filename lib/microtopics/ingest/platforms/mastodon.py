"""Mastodon: statuses, and the events of its streams."""

from html.parser import HTMLParser

from microtopics.ingest.files.json_files import parse_json
from microtopics.ingest.records import DELETION, OTHER_EVENT, Json, Record, Unreadable, at
from microtopics.ingest.visibility import is_public

_BLOCKS = ("p", "li", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6", "div")
_LONGEST_HTML = 1_000_000  # Far above any real status. It bounds the time that HTMLParser spends on bad markup.


def recognises(item: Json) -> bool:
    return ("content" in item and isinstance(item.get("account"), dict)) or _is_event(item)


def _is_event(item: Json) -> bool:
    return "event" in item and "payload" in item


def parse(item: Json) -> Record:
    if not _is_event(item):
        return _status(item)
    event, payload = item["event"], item["payload"]
    if event == "delete":
        return Record(DELETION, payload)
    if event in ("update", "status.update"):
        return _status(parse_json(payload) if isinstance(payload, str) else payload)
    return Record(OTHER_EVENT)


def _status(status: Json) -> Record:
    shown = status.get("reblog") or status
    content, card = Content(shown["content"]), shown.get("card") or {}
    return Record(
        visibility=(shown if is_public(status.get("visibility")) else status).get("visibility"),
        id=status["id"],
        text="\n\n".join(filter(None, [shown.get("spoiler_text"), "".join(content.pieces).strip()])),
        author=at(status, "account", "acct") or at(status, "account", "username"),
        created_at=status.get("created_at"),
        edited_at=shown.get("edited_at"),
        language=shown.get("language"),
        parent_id=status.get("in_reply_to_id"),
        repost_of=at(status, "reblog", "id"),
        repost_author=at(status, "reblog", "account", "acct"),
        urls=content.links or [card.get("url")],
        # A card describes the first link, though its own address is where that link's redirects ended.
        cards=[(_card_link(card, content.links), card.get("title"), card.get("description"))],
    )


def _card_link(card: Json, links: list[str]) -> object:
    return links[0] if links and card.get("url") not in links else card.get("url")


class Content(HTMLParser):
    """The text of a status, and its links other than mentions and hashtags.

    The server adds "RE: " and a link to a post that quotes another, for apps that cannot show it. That is left out.
    """

    def __init__(self, html: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.links: list[str] = []
        self._link: tuple[str, int] | None = None
        self._quote: list[str] = []  # The open tags of that addition which are of its own kind.
        if len(html) > _LONGEST_HTML:
            raise Unreadable(f"the HTML is longer than {_LONGEST_HTML:,} characters")
        try:
            self.feed(html)
            self.close()
        except AssertionError as error:  # HTMLParser raises this on a broken declaration.
            raise Unreadable("broken HTML") from error

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._quote or "quote-inline" in (dict(attrs).get("class") or "").split():
            if self._quote[:1] in ([], [tag]) and tag != "br":
                self._quote.append(tag)
        elif tag == "br":
            self.pieces.append("\n")
        elif tag == "a":
            self._link = dict(attrs).get("href") or "", len(self.pieces)

    def handle_endtag(self, tag: str) -> None:
        if self._quote:
            if tag == self._quote[0]:
                self._quote.pop()
        elif tag in _BLOCKS:
            self.pieces.append("\n\n")
        elif tag == "a" and self._link:
            target, start = self._link
            if not "".join(self.pieces[start:]).startswith(("@", "#")):
                self.links.append(target)
            self._link = None

    def handle_data(self, data: str) -> None:
        if not self._quote:
            self.pieces.append(data)
