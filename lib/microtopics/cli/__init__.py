"""The `microtopics` command."""

from microtopics.cli.commands import main

__all__ = ["main"]
