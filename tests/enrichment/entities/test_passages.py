import pytest
from hypothesis import given
from hypothesis import strategies as st

from microtopics.text.passages import LONGEST_PASSAGE, passages
from microtopics.text.sample import choose_sample


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("RT @desk: Floods in Oslo https://a.example/1", "Floods in Oslo"),
        ("#PrayForOslo #McKinley #USGSAlert #Oslo2024", "Pray For Oslo McKinley USGS Alert Oslo 2024"),
        ("Oslo’s   port 🌊\n&amp;amp; AT&T", "Oslo's port & AT&T"),
        ("Floods in Osl…", "Floods in"),
    ],
)
def test_markup_goes_and_case_stays(text, plain):
    assert passages(text) == [plain]


def test_a_long_text_is_split_between_sentences():
    sentence = "The harbour was closed by Dr. Lind on Monday."
    pieces = passages("Headline\n" + " ".join([sentence] * 40))
    assert pieces[0] == "Headline"
    assert len(pieces) > 2
    assert all(piece.startswith("The harbour") and piece.endswith("Monday.") for piece in pieces[1:])


@given(st.lists(st.sampled_from(["Oslo", "port.", " ", "\n", "港。", "x" * 300, "y " * 200]), max_size=30))
def test_passages_fit_the_window_and_lose_nothing(parts):
    text = "".join(parts)
    pieces = passages(text)
    assert all(0 < len(piece) <= LONGEST_PASSAGE and "\n" not in piece for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_the_sample_covers_different_frequent_names_first():
    pool = [f"news from {place} at {hour}" for place in ("Oslo", "Bergen", "Narvik") for hour in range(9)]
    pool += ["news from Nowhere", "no names at all"]
    assert {passage.split()[2] for passage in choose_sample(pool, 3)} == {"Oslo", "Bergen", "Narvik"}
    assert len(set(choose_sample(pool, len(pool) - 1))) == len(pool) - 1
