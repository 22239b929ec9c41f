"""Settings of named entities: the table [entities]."""

from pydantic import Field

from microtopics.settings import Settings

_USUAL_TYPES = {
    "PER": "person",
    "PERSON": "person",
    "ORG": "organization",
    "ORGANIZATION": "organization",
    "LOC": "location",
    "LOCATION": "location",
    "GPE": "location",
}


class EntitySettings(Settings):
    model: str | None = Field(None, min_length=1)
    """A Hugging Face model, a Spark NLP pipeline's name, a folder, or "default" (--ner)."""
    types: dict[str, str] = Field(default_factory=dict)
    """Types for the model's labels, beside the usual three: {MISC = "other"}. An empty type drops a label."""
    budget: int = Field(10_000, ge=1, le=200_000)
    """Most passages that the model tags in one run. A passage is a post, or 500 characters of a page."""
    tag_everything: bool = False
    """Tag every passage with the model, however many there are."""
    confidence: float = Field(0.9, ge=0, le=1)
    """A name that the model gives a lower probability is dropped."""
    consistency: float = Field(0.4, gt=0, le=1)
    """A name is looked for in other texts if the model tagged at least this share of its uses."""
    names: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Your own names, by type: {location = ["Tacloban"]}. They need no model, and overrule it."""
    probe: str = "Maria Schmidt flew from Paris to London."
    """A sentence in which a working model finds a name."""

    @property
    def enabled(self) -> bool:
        return bool(self.model or any(self.names.values()))

    def type_of(self, label: str) -> str:
        """Empty for a label that is not wanted."""
        return self.types.get(label, _USUAL_TYPES.get(label.upper(), ""))
