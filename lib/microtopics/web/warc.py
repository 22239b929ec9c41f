"""The pages and redirects in a WARC file."""

from collections.abc import Iterator
from urllib.parse import urljoin

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from microtopics.files import locate
from microtopics.text.links import canonical_url
from microtopics.web.content import LARGEST_PAGE, REDIRECTS, Content, read_body, refusal
from microtopics.web.page import Page

MAGIC = "WARC/"  # how every record begins (ISO 28500)
REDIRECT = "redirect"


def read_warc(path: str) -> Iterator[Page]:
    """A redirect has the status `redirect`, and its next hop as `final_url`."""
    system, name = locate(path)
    with system.open_input_file(name) as stream:
        for record in ArchiveIterator(stream, WarcRecordType.response, parse_http=False):
            target = (record.headers.get("WARC-Target-URI") or "").strip("<>")  # wget writes brackets
            if (url := canonical_url(target)) and record.is_http:
                hop, content = _response(record, target)
                yield Page(url, hop or url, *content, "file", record.record_date)


def _response(record: WarcRecord, target: str) -> tuple[str | None, Content]:
    if record.content_length > 2 * LARGEST_PAGE:  # with room for headers and chunk markers
        return None, Content("too large")
    record.freeze()  # detaches it from the file, so that a damaged body loses only this record
    try:
        record.parse_http(auto_decode="all")
        hop = _next_hop(record, target)
        return hop, Content(REDIRECT) if hop else _content(record)
    except OSError:
        return None, Content("bad compression")


def _next_hop(record: WarcRecord, target: str) -> str | None:
    location = record.http_headers.get("Location")
    if record.http_headers.status_code not in REDIRECTS or not location:
        return None
    try:
        return canonical_url(urljoin(target, location))
    except ValueError:
        return None


def _content(record: WarcRecord) -> Content:
    content_type = record.http_headers.get("Content-Type")
    if status := refusal(record.http_headers.status_code or 0, content_type):
        return Content(status)
    return read_body(record.reader.read(LARGEST_PAGE + 1), content_type)
