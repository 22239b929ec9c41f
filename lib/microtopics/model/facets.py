"""All facets share one id space. A row's key is its facet's letter, then the term."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Saved models hold these letters. SOCIAL is a post's own words, AUXILIARY its pages' and CHATTER its hashtags' terms.
SOCIAL, AUXILIARY, CHATTER, MEANING, AUTHOR, DAY = "s", "a", "h", "m", "u", "D"
ENTITIES = {"person": "p", "organization": "o", "location": "l"}
NAMED = {"social": SOCIAL, "auxiliary": AUXILIARY, **ENTITIES}
CONTENT = "".join(NAMED.values())
# Time is a histogram at several scales, one facet each, since stories last from a day to months. In days per bin.
TIME_BINS = {DAY: 1, "W": 5, "M": 25, "Y": 125}
TIME = "".join(TIME_BINS)
AXES = TIME + MEANING  # their rows are time bins and dimensions, not terms, so none is ever pruned


def keyed(facet: str, terms: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(facet, terms.cast(pa.string()), "")


def terms_of(keys: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(keys, 1)


def within(keys: pa.Array, facets: str) -> np.ndarray:
    """Which keys belong to one of these facets."""
    return pc.match_substring_regex(keys, f"^[{facets}]").to_numpy(zero_copy_only=False)


def marked(keys: pa.Array, mark: str) -> np.ndarray:
    """Which keys are hashtags, for the mark `#`, or mentions, for `@`."""
    return pc.starts_with(keys, SOCIAL + mark).to_numpy(zero_copy_only=False)


def spans(vocabulary: pa.Array) -> dict[str, slice]:
    """The rows of each facet that a sorted vocabulary has."""
    runs = pc.run_end_encode(pc.utf8_slice_codeunits(vocabulary, 0, 1))
    ends = runs.run_ends.to_pylist()
    return dict(zip(runs.values.to_pylist(), map(slice, [0, *ends], ends), strict=False))


def rows_of(keys: pa.Array, vocabulary: pa.Array) -> np.ndarray:
    """Each key's row, or -1."""
    return pc.index_in(keys, vocabulary).fill_null(-1).to_numpy()


def twins(vocabulary: pa.Array, facet: str = AUXILIARY) -> tuple[np.ndarray, np.ndarray]:
    """The social row, and the row in this facet, of each word that has both."""
    others = np.flatnonzero(within(vocabulary, facet))
    social = rows_of(keyed(SOCIAL, terms_of(vocabulary.take(others))), vocabulary)
    return social[social >= 0], others[social >= 0]


def dimensions(count: int) -> pa.Array:
    """The keys of a vector's entries."""
    return pa.array([f"{MEANING}{dimension:03}" for dimension in range(count)], pa.string())
