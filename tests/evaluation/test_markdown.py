import numpy as np
import pandas as pd

from microtopics.evaluation.markdown import as_markdown


def test_spreads_join_their_means_and_notes_follow():
    result = pd.DataFrame(
        {"model": ["a", "b"], "nmi": [0.5, 0.25], "nmi_sd": [0.01, np.nan], "clusters": 9.3, "p": [np.nan, 1e-5]}
    )
    result.attrs["notes"] = ["Seeds: 1, 2."]
    assert as_markdown(result).splitlines() == [
        "| model | NMI           | clusters | p       |",
        "| ----- | ------------- | -------- | ------- |",
        "| a     | 0.500 ± 0.010 | 9        |         |",
        "| b     | 0.250         | 9        | < 0.001 |",
        "",
        "Seeds: 1, 2.",
    ]
