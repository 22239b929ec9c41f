"""Settings of `microtopics evaluate`."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from microtopics.errors import UserError
from microtopics.settings import Settings

Study = Literal["models", "clusterers", "sweep", "ablations", "perplexity", "threads", "pollution"]
Model = Literal["mftm", "paper", "lda", "twitter_lda", "tot", "dual_lda", "tfidf", "mllib", "gibbs"]
Clusterer = Literal["direct", "kmeans", "dbscan", "single_pass"]
Distance = Literal["cosine", "kl"]

_Choice = TypeVar("_Choice")
# A list, one value, or values with commas between them. A value given twice counts once.
Several = Annotated[
    tuple[_Choice, ...],
    BeforeValidator(lambda given: str(given).replace(",", " ").split() if isinstance(given, str | int) else given),
    AfterValidator(lambda given: tuple(dict.fromkeys(given))),
]


class EvaluationSettings(Settings):
    study: Study = "models"
    """What to compare."""
    seeds: Several[Annotated[int, Field(ge=0, lt=2**32)]] = Field((1, 2, 3), min_length=1, max_length=100)
    """Everything is run once with each seed."""
    models: Several[Model] = ()
    """The models to compare, each tested against the first. Empty: those that suit the study."""
    clusterers: Several[Clusterer] = Field(("direct", "kmeans", "dbscan", "single_pass"), min_length=1)
    """The clusterers of the study `clusterers`."""
    distances: Several[Distance] = Field(("cosine", "kl"), min_length=1)
    """Their distances. `kl` is the symmetrised Kullback-Leibler divergence, which TF-IDF does not take."""
    radius: float | None = Field(None, gt=0)
    """The distance within which DBSCAN and the single pass join posts. Unset: the paper's values."""
    topic_counts: Several[Annotated[int, Field(ge=1, le=2000)]] = ()
    """The numbers of topics of the study `sweep`. Empty: a half, 1, 2 and 4 times `--topics`."""
    term_counts: Several[Annotated[int, Field(ge=1, le=1000)]] = (10, 50)
    """How many page terms and hashtag terms the study `ablations` tries, besides none and the configured."""
    gibbs_sweeps: int = Field(300, ge=2, le=100_000)
    """Sweeps of the Gibbs sampler. The last tenth are averaged."""

    def check_study(self, has_labels: bool) -> None:
        """Not a validator, since the study and its models may be set one after the other."""
        if not has_labels and self.study in ("threads", "pollution"):
            raise UserError(f"The study {self.study} needs labelled threads. Give --labels.")
        if "gibbs" in self.models and self.study != "perplexity":
            raise UserError("The model gibbs is the reference for perplexity only. Give --study perplexity.")
        if "tfidf" in self.models and self.study in ("sweep", "perplexity"):
            raise UserError(f"The model tfidf has no topics. Leave it out of the study {self.study}.")
        only_tfidf = self.study == "clusterers" and self.models == ("tfidf",)
        if only_tfidf and (self.clusterers == ("direct",) or "cosine" not in self.distances):
            raise UserError("The model tfidf needs the cosine distance, and a clusterer other than direct.")
