"""Settings of the terms that linked pages and hashtags bring."""

from pydantic import Field

from microtopics.settings import Settings


class EnrichmentSettings(Settings):
    page_terms: int = Field(50, ge=0, le=1000)
    """Terms kept per linked page; 0 switches the auxiliary facet off."""
    hashtag_terms: int = Field(30, ge=0, le=1000)
    """Terms kept per hashtag and day."""
    time_sensitive: bool = True
    """False scores a hashtag's terms over all its posts at once (the paper's Eq. 1)."""
