"""A server's settings as JSON, for the file of saved servers and for the keyring."""

from dataclasses import replace

from cattrs import BaseValidationError, transform_error
from cattrs.gen import make_dict_unstructure_fn, override

from inspector.model.target import OAuth, ServerTarget
from inspector.model.values import Json
from inspector.store.conversion import new_converter

_CONVERTER = new_converter(detailed_validation=True)
# The first release refuses a file with these, and may share the user's data folder.
_ONLY_IF_SET = override(omit_if_default=True)
_CONVERTER.register_unstructure_hook(
    OAuth,
    make_dict_unstructure_fn(
        OAuth, _CONVERTER, redirect_uri=_ONLY_IF_SET, client_metadata_url=_ONLY_IF_SET, resource=_ONLY_IF_SET
    ),
)
_fields_of = make_dict_unstructure_fn(
    ServerTarget,
    _CONVERTER,
    shown_as=override(omit=True),
    project_file=override(omit=True),
    build=_ONLY_IF_SET,
    watched=_ONLY_IF_SET,
    passed_env=_ONLY_IF_SET,
    inherit_env=_ONLY_IF_SET,
    text_variables=_ONLY_IF_SET,
    keeps_unset_variables=_ONLY_IF_SET,
    is_from_project=_ONLY_IF_SET,
)


def encode(target: ServerTarget) -> Json:
    return _fields_of(target)


def decode(fields: Json) -> ServerTarget:
    """Raises `ValueError`, which names the setting but never its value."""
    try:
        target = _CONVERTER.structure(fields, ServerTarget)
    except BaseValidationError as error:
        raise ValueError("; ".join(transform_error(error, "server"))) from error
    # It becomes the name of a file.
    if target.saved_id is None or not target.saved_id.isalnum():
        raise ValueError("a saved_id is not made of letters and digits")
    return replace(target, concurrency=max(1, target.concurrency))
