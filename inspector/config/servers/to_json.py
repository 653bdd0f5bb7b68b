"""A server's settings as JSON, for the file of saved servers and for the keyring.

cattrs is imported on first use: it is slow to load, and most runs read no saved server.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json

if TYPE_CHECKING:
    from cattrs import Converter


def _converter() -> "Converter":
    from inspector.store.conversion import shared_converter

    return shared_converter(detailed_validation=True)


def encode(target: ServerTarget) -> Json:
    fields = _converter().unstructure(target)
    del fields["shown_as"], fields["project_file"]  # a stored copy is no longer the demo or a project's
    return fields


def decode(fields: Json) -> ServerTarget:
    """Return the stored server. Raises `ValueError`, which names the setting but never its value."""
    from cattrs import BaseValidationError, transform_error

    try:
        target = _converter().structure(fields, ServerTarget)
    except BaseValidationError as error:
        raise ValueError("; ".join(transform_error(error, "server"))) from error
    return replace(target, concurrency=max(1, target.concurrency))
