"""What the commands say."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from microtopics.api.store import Store
    from microtopics.store.runs import Run


def summarise(store: "Store", finished: "Run | None", as_json: bool = False) -> None:
    from microtopics.run.summary import summary_record

    record = summary_record(store.lake, finished)
    if as_json:
        print(json.dumps(record, default=str))
    else:
        say([*record["summary"], *[f"Report: {record['report']}"] * record["changed"]])


def say(lines: Iterable[str]) -> None:
    print(printable("\n".join(lines)))


def printable(message: str) -> str:
    """A message may quote a stranger's text, which must not steer the terminal."""
    from microtopics.report.inert import one_line

    return "\n".join(" " * (len(line) - len(line.lstrip(" "))) + one_line(line) for line in message.split("\n"))
