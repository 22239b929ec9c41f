import pandas as pd
import pytest

from microtopics.errors import UserError
from microtopics.evaluation import labels


def read(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    return labels.read_labels(tmp_path / "labels.csv")


def test_ids_and_labels_stay_text(tmp_path):
    found = read(tmp_path, b"\xef\xbb\xbfid, label,note\n007,NA,x\n1240378336356044806, null,\n007,NA,y\n")
    assert found.to_numpy().tolist() == [["007", "NA", "all"], ["1240378336356044806", "null", "all"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not readable as CSV"),
        (b"id,label\n1,caf\xe9\n", "UTF-8"),
        (b"id,label\n1,a,b\n2,c,d\n", "line 2"),
        (b"id;label\n1;a\n", "has the columns id;label"),
        (b"id,label,label\n1,a,b\n", "need the columns id and label"),
        (b"id,label\n", "fewer than two"),
        (b"id,label\n1,a\n2,a\n", "fewer than two"),
        (b"id,label\n1,a\n2\n", "no label in data row 2"),
        (b"id,label\n1,a\n1,b\n", "different rows for the id '1'"),
        (b"id,label,batch\n1,a,x\n2,b,x\n3,a,\n", "no batch in data row 3"),
        (b"id,label,batch\n1,a,x\n2,b,x\n3,a,y\n", "in the batch 'y'"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        labels.read_labels(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="not readable"):
        labels.read_labels(tmp_path)


def test_too_many_labels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "MOST_LABELS", 2)
    assert len(read(tmp_path, b"id,label\n1,a\n2,b\n")) == 2
    with pytest.raises(UserError, match="more than 2 rows"):
        read(tmp_path, b"id,label\n1,a\n2,b\n3,c\n")


def test_ids_that_a_float_has_rounded_are_refused():
    with pytest.raises(UserError, match="floating-point"):
        labels.checked_labels(pd.DataFrame({"id": [1.24e18, 1.25e18], "label": ["a", "b"]}))
