"""The plain form in text files, as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from microtopics.errors import UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.scans import plan_tasks
from microtopics.ingest.settings import InputSettings

NOON = 1_704_110_400_000_000  # 2024-01-01 12:00 UTC
HEADER = ["id", "author", "created_at", "text"]
ROWS = [
    ["1231600000000000001", "josé", "2024-01-01T12:00:00Z", 'Flood, "stay home"; a|b\nsecond line'],
    ["1231600000000000002", "li", "2024-01-01T12:00:00Z", "雨 🌧 back\\slash"],
    ["1231600000000000003", "bo", "2024-01-01T12:00:00Z", ""],
]
CLEAN = [(id, author, NOON, text) for id, author, _, text in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(header=HEADER, rows=ROWS, **dialect):
    written = io.StringIO()
    csv.writer(written, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return written.getvalue()


def posts(records):
    return [(post.id, post.author, post.created_at, post.text) for post in records if post.kind == "post"]


def kinds(records):
    return [record.kind for record in records]


def with_large_window(content):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return packer.compress(content) + packer.flush()


SAVED = {
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "mark and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
    "title": "Tweets\nPost, exported today\n\n" + table(),
    "separator hint": "sep=;\n" + table(delimiter=";"),
    "empty rows": table(rows=[ROWS[0], [], ["", "", "", ""], *ROWS[1:]]),
    "synonyms": table(["Tweet ID", " UserName", "DATE ", "full_text"]),
    "index column": table(["", *HEADER], [[0, *row] for row in ROWS]),
    "backslashes": table(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "guarded ids": table(rows=[[f'="{row[0]}"', *row[1:]] for row in ROWS]),
    "UTF-16": table(delimiter="\t").encode("utf-16"),
    "packed UTF-16, big-endian": gzip.compress(("\ufeff" + LINES).encode("utf-16-be")),
    "a separator after each row": table(rows=[[*row, ""] for row in ROWS]),
    "json lines": LINES,
    "json lines with a mark and blanks": "\ufeff" + LINES.replace("}\n", "}\r\n\r\n"),
    "json lines with commas": LINES.replace("}\n", "},\n"),
    "numeric ids": json.dumps([{**row, "id": int(row["id"])} for row in OBJECTS]),
    "indented array": json.dumps(OBJECTS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "wrapped array": json.dumps({"count": 3, "posts": OBJECTS}, indent=2),
    "wrapped lines": '{"posts": [\n' + ",\n".join(map(json.dumps, OBJECTS)) + "\n]}",
    "gzip": gzip.compress(table().encode()),
    "bzip2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(LINES.encode()),
    "zstd": with_large_window(LINES.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_posts(read, form):
    found = read(SAVED[form])
    assert (posts(found), len(found)) == (CLEAN, len(CLEAN))


@pytest.mark.parametrize("content", [table(), LINES])
@pytest.mark.parametrize("encoding", ["utf-16-le", "gb18030"])
def test_another_encoding_is_refused_until_it_is_named(read, content, encoding):
    with pytest.raises(UserError, match="--encoding"):
        read(content.encode(encoding))
    assert posts(read(content.encode(encoding), encoding=encoding)) == CLEAN


def test_named_columns_win_over_the_usual_ones(read):
    content = "id,key,text,Said\n9,1,no,yes\n"
    assert posts(read(content, columns={"id": "key", "text": "said"})) == [("1", None, None, "yes")]
    assert read(content, columns={"id": ""})[0].id is None
    with pytest.raises(UserError, match="no column 'writer'"):
        read(content, columns={"author": "writer"})


def test_a_single_column_keeps_its_commas(read):
    assert [post.text for post in read('text\nwind, rain\n"sun"\n')] == ["wind, rain", "sun"]
    assert [post.text for post in read('wind, rain\n\n"sun"\n', format="lines")] == ["wind, rain", '"sun"']


def test_a_row_of_column_names_is_not_taken_for_the_header(read):
    assert len(read("text\nfirst\npost, time, user\n")) == 2
    assert [post.text for post in read("body,type,by\nfirst,post,user\n")] == ["first"]


def test_tabs_may_come_without_any_quoting(read):
    found = read('id\ttext\n1\t"Go" she said\n2\t"Stop\n3\tnow\n4\tplease\n')
    assert [post.text for post in found] == ['"Go" she said', '"Stop', "now", "please"]


@pytest.mark.parametrize("cell", ["Oslo; São Paulo", '["Oslo", "S\\u00e3o Paulo"]', "['Oslo' 'São Paulo']"])
def test_a_cell_may_hold_a_list(read, cell):
    links = "http://example.org/a,b http://example.org/c"
    (post,) = read(table(["id", "text", "locations", "urls"], [["1", "Hi", cell, links]]))
    assert post.entities == [("location", "Oslo"), ("location", "São Paulo")]
    assert post.urls == links.split()


def test_ids_are_trimmed_and_blanks_are_null(read):
    found = read("id,text,author,parent_id\n 7 ,a, ,NA\n1e5,b,bo,7.0\n,c,,\n")
    assert [(post.id, post.author, post.parent_id) for post in found[:2]] == [
        ("7", None, None),
        ("1e5", "bo", "7"),
    ]
    assert (found[2].reason, found[2].record) == ("no id", "line 4")


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n1.2316E+18,a\n",
        "id;text;parent_id\n1;a;1,2316E+18\n",
        "id,text\n1231600000000000000.0,a\n",
        '{"id": 1.2316e18, "text": "a"}',
    ],
)
def test_rounded_ids_are_refused(read, content):
    with pytest.raises(UserError, match="rounded"):
        read(content)


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-01T13:00:00+01:00",
        "2024-01-01 12:00:00 UTC",
        "Mon Jan 01 12:00:00 +0000 2024",
        "Mon, 01 Jan 2024 07:00:00 -0500",
        "Mon Jan 01 2024 20:00:00 GMT+0800 (China Standard Time)",
        "1704110400",
        1704110400.0,
        1704110400000,
        NOON * 1000,
    ],
)
def test_times_with_a_zone_ignore_the_setting(read, written):
    (post,) = read([{"text": "a", "date": written}], timezone="Asia/Tokyo")
    assert (post.created_at, post.time_note) == (NOON, None)


@pytest.mark.parametrize(
    "written",
    ["2024-01-01 21:00", "2024/1/1 9:00 PM", "1 Jan 2024 21:00", "20240101210000", "2024年1月1日 21:00"],
)
def test_times_without_a_zone_take_the_setting(read, written):
    (post,) = read([{"text": "a", "date": written}], timezone="Asia/Tokyo")
    assert (post.created_at, post.time_note) == (NOON, "zoneless")


@pytest.mark.parametrize("written", ["yesterday", "12:30", "May 21", "2024-01-01 12:00 CST", "45292.5", "0001-01-01"])
def test_a_time_is_never_completed_by_guessing(read, written):
    post, _ = read(f"id,text,date\n1,a,{written}\n2,b,2024-01-01\n")
    assert (post.kind, post.created_at, post.time_note) == ("post", None, "unreadable")


def test_a_column_of_unreadable_times_is_refused(read):
    with pytest.raises(UserError, match=r"most times cannot be read, such as '2 days ago'"):
        read("id,text,date\n1,a,2 days ago\n2,b,yesterday\n")


def test_the_order_of_day_and_month_must_be_named(read):
    content = "id,text,date\n1,a,02/01/2024 12:00\n"
    with pytest.raises(UserError, match=r"line 2.*date_order"):
        read(content)
    assert read(content, date_order="dmy")[0].created_at == NOON + 86_400 * 10**6
    assert read(content, date_order="mdy")[0].created_at == NOON + 31 * 86_400 * 10**6
    with pytest.raises(UserError, match="does not fit"):
        read("id,text,date\n1,a,25/01/2024\n", date_order="mdy")


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode() + '{"id": "4", "text": "雨'.encode()[:-1],
        table() + '4,bo,2024-01-01,"cut\nshort',
        table() + "4,bo",
        table().encode() + "4,bo,2024-01-01,雨".encode()[:-1],
        json.dumps([*OBJECTS, OBJECTS[0]], indent=2)[:-30],
        gzip.compress(LINES.encode())[:-4],
        zstandard.compress(LINES.encode()) + zstandard.compress(LINES.encode())[:-9],
    ],
)
def test_a_cut_off_end_costs_one_record(read, content):
    found = read(content)
    assert (posts(found), kinds(found[3:])) == (CLEAN, ["reject"])


def test_a_broken_first_line_costs_that_line(read):
    assert kinds(read('xt": "cut"}\n' + LINES)) == ["reject", "post", "post", "post"]
    assert kinds(read('{"id": "0", "te\n' + LINES)) == ["reject", "post", "post", "post"]


def test_an_open_quote_costs_its_own_row(read):
    found = read('id,text\n1,"never closed\n2,fine\n3,"also, fine"\n4,too,many\n')
    assert [(record.id, record.record) for record in found] == [
        (None, "line 2"),
        ("2", None),
        ("3", None),
        (None, "line 5"),
    ]


def test_damage_inside_an_array_refuses_the_file(read):
    with pytest.raises(UserError, match="not valid JSON"):
        read(json.dumps(OBJECTS).replace('"li",', '"li"'))


def test_half_an_emoji_costs_only_itself(read):
    assert read('{"id": 1, "text": "a \\ud83c\\udf27 \\\\ud83c \\ud83c"}')[0].text == "a 🌧 \\ud83c \ufffd"


def test_records_past_the_limits_are_rejected(read):
    long, deep = (
        json.dumps({"id": 1, "text": "a" * 3_000_000}),
        '{"id": 1, "text": "a", "x": ' + "[" * 100_000,
    )
    found = read(f"{LINES}{long}\n{deep}\n{json.dumps({'id': 2, 'text': 'a' * 100_001})}\n{LINES}", max_record_mb=1)
    assert posts(found) == CLEAN * 2
    for reject, limit in zip(found[3:6], ["max_record_mb", "nested", "max_text_length"], strict=True):
        assert limit in reject.reason
        assert len(reject.record) < 1100
    assert kinds(read(f"id,text\n1,a\n2,{'a' * 3_000_000}\n3,b\n", max_record_mb=1)) == [
        "post",
        "reject",
        "post",
    ]


def test_private_rows_are_left_out_and_never_quoted(read):
    found = read("id,text,visibility\n1,open,public\n2,secret,Direct\n3,secret,direct,extra\n")
    assert kinds(found) == ["post", "private", "reject"]
    assert "secret" not in repr(found)


@reuses_files
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_table(read, texts, separator):
    found = read(table(["id", "text"], list(enumerate(texts)), delimiter=separator))
    assert [post.text for post in found] == texts


@reuses_files
@given(st.lists(st.binary(max_size=30) | st.sampled_from(LINES.encode().splitlines()), max_size=8))
def test_every_line_of_json_is_accounted_for(read, lines):
    lines = [b"!" * (not line.startswith(b"{")) + line.replace(b"\n", b"").replace(b"\r", b"") for line in lines]
    assert len(read(LINES.encode() + b"\n".join(lines))) == 3 + len(lines)


@reuses_files
@given(st.sampled_from(list(SAVED.values())), st.integers(0, 400), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_file_gives_rows_or_a_message(read, content, position, lost, noise):
    content = content.encode() if isinstance(content, str) else content
    try:
        found = read(content[:position] + noise + content[position + lost :])
    except UserError as error:
        assert "posts" in str(error)  # the file's name
    else:
        assert [record.position for record in found] == list(range(len(found)))


@reuses_files
@given(st.integers(1, 300), st.integers(1, 40))
def test_the_parts_of_a_file_hold_each_line_once(save, records, part_bytes, cores):
    sources = list_sources([save([{"id": id, "text": "é" * (id % 7)} for id in range(20)])], InputSettings())
    parts = [part for task in plan_tasks(sources, cores, part_bytes) for part in task]
    found = [record for source, span in parts for record in records(source, InputSettings(), span)]
    assert len(parts) > 1
    assert [int(post.id) for post in sorted(found, key=lambda post: post.position)] == list(range(20))
