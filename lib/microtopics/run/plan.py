"""What a run will do, worked out before an engine starts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from microtopics.config import Config
from microtopics.enrichment.entities.checks import check_ner
from microtopics.errors import UserError
from microtopics.meaning.download import prepare_encoder
from microtopics.model.edits import EditRequest
from microtopics.model.vocabulary import check_size
from microtopics.run.inputs import Input, Inputs
from microtopics.store.migrations import outdated_stages
from microtopics.store.runs import Run
from microtopics.tables.graph import EVERYTHING, SCHEMAS, scope_of

_BYTES_PER_POST = 70  # of a typical tweet in a Parquet file
_FEW_BYTES = 4_000_000  # some 50,000 posts, whose terms training counts within seconds


class Request(NamedTuple):
    """What the user asks of a run."""

    command: str
    inputs: Sequence[Input] | None = None
    """None reads no posts, and an empty list reads the recorded inputs."""
    stages: Collection[str] = ()
    """To be rebuilt."""
    edit: EditRequest | None = None
    erased_ids: Sequence[str] = ()
    erased_authors: Sequence[str] = ()
    allow_removal: bool = False


class Plan:
    def __init__(
        self, request: Request, asked: Config, previous: Run | None, outside: Mapping[str, int] | None = None
    ) -> None:
        """`asked` has this run's own settings, and `outside` the versions of the tables that others have changed."""
        command, stages = request.command, request.stages
        if command == "run":
            refuse_existing(previous)
        self.request, self.previous, self.outside = request, previous, dict(outside or {})
        # The `topics` and `seed`, if any, that `microtopics threads` was last given. None if it never ran.
        self.thread_request: dict[str, Any] | None = previous.state["thread_topics"] if previous else None
        if command == "threads":  # here the topics and the seed are the threads', not the model's
            self.thread_request = asked.model.model_dump(include={"topics", "seed"}, exclude_unset=True)
            asked = Config.model_validate(asked.model_dump(exclude_unset=True, exclude={"model"}))
        elif "thread-topics" in stages:
            self.thread_request = self.thread_request or {}
        self.config = asked.over(previous.settings if previous else {})
        self.scope, self._changed_settings = EVERYTHING, []
        if previous:
            self._changed_settings = self.config.differences(Config().over(previous.settings))
            fetches = ["pages"] if self.config.fetch.enabled else []
            self.scope = scope_of({*stages, *fetches, *outdated_stages(previous)}, self._changed_settings, self.outside)
        writes = command != "infer"
        self.inputs = Inputs(request.inputs, asked, self.config, previous.state if previous and writes else {})
        self.size = self.inputs.size + (stored_size(previous) if previous and writes else 0)
        if "model" in self.scope.rebuilt:
            if self.size >= _FEW_BYTES:
                check_size(self.config.model.max_terms, self.config.model)
            if self.config.model.encoder not in ("auto", "none"):
                prepare_encoder(self.config.model.encoder)
        self.finds_entities = writes and bool(self.inputs.may_be_new or {"pages", "found"} & self.scope.due)
        if self.finds_entities:
            check_ner(self.config.entities)

    @property
    def has_records(self) -> bool:
        """Whether there may be posts to read, to erase or to move."""
        request = self.request
        return bool(self.inputs.may_be_new or request.erased_ids or request.erased_authors or request.edit)

    @property
    def follows_outside_changes(self) -> bool:
        """Whether others have changed what the model has counted."""
        return bool(self.outside.keys() & {"posts", "pages"})

    @property
    def is_asked_for(self) -> bool:
        """Whether there is work even if no input has changed."""
        lacks_tables = self.previous is not None and SCHEMAS.keys() - self.previous.versions.keys()
        return bool(self.scope.due or self._changed_settings or lacks_tables or self.request.edit)


def stored_size(run: Run) -> int:
    """About how many bytes the stored posts take."""
    return run.counts["stored_posts"] * _BYTES_PER_POST


def refuse_existing(previous: Run | None) -> None:
    if previous:
        raise UserError("There is a store here already. Add to it with microtopics refresh, or give another --out.")
