"""The colours of the page and of the notebook's charts."""

# Neighbours in this order differ clearly, and each stands out from white by at least 3 to 1.
PALETTE = (
    *("#2f62c4", "#e0690f", "#14866d", "#c9304c", "#8a55d6", "#a88400", "#0c9bc4", "#d9559f", "#5f9c1c", "#8c5234"),
    *("#232f7a", "#7d8795", "#86195f", "#24552a", "#e5614f", "#7488e8", "#6b6420", "#0d5566", "#b57a7a", "#4b2a85"),
)


def colour(row: int) -> str:
    """For the theme, or the topic, at this place in the order of size."""
    return PALETTE[row % len(PALETTE)]
