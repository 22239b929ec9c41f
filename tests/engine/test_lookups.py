import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

from microtopics.engine import lookups
from microtopics.schemas import from_arrow

KINDS = {
    "text": lambda number: ["", "é", "'; --", "😀", "\uffee"][number % 5] + str(number),
    "hash": lambda number: (number - 100) * 2**56,
    "day": lambda number: date(2025, 1, 1) + timedelta(number),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 1, 40, 60])
def test_a_lookup_is_a_semi_join(spark, monkeypatch, kind, count):
    monkeypatch.setattr(lookups, "_FEW_KEYS", 50)
    values = [KINDS[kind](number) for number in range(200)]
    table = pa.table({"place": range(151), "key": [*values[:150], None]})
    wanted = random.Random(count).sample(values, count)
    keys = from_arrow(spark, pa.table({"other": pa.array([*wanted, None], table["key"].type)}))
    found = lookups.having(from_arrow(spark, table), "key", keys).toArrow().sort_by("place")
    assert found.to_pydict() == table.filter([key in wanted for key in table["key"].to_pylist()]).to_pydict()


def test_the_ranges_leave_out_what_lies_between_an_old_id_and_the_new_ones():
    ranges = lookups._ranges(["1200", *(f"17{number:02}" for number in range(50))])
    assert not any(low <= "1500" <= high for low, high in ranges)
