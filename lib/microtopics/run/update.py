"""One run on a store. A full build is a refresh in which everything is new."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from microtopics import files
from microtopics.description.report import gather_report
from microtopics.engine.frames import hold_in
from microtopics.model.storage import load_model, save_model
from microtopics.progress import Progress
from microtopics.report.page import render_report
from microtopics.run.inputs import Inputs
from microtopics.run.plan import Plan
from microtopics.run.stages import enrich_and_model, timed
from microtopics.run.upgrade import upgrade
from microtopics.run.warming import warming_up
from microtopics.run.work import Work
from microtopics.store.commit import publish, record
from microtopics.store.draft import Draft
from microtopics.store.lake import Lake
from microtopics.store.lease import Lease
from microtopics.store.runs import FORMAT_VERSION, Run
from microtopics.tables import posts as arrivals
from microtopics.tables.topics import describe

# These count the whole store, so a run that leaves the topics alone hands them on.
_STORE_COUNTS = ("stored_posts", "unassigned", "misfits", "topics")


def carry_out(plan: Plan, lake: Lake, lease: Lease, names: Mapping[int, str | None], progress: Progress) -> Run | None:
    """Gives None, and changes nothing, if it turns out that nothing is new."""
    work = _begin(plan, lake, progress)
    with warming_up(work.spark, lake.scratch):
        if plan.previous and plan.previous.format_version < FORMAT_VERSION:
            with timed(work, "upgrade"):
                upgrade(work, lake, plan.previous)
        if not take_in(work, plan.inputs) and not plan.is_asked_for:
            return None
        enrich_and_model(work)
        with timed(work, "describe"):
            describe(work, _given_names(lake, plan.previous) | dict(names))
    state = (plan.previous.state if plan.previous else {}) | plan.inputs.state
    return _finish(work, lake, lease, plan.command, state)


def _given_names(lake: Lake, previous: Run | None) -> dict[int, str | None]:
    topics = lake.collect("topics", previous).to_pylist() if previous else []
    return {row["topic"]: row["name"] for row in topics if row["name"] != row["automatic_name"]}


def _begin(plan: Plan, lake: Lake, progress: Progress) -> Work:
    spark, previous = lake.tables.spark, plan.previous
    draft = Draft(spark, partial(lake.scan, run=previous) if previous else None)
    work = Work(
        spark,
        plan.config,
        draft,
        partial(hold_in, lake.scratch),
        progress,
        lake.scratch,
        redo=frozenset(plan.redo),
    )
    if previous:
        work.run, work.holds = previous.run + 1, set(previous.state["holds"])
        work.model = load_model(lake.model_file(previous))
        work.thread_topics = plan.thread_topics if plan.command == "threads" else previous.state["thread_topics"]
        work.counts.update({name: previous.counts.get(name, 0) for name in _STORE_COUNTS})
        work.notes = {name: previous.state["notes"].get(name) for name in ("entities", "facets")}
    return work


def take_in(work: Work, inputs: Inputs) -> bool:
    """Read what is new. False if nothing is."""
    with timed(work, "read"):
        records, work.given_pages = inputs.records(work.spark), inputs.pages(work.spark, work.hold)
        if records is not None:
            posts = arrivals.settle_records(work, records)
            if work.counts["posts"]:
                arrivals.admit_posts(work, posts)
    work.notes["missing"] = inputs.missing
    return records is not None or work.given_pages is not None


def _finish(work: Work, lake: Lake, lease: Lease, command: str, state: dict) -> Run:
    """Compute the report, and then publish: the model, the tables, the report, and last the run's row."""
    assert work.model is not None
    run = Run(work.run, command, datetime.now(UTC), work.config.lasting(), {}, dict(work.counts), work.seconds)
    page = None
    if work.draft.changes:
        with timed(work, "report"):
            page = render_report(gather_report(work.draft.read, work.model, run))
    with timed(work, "publish"):
        lease.check()
        state = state | {
            "holds": sorted(work.holds),
            "thread_topics": work.thread_topics,
            "notes": work.notes,
        }
        if "topics" in work.draft.changes:
            state["model"] = f"models/run-{work.run}.zip"
            model = replace(work.model, metadata={**work.model.metadata, "settings": run.settings})
            save_model(model, f"{lake.folder}/{state['model']}")
        lake.write_label()
        versions = publish(lake.tables, work.draft)
        if page:
            files.write_bytes(lake.report_file, page.encode())
    work.seconds["total"] = round(time.perf_counter() - work.started, 2)
    run = replace(run, finished_at=datetime.now(UTC), versions=versions, state=state)
    lease.check()
    record(lake.tables, run)
    return run
