"""The one exception that users are meant to read."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class MissingInput(UserError):
    """A named input is not there."""


class DamagedModel(UserError):
    """A model's file is missing, or is no model."""
