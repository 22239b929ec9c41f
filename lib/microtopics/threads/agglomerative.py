"""Agglomerative clustering of weighted vectors."""

import numpy as np

# The power of Ward's size factor. At 1 clusters come out alike in size, which topics are not; at 0 the
# largest, being the most typical, swallows the rest.
SIZE_POWER = 0.25


def agglomerate(sums: np.ndarray, clusters: int) -> np.ndarray:
    """Merge the columns, each a sum of vectors, two at a time until `clusters` are left. Empty ones get -1."""
    products = (sums.T @ sums).astype(np.float64)
    alive = products.diagonal() > 0
    labels = np.where(alive, np.arange(len(alive)), -1)
    partner, cost = np.zeros(len(alive), np.int64), np.full(len(alive), np.inf)
    stale = alive.copy()
    cost[stale] = -np.inf
    while alive.sum() > clusters:
        first = int(cost.argmin())
        if not stale[first]:
            second = partner[first]
            products[first] += products[second]
            products[:, first] += products[:, second]
            labels[labels == second], alive[second], cost[second] = first, False, np.inf
            # Their old costs are lower bounds, so they are searched anew only when their turn comes.
            stale |= (partner == first) | (partner == second)
        costs = _costs(products, first, alive)
        partner[first], cost[first], stale[first] = costs.argmin(), costs.min(), False
    return np.where(labels >= 0, np.cumsum(alive)[labels] - 1, -1)


def _costs(products: np.ndarray, row: int, alive: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.where(alive, products.diagonal(), 1))
    both = lengths * lengths[row]
    costs = (1 - products[row] / both) * (both / (lengths + lengths[row])) ** SIZE_POWER
    costs[~alive] = costs[row] = np.inf
    return costs
