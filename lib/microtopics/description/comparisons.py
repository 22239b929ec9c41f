"""How the largest groups of each column divide their posts, by the rules of a breakdown."""

from itertools import combinations

import numpy as np
import pandas as pd

from microtopics.answers.shares import Sums, compare
from microtopics.description.examples import Read
from microtopics.description.groups import BY_AUTHOR, MINOR_AUTHORS
from microtopics.report.data import Grouping, Shares, Theme, Topic

_COLUMNS, _GROUPS = 10, 20
_FEWEST_POSTS = 10  # in a group; this also keeps out columns such as ids, whose values are all different


def gather_groupings(read: Read, topics: list[Topic], themes: list[Theme]) -> list[Grouping]:
    """The kept columns whose largest groups hold the most posts, and then the authors."""
    cells = read("topic_groups").toArrow().to_pandas()
    cells["row"] = pd.Index([topic.topic for topic in topics]).get_indexer(cells["topic"])
    in_theme = np.equal.outer([topic.theme for topic in topics], [theme.theme for theme in themes]).astype(float)
    groupings = []
    for name, column in cells.groupby("name"):
        sizes = column.groupby("value")["posts"].sum().sort_values(ascending=False, kind="stable")
        groups = sizes.index[sizes >= _FEWEST_POSTS][:_GROUPS]
        if len(groups) > 1:
            shares = (_shares(sums) for sums in _sums(column, groups, in_theme))
            groupings.append(Grouping(name, groups.tolist(), *shares))
    groupings.sort(key=lambda found: -found.topics.posts.sum())
    kept = [found for found in groupings if found.name != BY_AUTHOR]
    return kept[:_COLUMNS] + [found for found in groupings if found.name == BY_AUTHOR]


def _sums(column: pd.DataFrame, groups: pd.Index, in_theme: np.ndarray) -> list[Sums]:
    """Groups x topics, and groups x themes.

    Of the minor authors only the sum is known. They are taken to be as busy as the least of the others, and to write of
    one topic each, which can only widen an interval.
    """
    by_member = column.groupby(["value", "author"], dropna=False)
    members = by_member["posts"].sum().reset_index()
    posts = np.zeros((len(members), len(in_theme)))
    posts[by_member.ngroup(), column["row"]] = column["posts"]
    is_minor, is_alone = members["author"] == MINOR_AUTHORS, members["author"].isna()
    is_named = (~is_minor & ~is_alone).to_numpy()
    n = np.select([is_alone, is_minor], [1, min(members["posts"][is_named], default=1)], members["posts"])[:, None]
    is_member = np.eye(len(groups) + 1)[:-1, groups.get_indexer(members["value"])]  # -1 is in no group
    return [
        Sums(*(is_member @ part for part in (y, y, y * np.where(is_named[:, None], y, n), y * n, y * n * n)))
        for y in (posts, posts @ in_theme)
    ]


def _shares(sums: Sums) -> Shares:
    """All pairs are judged together, since a reader may look at them all."""
    pairs = list(combinations(range(len(sums.posts)), 2))
    each = compare(Sums(*(values[:, None] for values in sums)))
    is_clear = compare(Sums(*(values[np.transpose(pairs)] for values in sums))).is_clear[0]
    clear = {pair: np.flatnonzero(row).tolist() for pair, row in zip(pairs, is_clear, strict=True)}
    return Shares(sums.posts.astype(int), each.low[:, 0], each.high[:, 0], clear)
