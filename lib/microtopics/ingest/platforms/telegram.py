"""The result.json of Telegram Desktop, which holds one chat or all chats of an account."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any, NamedTuple

from microtopics.ingest.records import OTHER_EVENT, POST, PRIVATE, Json, Record, at

_PUBLIC_CHATS = ("public_channel", "public_supergroup")
_PRIVATE_CHATS = (
    "personal_chat", "bot_chat", "saved_messages", "replies", "verification_codes", "private_group",
    "private_supergroup", "private_channel",
)  # fmt: skip
_BLOCK_LISTS = ("blocks", "items", "cells")  # In a rich message, each of their parts starts a line.


class _Chat(NamedTuple):
    """What a message does not say of its chat. The defaults are for messages that were saved without it."""

    is_public: bool = True
    prefix: str = ""
    notices: frozenset[Any] = frozenset()


def recognises(item: Json) -> bool:
    return isinstance(item.get("chat"), _Chat) or ("date_unixtime" in item and "text_entities" in item)


def flatten(export: Json) -> list[Any] | None:
    """The messages of an export, each with its chat inside it; None if it is no export."""
    if _is_chat(export):
        return _messages(export, is_alone=True)
    if "chats" not in export and "left_chats" not in export:
        return None
    chats = [chat for key in ("chats", "left_chats") for chat in at(export, key, "list") or () if _is_chat(chat)]
    return [message for chat in chats for message in _messages(chat, is_alone=False)] if chats else None


def _is_chat(value: Any) -> bool:
    messages = at(value, "messages")
    if not isinstance(messages, list) or "type" not in value:
        return False
    return value["type"] in _PUBLIC_CHATS + _PRIVATE_CHATS or any(at(each, "date_unixtime") for each in messages)


def _messages(export: Json, is_alone: bool) -> list[Any]:
    messages, is_public = export["messages"], export["type"] in _PUBLIC_CHATS
    # Each chat counts from 1. A private message with a bare number would remove the public post with that number.
    prefix = "" if is_alone and is_public else f"{export.get('id', export.get('name'))}/"
    chat = _Chat(is_public, prefix, frozenset(each.get("id") for each in messages if at(each, "type") == "service"))
    # A channel's `author` is a signature, which would make the message pass for the plain form.
    return [{**each, "author": None, "chat": chat} if isinstance(each, dict) else each for each in messages]


def parse(message: Json) -> Record:
    if message.get("type", "message") != "message":
        return Record(OTHER_EVENT)
    chat = message["chat"] if isinstance(message.get("chat"), _Chat) else _Chat()
    parts = list(_parts(message.get("rich_message") or message.get("text") or at(message, "poll", "question") or ""))
    bare_links = [text for text, link in parts if link and link != text and link.endswith(f"//{text}")]
    edited = message.get("edited_unixtime") or message.get("edited")
    return Record(
        # The numbers below zero are from the time when a supergroup was a small, closed group.
        kind=POST if chat.is_public and int(message["id"]) >= 0 else PRIVATE,
        id=f"{chat.prefix}{message['id']}",
        text="".join(text for text, _ in parts).strip(),
        author=message.get("from") or message.get("from_id"),
        author_id=message.get("from_id"),
        created_at=message.get("date_unixtime") or message.get("date"),  # `date` is in the exporter's own zone.
        edited_at=None if str(edited).startswith(("1970-", "1969-")) else edited,  # Old exports' way to say "never".
        parent_id=_parent(message, chat),
        repost_author=message.get("forwarded_from_id"),
        urls=[link for _, link in parts if link],
        short_urls=bare_links,
        global_id=bool(chat.prefix),
    )


def _parent(message: Json, chat: _Chat) -> str | None:
    parent = message.get("reply_to_message_id")
    if other_chat := message.get("reply_to_peer_id"):
        return f"{other_chat.lstrip(ascii_lowercase)}/{parent}"
    # In a forum, every message that answers nobody points at the notice that opened its topic.
    return None if parent is None or parent in chat.notices else f"{chat.prefix}{parent}"


def _parts(text: Any) -> Iterator[tuple[str, str | None]]:
    """Each piece of a formatted text, and where it links to."""
    if isinstance(text, str):
        yield text, None
    elif isinstance(text, list):
        for part in text:
            yield from _parts(part)
    elif text.get("type") == "link" and isinstance(shown := text.get("text"), str):
        yield shown, shown if "://" in shown else f"https://{shown}"
    else:
        yield "", text.get("href")
        for key, inner in text.items():
            if key in _BLOCK_LISTS:
                yield from _parts([piece for block in inner for piece in (block, "\n")])
            elif key == "text" or isinstance(inner, dict | list):
                yield from _parts(inner or "")
