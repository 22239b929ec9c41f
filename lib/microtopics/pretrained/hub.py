"""Downloads from Hugging Face."""

import re
from collections.abc import Sequence
from pathlib import Path

NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")  # OWNER/NAME


class Unavailable(Exception):
    """A download failed. The message is the type of the underlying error."""


def download(name: str, weights: Sequence[str] = ()) -> Path:
    """A folder with the model's settings and vocabulary, and the first of `weights` that the model has."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "vocab.txt"]))
        for file in weights:
            if (Path(snapshot_download(name, allow_patterns=file, revision=folder.name)) / file).is_file():
                break
        return folder
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        raise Unavailable(type(error).__name__) from None
