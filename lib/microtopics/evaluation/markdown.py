"""A study's result as a table to read or paste."""

import pandas as pd

_HEADINGS = {"nmi": "NMI", "f": "F", "npmi": "NPMI"}
_WHOLE = ("perplexity", "clusters")


def as_markdown(result: pd.DataFrame) -> str:
    """A column NAME_sd joins NAME as `mean ± sd`. The result's notes follow the table."""
    names = [name for name in result.columns if not name.endswith("_sd")]
    columns = [[_HEADINGS.get(name, name), *(_cell(name, row) for row in result.to_dict("records"))] for name in names]
    widths = [max(3, *map(len, column)) for column in columns]
    heading, *rows = zip(*columns, strict=True)
    lines = [
        "| " + " | ".join(map(str.ljust, cells, widths)) + " |"
        for cells in (heading, ["-" * width for width in widths], *rows)
    ]
    notes = result.attrs.get("notes")
    return "\n".join([*lines, *(["", *notes] if notes else [])])


def _cell(name: str, row: dict) -> str:
    value, spread = row[name], row.get(f"{name}_sd")
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if name == "p" and value < 0.001:
        return "< 0.001"
    digits = 0 if name in _WHOLE else 3
    return f"{value:.{digits}f}" + ("" if pd.isna(spread) else f" ± {spread:.{digits}f}")
