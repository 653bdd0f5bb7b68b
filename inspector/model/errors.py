"""The one exception that front ends show as a plain message."""


class InputError(Exception):
    """The user's input cannot be used. The message names the cause and the next step."""
