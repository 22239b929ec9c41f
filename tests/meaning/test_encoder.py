import shutil

import huggingface_hub
import numpy as np
import pyarrow as pa
import pytest

from microtopics.errors import UserError
from microtopics.meaning.download import prepare_encoder
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, choose_encoder
from microtopics.meaning.texts import plain
from microtopics.pretrained import hub

TEXTS = [
    "The river burst its banks overnight",
    "Flooding has cut off three villages",
    "A late penalty decided the derby",
    "",
    "word " * 3000,
]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(prepare_encoder(ENGLISH_ENCODER))


def test_texts_on_one_subject_are_near_without_a_shared_word(encoder):
    river, flood, derby, empty, _ = encoder.encode(TEXTS)
    assert river @ flood > 0.3 > river @ derby
    assert not empty.any()


def test_a_text_has_exactly_the_same_vector_alone_and_in_a_batch(encoder):
    texts = [f"{thing} costs {price} dollars" for thing in ("bread", "a bus", "rent") for price in range(40)]
    np.testing.assert_array_equal(encoder.encode(texts)[::9], [encoder.encode([text])[0] for text in texts[::9]])


def test_a_folder_with_an_onnx_file_agrees_with_our_export(encoder):
    theirs = Encoder(prepare_encoder(str(hub.download("Xenova/all-MiniLM-L6-v2", ["onnx/model_quantized.onnx"]))))
    assert (theirs.encode(TEXTS[:3]) * encoder.encode(TEXTS[:3])).sum(axis=1).min() > 0.97


def test_a_copied_folder_is_the_same_encoder(tmp_path, monkeypatch):
    known = prepare_encoder(ENGLISH_ENCODER)
    folder = shutil.copytree(hub.download(ENGLISH_ENCODER, ["model.safetensors"]), tmp_path / "copy")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert prepare_encoder(str(folder)).name == known.name
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(UserError, match="cannot be run"):
        prepare_encoder(str(folder))
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UserError, match=r"needs tokenizer\.json"):
        prepare_encoder(str(folder))


@pytest.mark.parametrize("name", [ENGLISH_ENCODER, "no such folder"])
def test_an_encoder_that_cannot_be_had_stops_with_both_remedies(name, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(UserError, match=r"--encoder FOLDER.*--encoder none"):
        prepare_encoder(name)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("RT @mara: #Flood warning https://t.co/x for the_valley", "Flood warning for the valley"),
        ("@mara@example.social write to help@example.org", "write to help@example.org"),
        ("#暴雨#路上小心//@小王: 转发", "暴雨 路上小心 转发"),
        ("@mara https://t.co/x 123 🙂", ""),
        (None, ""),
    ],
)
def test_an_encoder_reads_no_links_names_or_marks(written, read):
    assert plain(pa.array([written], pa.string())).to_pylist() == [read]


@pytest.mark.parametrize(
    "foreign", ["El río se desbordó durante la noche", "川が夜のうちに氾濫した", "Река вышла из берегов"]
)
def test_the_multilingual_encoder_is_for_more_than_a_few_foreign_posts(foreign):
    english = [TEXTS[0], "Los Angeles mayor visits Del Mar with the team", "oscar nomination film"]
    assert choose_encoder(english * 10 + [foreign]) == ENGLISH_ENCODER
    assert choose_encoder([*english, foreign]) == MULTILINGUAL_ENCODER
