"""A store, as the commands and the Python API use it.

The stages are imported late: they load while Spark starts, and not at all for a mistake or an idle refresh.
"""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics import files
from microtopics.config import ConfigSource, load_config
from microtopics.enrichment.entities.checks import check_ner_session
from microtopics.errors import UserError
from microtopics.progress import Progress, silent
from microtopics.run.inputs import Input
from microtopics.run.plan import Plan, is_brief
from microtopics.run.stage_names import check_stage
from microtopics.run.warming import spark_and_stages
from microtopics.store.lake import Lake
from microtopics.store.maintenance import prune, writing
from microtopics.store.runs import Run

if TYPE_CHECKING:
    from microtopics.api.estimator import MfTMModel
    from microtopics.report.data import ReportData
    from microtopics.run.infer import Inferred


class Store:
    """Delta tables, a model and a report, in a folder, at a URI, or in `catalog.schema`.

    With `spark=None` a session is found or started when one is needed. `config` is a TOML file or a Config,
    and `options` are the command's (`topics=50`, `pages="pages.parquet"`) or tables of settings
    (`model={"decay": 0.1}`). An existing store keeps its settings, except those given here.
    """

    def __init__(
        self,
        spark: SparkSession | None,
        location: files.Location,
        config: ConfigSource = None,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        self._asked = load_config(config, options)
        self._spark, self._progress, self._brief = spark, progress, False
        self._starting = threading.Lock()  # the first use may come from several jobs at once
        self.lake = Lake(location, self._start, self._asked.store.files)

    @property
    def spark(self) -> SparkSession:
        return self._start()

    def run(self, *inputs: Input) -> Run:
        """Build a new store."""
        if not inputs:
            raise UserError("There is no input. Give files, folders, globs or tables of posts.")
        return self._update("run", inputs) or self.last_run()

    def refresh(self, *inputs: Input, relabel: bool = False) -> Run | None:
        """Add what is new in `inputs`, or in the recorded ones. Gives None if nothing is.

        With inputs it also builds a store that is not there yet. `relabel` gives old posts new labels too.
        """
        return self._update("refresh", inputs, {"label"} if relabel else set())

    def stage(self, name: str) -> Run:
        """Recompute one stage for all stored posts."""
        check_stage(name)
        return self._redo(f"stage {name}", name)

    def train(self) -> Run:
        """Fit a fresh model on the stored posts. Topics keep their ids and names where they correspond."""
        return self._redo("train", "train")

    def threads(self) -> Run:
        """Find the threads' topics (TAT), as many as the model has unless `topics` was given."""
        return self._redo("threads", "thread-topics")

    def name_topics(self, names: Mapping[int, str | None]) -> Run:
        """Name topics for good. None gives a topic its automatic name back."""
        known = set(self.lake.collect("topics", self.last_run())["topic"].to_pylist())
        for topic in names.keys() - known:
            raise UserError(f"There is no topic {topic}. microtopics topics lists them.")
        return self._redo("name", "describe", names)

    def infer(self, *inputs: Input, vectors: bool = False) -> DataFrame:
        """Label other posts with the stored model. `vectors` adds each post's whole topic vector."""
        return self.inferred(*inputs, vectors=vectors).labels

    def inferred(self, *inputs: Input, vectors: bool = False) -> "Inferred":
        """`infer`, with the counts of what was read."""
        planned = Plan("infer", inputs, set(), self._asked, self.last_run())
        self._brief = planned.is_brief
        self._start()
        from microtopics.run.infer import infer

        return infer(planned, self.lake, vectors, self._progress)

    def prune(self) -> None:
        """Compact the tables, and remove old versions and old models, with deleted posts' text, for good."""
        self._brief = is_brief(self.last_run())
        with writing(self.lake) as (_, previous):
            assert previous is not None
            prune(self.lake, previous, self._progress)

    def report(self) -> str:
        """Write the report again, and give its path."""
        data = self.report_data()
        from microtopics.report.page import render_report

        files.write_bytes(self.lake.report_file, render_report(data).encode())
        return self.lake.report_file

    def report_data(self) -> "ReportData":
        """The report's aggregates, from which the functions of `microtopics.report.charts` draw."""
        run = self.last_run()
        self._brief = is_brief(run)
        self._start()
        from microtopics.description.report import gather_report
        from microtopics.model.storage import load_model

        return gather_report(partial(self.lake.scan, run=run), load_model(self.lake.model_file(run)), run)

    def report_html(self) -> str:
        """The report as the last run wrote it, for `displayHTML` or `IPython.display.HTML`."""
        from microtopics.report.page import notebook_frame

        self.last_run()
        return notebook_frame(files.read_bytes(self.lake.report_file).decode())

    def last_run(self) -> Run:
        return self.lake.finished_run()

    def table(self, name: str) -> DataFrame:
        """A table as the last finished run left it, even while another run is publishing."""
        return self.lake.read(name, self.last_run())

    def topics(self) -> DataFrame:
        return self.table("topics").orderBy(F.desc("distinct_posts"), "topic")

    def model(self) -> "MfTMModel":
        from microtopics.api.estimator import MfTMModel

        return MfTMModel.load(self.lake.model_file(self.last_run()), self.spark)

    def _start(self) -> SparkSession:
        with self._starting:
            if self._spark is None:
                self._progress("Starting Spark", 0.0)
                options = {f"spark.{key.removeprefix('spark.')}": value for key, value in self._asked.spark.items()}
                self._spark = spark_and_stages(self.lake.tables.session_options() | options, self._brief)
            return self._spark

    def _redo(self, command: str, stage: str, names: Mapping[int, str | None] | None = None) -> Run:
        self.last_run()
        return self._update(command, None, {stage}, names) or self.last_run()

    def _update(
        self,
        command: str,
        inputs: Sequence[Input] | None,
        redo: set[str] | None = None,
        names: Mapping[int, str | None] | None = None,
    ) -> Run | None:
        def plan(last: Run | None) -> Plan:
            outdated = last.outdated_stages if last else set()
            return Plan(command, inputs, outdated.union(redo or ()), self._asked, last)

        # Planned before anything is written, so that a mistake leaves no trace, and again if a run came between.
        seen = self.lake.last_run() if inputs else self.last_run()
        planned = plan(seen)
        self._brief = planned.is_brief
        with writing(self.lake) as (lease, previous):
            if (previous and previous.run) != (seen and seen.run):
                planned = plan(previous)
            if not (planned.inputs.may_be_new or planned.is_asked_for):
                return None
            if planned.finds_entities:
                check_ner_session(self.spark, planned.config.entities)
            self._start()
            from microtopics.run.update import carry_out

            return carry_out(planned, self.lake, lease, names or {}, self._progress)
