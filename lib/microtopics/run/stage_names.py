"""The stages that can be run alone. Apart from the stages' code, so that `--help` need not load Spark."""

from microtopics.errors import UserError

STAGES = (
    "pages",
    "url-tfidf",
    "entities",
    "url-variance",
    "hashtag-recency",
    "hashtag-tts",
    "clean-threads",
    "label",
)


def check_stage(name: str) -> None:
    if name not in STAGES:
        raise UserError(f"There is no stage {name!r}. The stages are: {', '.join(STAGES)}.")
