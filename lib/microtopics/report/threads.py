"""Which of a thread's replies are shown before the reader asks for all."""

from microtopics.report.data import Reply

_FIRST, _DROPPED = 3, 3


def shown_at_first(replies: list[Reply]) -> set[int]:
    """The places of the first replies, and of the first dropped ones with all that they answer."""
    shown = set(range(min(_FIRST, len(replies))))
    for place in [place for place, reply in enumerate(replies) if not reply.kept][:_DROPPED]:
        depth = replies[place].depth + 1
        for above in range(place, -1, -1):
            if replies[above].depth < depth:
                shown.add(above)
                depth = replies[above].depth
    return shown
