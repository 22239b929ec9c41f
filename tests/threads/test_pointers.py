import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from microtopics.threads.pointers import jump_pointers


def walk(parents, node):
    way = []
    while node not in way and parents[node] is not None:
        way.append(node)
        node = parents[node]
    return min(way[way.index(node) :]) if node in way else node


@given(st.lists(st.none() | st.integers(0, 1000), min_size=1, max_size=60), st.sets(st.integers(0, 59)))
def test_jumping_agrees_with_walking_even_after_a_part_has_jumped_alone(draws, part):
    parents = [None if draw is None else draw % len(draws) for draw in draws]
    nodes = pa.Table.from_pylist(
        [
            {"id": node, "target": node if parent is None else parent, "lowest": node, "done": parent is None}
            for node, parent in enumerate(parents)
        ]
    )
    first = pa.array([node in part for node in range(len(parents))])
    rest = nodes.filter(pa.compute.invert(first))
    jumped = jump_pointers(pa.concat_tables([jump_pointers(nodes.filter(first)), rest])).sort_by("id")
    assert jumped["target"].to_pylist() == [walk(parents, node) for node in range(len(parents))]
    assert all(jumped["done"].to_pylist())
