"""The `microtopics` command."""

from microtopics.cli.app import main

__all__ = ["main"]
