"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done, and the finished share of the current stage, from 0 to 1."""


def silent(activity: str, done: float) -> None:
    """The progress of a caller that shows none."""
