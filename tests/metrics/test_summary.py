import numpy as np
import pandas as pd
import pytest
from scipy import stats

from microtopics.metrics.summary import summarise


def trials(scores, **more):
    """From each model's scores, seeds x batches."""
    return pd.DataFrame(
        {"model": model, **more, "seed": seed, "batch": batch, "nmi": value}
        for model, table in scores.items()
        for (seed, batch), value in np.ndenumerate(table)
    )


def test_one_batch_is_paired_by_seed():
    found = summarise(trials({"z": [[0.5], [0.6], [0.7]], "a": [[0.4], [0.4], [0.6]]}), ["model"], [], ["nmi"])
    assert list(found["model"]) == ["z", "a"]
    assert found.loc[0, ["nmi", "nmi_sd"]].tolist() == pytest.approx([0.6, 0.1])
    assert np.isnan(found["p"][0])
    assert found["p"][1] == pytest.approx(stats.ttest_rel([0.5, 0.6, 0.7], [0.4, 0.4, 0.6]).pvalue)


def test_several_batches_are_the_pairs_and_the_spread_is_still_over_seeds():
    first, second = np.random.default_rng(0).random((2, 3, 5))
    found = summarise(trials({"a": first, "b": second}), ["model"], [], ["nmi"])
    assert found["nmi_sd"][1] == pytest.approx(second.mean(axis=1).std(ddof=1))
    assert found["p"][1] == pytest.approx(stats.ttest_rel(first.mean(axis=0), second.mean(axis=0)).pvalue)


def test_each_group_has_its_own_reference():
    both = pd.concat(trials({"a": [[k], [0.2]], "b": [[0.1], [0.3]]}, topics=k) for k in (1, 2))
    assert summarise(both, ["model"], ["topics"], ["nmi"])["p"].isna().tolist() == [True, False, True, False]


def test_one_seed_has_no_spread_and_no_test():
    found = summarise(trials({"a": [[0.5]], "b": [[0.4]]}), ["model"], [], ["nmi"])
    assert found[["nmi_sd", "p"]].isna().all(axis=None)
