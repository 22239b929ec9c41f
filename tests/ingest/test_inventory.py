import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from microtopics.errors import MissingInput, UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.settings import InputSettings

POSTS = "id,text\n1,rain\n"


def names(*inputs, known=None):
    return [Path(source.name).name for source in list_sources(inputs, InputSettings(), known)]


def test_a_folder_gives_its_posts_and_not_what_lies_beside_them(save, tmp_path):
    for name in (
        "a.csv",
        "deep/b",
        "README.md",
        "_SUCCESS",
        ".a.csv.crc",
        "direct-messages.js",
        "_old/c.csv",
    ):
        save(POSTS, name)
    save("", "empty.csv")
    save("{}", "store/tables/runs/_delta_log/0.json")
    assert names(tmp_path) == ["a.csv", "b"]


def test_globs_and_odd_names_are_both_found(save, tmp_path):
    odd = save(POSTS, "my [old] posts/export [1].csv")
    save(POSTS, "my [old] posts/2024/jan.csv")
    assert names(odd, odd, Path(odd).as_uri()) == ["export [1].csv"]
    assert names(f"{tmp_path}/my [old] posts/*.csv") == ["export [1].csv"]
    assert names(f"{tmp_path.as_uri()}/**/*.cs?") == ["jan.csv", "export [1].csv"]


def test_delta_folders_and_catalog_names_are_tables(save, tmp_path):
    save("{}", "lake/_delta_log/0.json")
    sources = list_sources([str(tmp_path / "lake"), "main.social.posts"], InputSettings())
    assert [(source.kind, source.container, source.version) for source in sources] == [
        ("table", "delta", None),
        ("table", "catalog", None),
    ]


def test_known_files_are_left_out_until_they_change(save, tmp_path):
    path = save(POSTS, "a.csv")
    known = {source.name: source.version for source in list_sources([path], InputSettings())}
    assert names(tmp_path, known=known) == []
    save(POSTS + "2,wind\n", "a.csv")
    assert names(tmp_path, known=known) == ["a.csv"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,text\n", "empty"),
        ("[]", "empty"),
        ("id,words\n1,rain\n", "no text column: it has 'id', 'words'"),
        ('{"id": 1, "words": "rain"}', "no text column"),
        ("id,text,text\n1,a,b\n", "two columns named 'text'"),
        (b"PK\x03\x04....", "zip archive or a workbook"),
        (b"PAR1 cut short", "cannot be read"),
        (b"\x1f\x8b not gzip at all", "cannot be read"),
        (b"\x28\xb5\x2f\xfd\x00", "cut short"),
        ("WARC/1.0\n", "--pages"),
    ],
)
def test_what_holds_no_posts_is_named(save, content, message):
    with pytest.raises(UserError, match=message):
        names(save(content))


@pytest.mark.parametrize(("name", "message"), [("gone.csv", "does not exist"), ("gone/*.csv", "No file matches")])
def test_a_missing_input_is_named(name, message):
    with pytest.raises(MissingInput, match=message):
        names(name)


@pytest.mark.parametrize("bad", [{"timezone": "Mars/Base"}, {"encoding": "base64"}, {"columns": {"txt": "a"}}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        InputSettings(**bad)


def test_listing_needs_no_spark():
    check = "import sys, microtopics.ingest.inventory; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_notes_beside_exports_are_not_taken_for_posts(save, tmp_path):
    notes = save("These are the exports from March.\nAsk before you share them.\n", "notes.txt")
    save(POSTS, "a.csv")
    with pytest.raises(UserError, match=r"notes\.txt has no header and no columns"):
        names(tmp_path)
    assert names(notes) == ["notes.txt"]
