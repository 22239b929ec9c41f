"""Agglomerative clustering of weighted vectors."""

import numpy as np

SIZE_POWER = 0.25  # of Ward's size factor; at 1 clusters get equal sizes, unlike topics, and at 0 one absorbs the rest


def agglomerate(sums: np.ndarray, clusters: int) -> np.ndarray:
    """Merges the columns of `sums` in pairs until `clusters` are left. Returns their labels, and -1 for empty ones."""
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
            # Their old costs are lower bounds, so they are recomputed only when they come first.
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
