import re
import runpy
from pathlib import Path
from types import SimpleNamespace

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "6_briefing.py"


def test_the_notebook_finds_what_was_planted(spark, tmp_path):
    shown, widgets = [], SimpleNamespace(text=lambda *_: None, get=lambda _: str(tmp_path / "store"))
    given = {"spark": spark, "dbutils": SimpleNamespace(widgets=widgets), "displayHTML": shown.append}
    runpy.run_path(str(NOTEBOOK), given | {"display": lambda frame: shown.append(frame.collect())})
    assert all(shown)
    *_, economy, briefing = shown
    findings = dict(re.findall(r"<h2>(.*?) \(\d+%\)</h2><p>(\w+)", briefing))
    assert findings.pop("housing") in ("Hill", "The")
    assert findings == {
        "health care": "Lake",
        "climate change": "Lake",
        "southern border": "Hill",
        "small businesses": "Hill",
        "military veterans": "The",
    }
    assert [row.group for row in sorted(economy, key=lambda row: row.share)] == ["Lake", "Lake", "Hill", "Hill"]
