from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from microtopics.model import edits
from microtopics.model.documents import pack
from microtopics.model.edited_labels import Editor
from microtopics.model.edited_topics import carried_over, rejoined, split
from microtopics.model.edits import Edit
from microtopics.model.labelled import Labelled
from microtopics.model.labels import Labeller
from model.planted import fit, planted, table, topic_of


@pytest.fixture(scope="module")
def model():
    return fit(planted(range(5)), topics=5)


def with_edits(model, *made):
    more = (Edit(number=len(model.edits) + n, kind=kind, topics=topics) for n, (kind, *topics) in enumerate(made, 2))
    return replace(model, edits=(*model.edits, *more))


def topics(model, subject):
    rows = Labeller.of(model).label(table(planted([subject], seed=9)).drop_columns("hashtag_terms"))
    return set(Editor.of(model).edited(rows)["topic"].to_pylist())


def documents(model, subjects):
    return pack(table(planted(subjects)), model.settings)


def edited(model, **row):
    label = {"topic": 0, "probability": 0.5, "next_topics": [1, 2, 3], "next_probabilities": [0.25, 0.125, 0.0625]}
    rows = pa.Table.from_pylist([label | {"fits": True, "reason": None} | row])
    (found,) = Editor.of(model).edited(rows).to_pylist()
    return found


def test_merged_topics_add_their_probabilities_and_dropped_ones_leave(model):
    found = edited(with_edits(model, ("merge", 2, 0), ("drop", 1)))
    assert [found[key] for key in ("topic", "probability", "next_topics")] == [2, 0.625, [3]]
    found = edited(with_edits(model, ("merge", 2, 0), ("merge", 4, 2), ("drop", 4)))
    assert [found[key] for key in ("topic", "fits", "next_topics", "reason")] == [
        None,
        False,
        [],
        "topic 4 was dropped",
    ]


def test_a_seeds_word_decides_only_a_close_case(model):
    assert edited(model, seeded=[1])["topic"] == 1
    assert edited(model, seeded=[3])["topic"] == 0


def test_a_shown_topic_has_the_counts_of_all_that_it_stands_for(model):
    shown = with_edits(model, ("merge", 2, 0), ("drop", 1)).shown()
    assert shown.topic_ids.tolist() == [2, 3, 4]
    assert np.array_equal(shown.counts[:, 0], model.counts[:, 0] + model.counts[:, 2])
    assert model.sizes.tolist() == [100] * 5 and shown.sizes.tolist() == [200, 100, 100]


def test_a_merged_topic_splits_into_its_subjects_and_comes_back_whole(model):
    merged = with_edits(model, ("merge", *(topic_of(model, subject) for subject in range(3))))
    divided, pieces = split(merged, topic_of(model, 0), documents(model, range(3)), 2, run=3)
    divided = replace(divided, edits=(*merged.edits, Edit(number=3, kind="split", pieces=pieces)))
    found = [topics(divided, subject) for subject in range(3)]
    assert set.union(*found) == {5, 6} and all(len(each) == 1 for each in found)
    assert edits.dependants(divided.edits, merged.edits[0]) == [divided.edits[1]]
    back = replace(rejoined(divided, pieces), edits=())
    assert np.allclose(back.counts[:, back.topic_ids.argsort()], model.counts, atol=1e-3)
    assert back.next_id == divided.next_id


def test_parts_that_have_most_words_in_common_are_told_apart(model):
    rows = [
        row | {"terms": [*row["terms"], *(f"t{1 + n % 2}w{m}" for m in (0, 1))]} for n, row in enumerate(planted([0]))
    ]
    whole = fit([*rows, *planted([3, 4])], topics=3)
    divided, _ = split(whole, topic_of(whole, 0), pack(table(rows), whole.settings), 2, run=2)
    assert divided.sizes[-2:] == pytest.approx([50, 50], abs=3)


def test_a_fresh_model_keeps_edited_topics_that_it_did_not_find(model):
    first, second, third = (topic_of(model, subject) for subject in range(3))
    old = with_edits(model, ("merge", first, second), ("drop", third))
    labelled = Labelled({first: documents(model, [0, 1]), third: documents(model, [2])}, 1)
    new = carried_over(fit(planted(range(5)), topics=2), old, labelled, 4, edits.edited_columns(old.edits))
    assert [topics(new, subject) for subject in range(3)] == [{first}, {first}, {None}]
    assert not (topics(new, 3) | topics(new, 4)) & {first, second, third, None}
    assert topics(replace(new, edits=()), 1) == {second}


def test_training_does_not_widen_a_seed(model):
    seed = topic_of(model, 0)
    old = replace(model, edits=(Edit(number=2, kind="seed", new_topics=(seed,)),))
    strays = pack(table([*planted([0]), *planted([1], each=30)]), model.settings)
    new = carried_over(fit(planted(range(5)), topics=5), old, Labelled({seed: strays}, 1), 3, [seed])
    assert new.sizes[new.topic_ids == seed] == pytest.approx(100, abs=1)
    assert new.topic_count == 5 and topics(new, 0) == {seed} != topics(new, 1)


def test_later_moves_and_names_lose_the_topics_of_an_undone_edit():
    made = [
        Edit(number=2, kind="seed", new_topics=(6,)),
        Edit(number=3, kind="move", topics=(6,), theme=1),
        Edit(number=4, kind="move", topics=(1, 6), theme=2),
        Edit(number=5, kind="name", names={"topic 6": "A"}),
        Edit(number=6, kind="name", names={"topic 6": "B", "theme 6": "C"}),
    ]
    left, _ = edits.without(made, made[0], {})
    assert [edit.description for edit in left] == ["moved topic 1 to theme 2", 'named theme 6 "C"']
    assert edits.edited_columns(left) == [1]


def test_undoing_a_name_respects_later_ones():
    first = Edit(
        number=2,
        kind="name",
        names={"topic 1": "A", "topic 2": "B"},
        former_names={"topic 1": "By SQL", "topic 2": None},
    )
    second = Edit(number=3, kind="name", names={"topic 1": "C"}, former_names={"topic 1": "A"})
    left, names = edits.without([first, second], first, {"topic 1": "C", "topic 2": "B"})
    assert names == {"topic 2": None}
    assert edits.without(left, left[0], {"topic 1": "C", "topic 2": None}) == ((), {"topic 1": "By SQL"})
