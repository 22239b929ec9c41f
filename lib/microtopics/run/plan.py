"""What a run will do, worked out without a JVM."""

from collections.abc import Sequence

from microtopics.config import Config
from microtopics.enrichment.entities.checks import check_ner
from microtopics.errors import UserError
from microtopics.meaning.download import prepare_encoder
from microtopics.model.vocabulary import check_size
from microtopics.run.inputs import Input, Inputs
from microtopics.store.runs import Run

_STALE_AFTER = {
    "enrichment.page_terms": "url-tfidf",
    "enrichment.": "hashtag-tts",
    "entities.": "entities",
    "threads.clean": "clean-threads",
    "threads.reply_bonus": "clean-threads",
    "threads.author_bonus": "clean-threads",
}
# The encoder may have moved; the run checks that its weights are the same.
_FOLLOWED_BY_THE_MODEL = ("model.decay", "model.encoder", "model.embedded_posts")
_BYTES_PER_POST, _BRIEF_BYTES = 70, 4_000_000


class Plan:
    def __init__(
        self,
        command: str,
        inputs: Sequence[Input] | None,
        redo: set[str],
        asked: Config,
        previous: Run | None,
    ) -> None:
        if command == "run":
            refuse_existing(previous)
        self.command, self.previous, self.redo = command, previous, set(redo)
        self.thread_topics = {}
        if command == "threads":  # here the topics and the seed are the threads', not the model's
            self.thread_topics = asked.model.model_dump(include={"topics", "seed"}, exclude_unset=True)
            asked = Config.model_validate(asked.model_dump(exclude_unset=True, exclude={"model"}))
        self.config = asked.over(previous.settings if previous else {})
        self._settings_changed = False
        if previous:
            stored = Config().over(previous.settings)
            self.redo |= stale_stages(stored, self.config, trains="train" in redo)
            if "train" in redo:  # cleaning reads the new model's meaning
                self.redo.add("clean-threads")
            self._settings_changed = bool(self.config.differences(stored))
        writes = command != "infer"
        self.inputs = Inputs(inputs, asked, self.config, previous.state if previous and writes else {})
        # Few posts have few terms, and training counts those within seconds.
        if (previous is None or "train" in redo) and not self.is_brief:
            check_size(self.config.model.max_terms, self.config.model)

        if (previous is None or "train" in redo) and self.config.model.encoder not in ("auto", "none"):
            prepare_encoder(self.config.model.encoder)
        self.finds_entities = writes and (
            self.inputs.may_be_new or self.config.fetch.enabled or "entities" in self.redo
        )
        if self.finds_entities:
            check_ner(self.config.entities)

    @property
    def is_asked_for(self) -> bool:
        """Whether there is work even if no input has changed."""
        return bool(self.redo or self._settings_changed or self.config.fetch.enabled)

    @property
    def is_brief(self) -> bool:
        return is_brief(None if self.command == "infer" else self.previous, self.inputs.size)


def is_brief(stored: Run | None, new_bytes: int = 0) -> bool:
    """Whether the work is so small that compiling and optimising would cost Spark more than they win."""
    return new_bytes + (stored.counts["stored_posts"] * _BYTES_PER_POST if stored else 0) < _BRIEF_BYTES


def refuse_existing(previous: Run | None) -> None:
    if previous:
        raise UserError("There is a store here already. Add to it with microtopics refresh, or give another --out.")


def stale_stages(before: Config, after: Config, trains: bool) -> set[str]:
    """The stages that new settings make stale. A change that the store cannot follow is refused."""
    stale = set()
    for key in after.differences(before):
        if key.startswith("text.") or key == "input.timezone":
            raise UserError(
                f"The stored posts were read with another {key}. Leave it as it was, or build a new store with "
                "microtopics run."
            )
        if key.startswith("model.") and key not in _FOLLOWED_BY_THE_MODEL and not trains:
            raise UserError(
                f"The stored model was fitted with another {key}. Leave it as it was, or fit a new model with "
                "microtopics train."
            )
        stale.update([stage for prefix, stage in _STALE_AFTER.items() if key.startswith(prefix)][:1])
    return stale
