"""A log that is read on from where it ended, against the same log read whole."""

import gzip
import json
from dataclasses import replace
from itertools import pairwise

import pytest

from microtopics.ingest.files import logs
from microtopics.ingest.inventory import list_sources
from readings import SETTINGS, Twins

LOGS = {
    "csv": 'Title\r\nid,text\r\n1,rain\r\n2,"wind\rand\n3,""hail"""\r\n\r\n4,a,b\n5,"unclosed\n6,snow\n7,"é"\n8,fog\n',
    "jsonl": '{"id": 1, "text": "rain"}\r\nbroken\r\n\n{"id": 2, "text": "é"}\n{"id": 3}\n{"id": 4, "text": "fog"}\n',
}
# Each is read up to each mark, and then whole.
GROWING = {
    "clean": 'id,text\n1,rain\n2,a,b\n|3,"wind\n|4,and"\n5,a,b\n|6,snow\n',
    "cut": "text,id\nrain,1\nbroken\nwind,2|3\nsn|ow,4|\nfog,5\n",
    "json": '{"id": 1, "text": "rain"}\nbroken\n{"id": 2, "te|xt": "wind"}\nbroken\n{"i|d": 3, "text": "fog"}|\n',
    "no ids": "author,text\nana,rain\nana,wi|nd\nana,snow|\nana,fog\nana,fog\n|ana,rain\n",
}


def listed(save, content):
    return list_sources([save(content)], SETTINGS)[0]


def read(file, tail=None, span=None):
    batches = logs.records_in(file, SETTINGS, span, tail or logs.Tail())
    return [(row["kind"], row["id"], row["text"], row["record"]) for batch in batches for row in batch.to_pylist()]


@pytest.mark.parametrize("form", LOGS)
def test_a_tail_goes_on_where_the_finished_records_end(save, form):
    content, tail, tails = LOGS[form].encode(), None, 0
    for size, later in pairwise([*range(26, len(content), 2), len(content)]):
        early = listed(save, content[:size])
        before, place = read(early), logs.place_of(early, tail, 1)
        file = listed(save, content[:later])
        if tail := logs.tail_of(file, place, SETTINGS):
            whole, rest, tails = read(file), read(file, tail), tails + 1
            assert whole == before[: len(whole) - len(rest)] + rest
    assert tails > 25 and len(rest) == 1


def test_a_long_tail_is_split_and_a_changed_or_packed_log_has_none(save, monkeypatch):
    monkeypatch.setattr(logs, "_SPLIT_BYTES", 0)
    lines = "".join(json.dumps({"id": id, "text": "rain " * 100}) + "\n" for id in range(400))
    place = logs.place_of(listed(save, lines[:150_000]), None, 1)
    file = listed(save, lines)
    tail = logs.tail_of(file, place, SETTINGS)
    assert read(file, tail, (0, 999)) + read(file, tail, (999, logs.as_planned(file, tail).parts)) == read(file, tail)
    assert len(read(replace(file, size=lines.index("\n") + 1))) == 1  # It grew after it was listed.
    assert logs.tail_of(listed(save, lines.replace("rain", "snow", 1)), place, SETTINGS) is None
    assert not logs.is_log(listed(save, gzip.compress(lines.encode())), SETTINGS)


def test_logs_that_grow_give_the_store_of_a_whole_read(spark, save):
    def grown(marks):
        return [save("".join(content.split("|")[:marks]), name) for name, content in GROWING.items()]

    twins = Twins(spark, prefix_ids=True)
    twins.start(*grown(1))
    assert twins.refresh(*grown(2))["duplicates"] == 1  # The log whose last id was cut short is read whole.
    twins.refresh(*grown(3))
    # Only the log without ids is read whole, since it repeats an earlier row. Two last lines are read again.
    assert twins.refresh(*grown(4))["duplicates"] == 5 + 2
    assert sorted(row.record for row in twins.store.rejects.collect()) == [f"line {n}" for n in (2, 3, 3, 4, 6)]
