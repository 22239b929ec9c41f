"""Downloads from Hugging Face."""

import re
from collections.abc import Sequence
from pathlib import Path

NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Unavailable(Exception):
    """Its text is the kind of the failure."""


def download(name: str, weights: Sequence[str] = ()) -> Path:
    """A folder with the model's settings and vocabulary, and the first of `weights` that the model has."""
    from huggingface_hub import list_repo_files, snapshot_download

    try:
        present = list_repo_files(name) if weights else []
        chosen = [file for file in weights if file in present][:1]
        return Path(snapshot_download(name, allow_patterns=[*chosen, "*.json", "vocab.txt"]))
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        raise Unavailable(type(error).__name__) from None
