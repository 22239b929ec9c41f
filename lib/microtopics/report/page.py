"""The report as one HTML file that needs no network."""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from microtopics.report import formats
from microtopics.report.content import page_content
from microtopics.report.data import ReportData
from microtopics.report.inert import one_line
from microtopics.report.threads import shown_at_first
from microtopics.report.volume import as_date

_STYLES = ("base", "frame", "charts", "overview", "cards", "pages")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+)\.js";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def render_report(data: ReportData) -> str:
    script = _bundle("main", set())
    return (
        _environment()
        .get_template("report.html")
        .render(
            data=data,
            policy=_policy(script),
            style=Markup("".join(_source(f"styles/{name}.css") for name in _STYLES)),
            script=Markup(script),
            content=_embedded(page_content(data)),
        )
    )


def notebook_frame(page: str, height: int = 900) -> str:
    """HTML for a notebook's cell, which keeps the report apart from the notebook's styles and scripts."""
    return (
        f'<iframe title="microtopics report" style="width:100%;height:{height:d}px;border:0" '
        f'sandbox="allow-scripts allow-popups allow-popups-to-escape-sandbox" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("microtopics.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        counted=formats.counted,
        percent=formats.percent,
        day=formats.day_text,
        text=formats.post_text,
        as_date=as_date,
        one_line=one_line,
        shown_at_first=shown_at_first,
    )
    return environment


def _source(path: str) -> str:
    return files("microtopics.report").joinpath(path).read_text("utf-8")


def _bundle(module: str, included: set[str]) -> str:
    """The module after those that it imports. A page without requests cannot import, so all share one scope."""
    if module in included:
        return ""
    included.add(module)
    source = _source(f"scripts/{module}.js")
    return "".join(_bundle(other, included) for other in _IMPORT.findall(source)) + _EXPORT.sub(
        "", _IMPORT.sub("", source)
    )


def _policy(script: str) -> str:
    """No request of any kind, and no script but this one."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def _embedded(content: dict[str, Any]) -> Markup:
    """JSON that cannot end its script element, or open a comment in it."""
    return Markup(json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))
