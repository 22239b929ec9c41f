"""Settings of the store."""

from microtopics.settings import Settings


class StoreSettings(Settings):
    files: str | None = None
    """Where a `catalog.schema` store keeps its models and report. On Databricks: the volume `microtopics`."""
