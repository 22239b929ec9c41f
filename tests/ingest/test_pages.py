import csv
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from made_up import frame
from microtopics import schemas
from microtopics.errors import UserError
from microtopics.ingest.cards import card_pages
from microtopics.ingest.files.page_files import pages_in
from microtopics.ingest.pages import check_pages, read_pages

HTML = '<title>Storm</title>\n<nav>Home</nav><main><p>The "harbour" reopened, café and all.</p></main>'
TEXT = 'The "harbour" reopened, café and all.'
A, B, C = "http://a.example/1", "http://b.example/2", "http://c.example/3"
SHOWN = "url string, final_url string, status string, title string, text string"


def read(path):
    return [page[:5] for source in check_pages([path]) for page in pages_in(source)]


def assert_pages(pages, rows):
    expected = pages.sparkSession.createDataFrame(rows, SHOWN)
    assert pages.columns == schemas.PAGES.names
    assert_df_equality(pages.select(expected.columns), expected, ignore_row_order=True, ignore_nullable=True)


def response(url, head="200 OK", body=b"", day=1):
    block = f"HTTP/1.1 {head}\r\n\r\n".encode() + body
    return (
        f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: <{url}>\r\n"
        f"WARC-Date: 2024-01-0{day}T00:00:00Z\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    ).encode() + block + b"\r\n\r\n"  # fmt: skip


def write_csv(path, row):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([row, row.values()])


@pytest.mark.parametrize(
    "write",
    [
        write_csv,
        lambda path, row: path.write_text(json.dumps(row) + "\n"),
        lambda path, row: path.write_text(json.dumps([row], indent=2)),
        lambda path, row: path.write_bytes(gzip.compress(json.dumps(row).encode())),
        lambda path, row: pq.write_table(pa.Table.from_pylist([row]), path),
        lambda path, row: pq.write_table(pa.Table.from_pylist([row | {"HTML": HTML.encode()}]), path),
    ],
)
def test_every_kind_of_table_gives_the_same_page(tmp_path, write):
    write(tmp_path / "my pages [1]", {"HTML": HTML, "URL": A + "?utm_source=x", "Final URL": B})
    assert read(tmp_path / "my pages [1]") == [(A, B, "ok", "Storm", TEXT)]


def test_a_bad_record_costs_that_record_and_is_listed(tmp_path):
    path = tmp_path / "pages.jsonl"
    rows = [{"url": A, "text": "storm"}, {"url": "about:blank", "text": "x"}, {"url": B, "text": None}]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows) + '{"url": "http')
    assert [(url, status.partition(":")[0]) for url, _, status, *_ in read(path)] == [
        (A, "ok"),
        ("about:blank", "not a web link"),
        (B, "empty"),
        (f"{path}, record 4", "unreadable"),
    ]


def test_damage_in_an_archive_costs_only_the_damaged_records(tmp_path):
    records = [
        response(A, "200 OK\r\nContent-Encoding: gzip", b"not gzip at all"),
        response("dns:a.example"),
        response(B, "200 OK\r\nContent-Encoding: gzip", gzip.compress(HTML.encode())),
        response(C, body=HTML.encode()),
    ]
    (tmp_path / "cut.warc.gz").write_bytes(b"".join(map(gzip.compress, records))[:-150])
    found = read(tmp_path / "cut.warc.gz")
    assert found[:2] == [(A, A, "bad compression", None, None), (B, B, "ok", "Storm", TEXT)]
    assert not any(status == "ok" for _, _, status, *_ in found[2:])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "holds no pages"),
        (b"link,body\nx,y\n", "column url .* 'link', 'body'"),
        (b'{"url": "x", "title": "y"}\n', "html or text"),
        ("url,text\nx,café au lait\n".encode("cp1252"), "not UTF-8"),
        (b"PAR1 and no more", "cannot be read"),
    ],
)
def test_mistakes_are_named_without_spark(tmp_path, content, message):
    if content is not None:
        (tmp_path / "pages").write_bytes(content)
    with pytest.raises(UserError, match=message):
        check_pages([tmp_path / "pages"])


def test_redirects_are_followed_across_archives_and_the_latest_good_copy_stands(spark, tmp_path):
    loop, lost = "http://loop.example/1", "http://lost.example/1"
    (tmp_path / "1.warc").write_bytes(
        response(A, f"301 Moved\r\nLocation: {B}")
        + response(loop, "302 Found\r\nLocation: /1")
        + response(lost, "302 Found\r\nLocation: /2")
        + response(C, body=b"<p>An older and longer copy of the page that has since been changed.</p>")
    )
    (tmp_path / "2.warc").write_bytes(
        response(B, f"302 Found\r\nLocation: {C}?fbclid=1")
        + response(C, body=HTML.encode(), day=2)
        + response(C, "404 Gone", day=3)
    )
    nowhere = ("redirect leads to no saved page", None, None)
    assert_pages(
        read_pages(spark, [tmp_path]),
        [(url, C, "ok", "Storm", TEXT) for url in (A, B, C)]
        + [(loop, loop, *nowhere), (lost, "http://lost.example/2", *nowhere)],
    )


def test_delta_folders_and_catalog_tables_are_read(spark, tmp_path):
    spark.sql(f"SELECT '{A}' AS URL, 'storm' AS text").write.format("delta").save(str(tmp_path / "delta"))
    spark.createDataFrame([(B, HTML.encode())], "url string, html binary").createGlobalTempView("saved_pages")
    pages = read_pages(spark, [tmp_path / "delta", "global_temp.saved_pages"])
    assert_pages(pages, [(A, A, "ok", None, "storm"), (B, B, "ok", "Storm", TEXT)])
    with pytest.raises(UserError, match="neither a file nor a table"):
        read_pages(spark, ["default.no_such_pages"])


def test_the_fullest_card_of_a_link_is_its_page(spark):
    cards = [[(A + "#top", "Storm", None), (B, None, " ")], [(A, "Storm", TEXT), (None, "x", "y")], None]
    pages = card_pages(frame(spark, schemas.POSTS, [{"cards": some} for some in cards]))
    assert_pages(pages, [(A, A, "ok", "Storm", TEXT)])


def test_real_pages_and_archives_give_text(shared_data):
    pheme = read(shared_data / "pages" / "pheme.parquet")
    assert len(pheme) == 319
    assert sum(status == "ok" for _, _, status, *_ in pheme) >= 290
    assert not any("HTTP/1.1" in (text or "") for *_, text in pheme)
    assert [page[2] for page in read(shared_data / "formats" / "warc")] == ["ok"] * 3
