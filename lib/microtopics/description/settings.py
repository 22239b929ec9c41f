"""Settings of the names that a language model writes."""

import re

from pydantic import Field, field_validator

from microtopics.errors import UserError
from microtopics.settings import Settings

KEY_VARIABLE = "MICROTOPICS_NAMES_KEY"
"""The key is no setting, since a store records its settings."""


class NameSettings(Settings):
    address: str = ""
    """An OpenAI-compatible server, such as `http://localhost:11434/v1`, that is sent sample posts to name topics."""
    model: str = ""
    """The language model's name on that server."""
    language: str = "the language of the posts"
    """The language of the names and summaries."""
    timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds to wait for one answer."""

    @field_validator("address")
    @classmethod
    def _has_no_key(cls, address: str) -> str:
        if address and not re.fullmatch(r"https?://[^\s/@?#][^\s@?#]*", address):
            # The message for a ValueError would quote the address.
            raise UserError(
                "The setting names.address must be like https://host/v1, without a user, a password or a query. "
                f"Put a key in the environment variable {KEY_VARIABLE}."
            )
        return address
