import pytest

from microtopics.errors import UserError
from microtopics.ingest.files.name_files import read_names

CURRENT = {"topic 3": "rain", "topic 12": "goal", "topic 13": "@ann; bob", "theme 0": "weather"}
NAMES = {"topic 3": "Floods, storms", "topic 12": "Café talk"}


def read(tmp_path, content, encoding="utf-8"):
    (tmp_path / "names.csv").write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return read_names(str(tmp_path / "names.csv"), encoding, CURRENT)


@pytest.mark.parametrize(
    "content",
    [
        'topic,name\n3,"Floods, storms"\n12,Café talk\n',
        '3,"Floods, storms"\r12,Café talk',
        "\ufeffsep=;\r\nName;Topic ID;\r\nFloods, storms;3,0;\r\n;;\r\nCafé talk;12;\r\n;13;\r\n",
        'My names\n\ntopic\tname\tnew name\n3.0\train\tFloods, storms\n 12 \tgoal\t"Café\ntalk" \n',
        # As `topics` prints them: only the names that were changed count.
        'topic,name,theme,theme_name\n3,"Floods, storms",0,weather\n12,Café talk,0,weather\n13,"\'@ann, bob",0,weather',
    ],
)
def test_names_are_read_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == NAMES


def test_themes_are_named_too(tmp_path):
    assert read(tmp_path, "theme,name\n0,Öl", "cp1252") == {"theme 0": "Öl"}
    both = "topic,name,theme,theme_name\n3,rain,0,weather\n12,'=goal,0,Nature"
    assert read(tmp_path, both) == {"topic 12": "=goal", "theme 0": "Nature"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("topic,name\n3,Floods, storms", "line 2 has more cells"),
        ("topic,name\n3,a\n3,b", "line 3 names topic 3 'b', and an earlier line 'a'"),
        ("topic,name\n99,a", "line 2 names topic 99, which the store lacks"),
        ("topic,name\nthree,a", "line 2 has 'three' where the number"),
        ("rank,name\n3,a", "line 1 is no header"),
        ('topic,name\n3,"a\n12,b', "unexpected end"),
        ("", "no names"),
        ("3,Café".encode("cp1252"), "--encoding"),
        ("3,a".encode("utf-16-le"), "--encoding"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)
