"""The CSV files of Weibo crawlers: the plain form, under Chinese headers and in China's time."""

from collections.abc import Sequence

from microtopics.ingest.settings import Role

TIMEZONE = "Asia/Shanghai"
_NAMES: dict[Role, tuple[str, ...]] = {
    "id": ("微博id", "微博ID"),
    "text": ("微博正文", "正文", "微博内容"),
    "author": ("用户昵称", "用户id"),
    "created_at": ("完整日期", "发布时间", "日期"),
    "repost_of": ("源微博id", "retweet_id"),
    "urls": ("头条文章url",),
}


def recognises(header: Sequence[str]) -> bool:
    return bool(columns(header)) or any("微博" in name for name in header)


def columns(header: Sequence[str]) -> dict[Role, str]:
    """The crawler's columns in a header; none if it is not a crawler's."""
    names = {name.strip() for name in header}
    found = {role: name for role, known in _NAMES.items() for name in reversed(known) if name in names}
    return found if "text" in found else {}
