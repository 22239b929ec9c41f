"""Means, spreads and paired tests over repeated trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats


def summarise(
    trials: pd.DataFrame, compared: Sequence[str], within: Sequence[str], spread: Sequence[str]
) -> pd.DataFrame:
    """One row per variant, from one row per variant, `seed` and `batch`. Other columns are measures.

    A variant is named by `compared` and `within`. Measures are averaged over batches and then seeds; those
    in `spread` get their standard deviation over seeds, as NAME_sd. `p` tests the first of them against the
    first variant that agrees on `within`, paired by batch, or by seed if there is only one batch.
    """
    keys, rows = [*compared, *within], []
    pairing = "batch" if trials["batch"].nunique() > 1 else "seed"
    references: dict[tuple[object, ...], pd.Series] = {}
    for names, variant in trials.groupby(keys, sort=False, dropna=False):
        row = dict(zip(keys, names, strict=True))
        for measure, values in variant.drop(columns=[*keys, "batch"]).groupby("seed").mean().items():
            row[measure] = values.mean()
            if measure in spread:
                row[f"{measure}_sd"] = values.std()
        scores = variant.groupby(pairing)[spread[0]].mean()
        rows.append({**row, "p": paired_p(scores, references.setdefault(names[len(compared) :], scores))})
    return pd.DataFrame(rows)


def paired_p(first: pd.Series, second: pd.Series) -> float:
    """The two-sided p of a paired t-test; NaN for one pair, or when the differences do not vary."""
    if len(first) < 2 or np.ptp(first - second) < 1e-12:
        return np.nan
    return float(stats.ttest_rel(first, second).pvalue)
