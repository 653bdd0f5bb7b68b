"""The one exception that front ends show as a plain message."""

import os
import sys


class InputError(Exception):
    """The user's input cannot be used. The message names the cause and the next step."""


def check_locale(text: str, what: str) -> None:
    """Raise `InputError` if a path or an argument cannot be passed to the system in the current locale."""
    encoding = sys.getfilesystemencoding()
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        if encoding != "utf-8":
            raise InputError(
                f"{what} has a character that your locale's encoding ({encoding}) lacks."
                " Use a UTF-8 locale, or set PYTHONUTF8=1."
            ) from None
