import json
import re
from pathlib import Path

import pytest

from microtopics.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def settings_tables():
    for table, field in Config.model_fields.items():
        if hasattr(field.default, "model_dump"):
            yield f"\n## [{table}]\n\n| key | default | meaning |\n|---|---|---|\n"
            for key, value in field.default.model_dump(mode="json").items():
                meaning = " ".join(type(field.default).model_fields[key].description.split())
                default = "" if value in (None, [], {}) else f"`{json.dumps(value)}`"
                yield f"| `{key}` | {default} | {meaning.replace('|', ' or ')} |\n"


def test_the_settings_page_is_current():
    """To bring it up to date, run this file."""
    assert (ROOT / "docs" / "settings.md").read_text().endswith("".join(settings_tables()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_examples_run(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(ROOT / "README.md", "python"):
        exec(block, {})
    assert (tmp_path / "my-store" / "report.html").exists()


if __name__ == "__main__":
    page = ROOT / "docs" / "settings.md"
    page.write_text(page.read_text().split("\n## [")[0] + "".join(settings_tables()))
