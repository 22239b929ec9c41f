"""Finds links, and puts them in a canonical form."""

import re

LINK = re.compile(r"(?:https?://|(?<![A-Za-z0-9@.])www\.)[^\s<>\"…“”\u2e80-\U0010ffff]*…?", re.IGNORECASE)
PLAIN_LINK = r"^https?://[a-z0-9-]+\.[a-z0-9.-]+/[A-Za-z0-9/_-]{6,}[A-Za-z0-9]$"  # canonical as it stands
_CUT_LINK = re.compile(r".*…|https?://(?:[a-z]*\.?[a-z]?|t\.co/?\w{0,6})")  # what a retweet's truncation leaves
_PARTS = re.compile(r"(https?)://([^/?#\s]+)([^?#]*)(?:\?([^#]*))?", re.IGNORECASE)
_TRACKING = re.compile(
    r"utm_\w+|ns_\w+|mc_[ce]id|_hs(enc|mi)|(fb|g|d|ms|y|tw|tt)clid|[gw]braid|igsh(id)?|ref_(src|url)|"
    r"mkt_tok|_ga|smid|smtyp|ocid|cmpid|ncid|spm",
    re.IGNORECASE,
)
# These query keys identify the sharer on these sites, but may identify the content on others.
_SHARER_KEYS = {
    "twitter.com": ("s", "t"),
    "x.com": ("s", "t"),
    "youtu.be": ("si",),
    "www.youtube.com": ("si",),
}
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def canonical_url(url: str) -> str | None:
    """The link without tracking parameters or fragment, or None if it is not an http(s) link."""
    url = url.strip()
    parts = _PARTS.match("http://" + url if url[:4].lower() == "www." else url)
    if not parts:
        return None
    scheme, path, query = parts[1].lower(), parts[3], parts[4]
    host = parts[2].lower().removesuffix(_DEFAULT_PORTS[scheme])
    if query:
        sharer_keys = _SHARER_KEYS.get(host, ())
        pairs = ((pair, pair.partition("=")[0]) for pair in query.split("&") if pair)
        query = "&".join(pair for pair, key in pairs if key not in sharer_keys and not _TRACKING.fullmatch(key))
    if query:
        return f"{scheme}://{host}{path or '/'}?{query}"
    return f"{scheme}://{host}{'' if path == '/' else path}"


def written_link(match: str) -> str | None:
    """The canonical form of a link as it stands in a sentence; None for one that was cut short."""
    link = match.rstrip(".,;:!?'’*")
    while link[-1:] in (")", "]") and link.count(link[-1]) > link.count("(" if link[-1] == ")" else "["):
        link = link[:-1].rstrip(".,;:!?'’*")
    return None if _CUT_LINK.fullmatch(link) else canonical_url(link)
