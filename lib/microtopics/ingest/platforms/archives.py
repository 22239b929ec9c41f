"""What lies beside the posts in the folder of a platform's archive."""

import re
from collections.abc import Callable, Collection

_BESIDE_OUTBOX = frozenset(("actor.json", "likes.json", "bookmarks.json", "media_attachments"))
_BESIDE_CHATS = frozenset((
    "chats", "contacts", "files", "lists", "photos", "profile_pictures", "round_video_messages", "stickers",
    "stories", "video_files", "voice_messages",
))  # fmt: skip
# Other programs write a result.json too. Telegram's starts with a note on the export, or with a chat.
_TELEGRAM_START = re.compile(r'\s*\{\s*(?:"about":|(?:"name":.*?)?"type":.*?"messages":)', re.DOTALL)


def companions(names: Collection[str], head: Callable[[str], str]) -> frozenset[str]:
    """The names to pass over in a folder with these `names`. `head` gives the start of one of its files."""
    if "outbox.json" in names:
        return _BESIDE_OUTBOX
    if "result.json" in names and not _BESIDE_CHATS.isdisjoint(names):
        return _BESIDE_CHATS if _TELEGRAM_START.match(head("result.json")[:1000]) else frozenset()
    return frozenset()
