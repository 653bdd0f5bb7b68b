"""Why a JSON value breaks its schema, when the right value is there in another form or place."""

import contextlib
import json
import re
from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause, first_cause
from inspector.checks.schema import ENTRY, FRONTMATTER, Array, Object, SchemaFault, Shape, TextOrBlob
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause
from inspector.model.text import shorten
from inspector.model.values import ABSENT, Json, value_at

# What each wrapper holds. The schemas of results leave that to the checks of entries and reads.
_WRAPPED = {"skill": ENTRY, "frontmatter": FRONTMATTER}
# Other names that servers give a field. Names that differ only in case and separators need no line here.
_OTHER_NAMES = {
    "uri": ("path", "url", "href"),
    "digest": ("hash", "sha256", "sha", "checksum", "integrity"),
    "size": ("bytes", "length", "sizebytes"),
    "frontmatter": ("metadata", "meta"),
    "skill": ("entry", "data", "result", "item"),
    "skills": ("items", "entries", "data", "results", "resources"),
    "resources": ("files", "entries", "children", "items", "manifest"),
    "contents": ("content",),
}


@frozen
class _Misfit:
    """A field that breaks its schema, in the object that should have it."""

    key: str
    found: Json
    parent: dict[str, Json]
    schema: Object  # of the parent

    @property
    def shape(self) -> Shape:
        return {**self.schema.optional, **self.schema.required}[self.key]

    @property
    def strangers(self) -> dict[str, Json]:
        """The parent's fields that its schema does not name, if the field is missing."""
        if self.found is not ABSENT:
            return {}
        named = {*self.schema.required, *self.schema.optional}
        return {key: value for key, value in self.parent.items() if key not in named}


CAUSES = CauseTable(FailureCause[_Misfit])


@CAUSES.define(
    "wrapper-missing",
    "The fields are there, but not in the object that must hold them",
    "Wrap them in that object.",
)
def _wrapper_missing(misfit: _Misfit) -> Iterator[CauseEvidence]:
    inner = _WRAPPED.get(misfit.key)
    if inner and inner.required.keys() <= misfit.strangers.keys():
        fields = ", ".join(f'"{key}": …' for key in inner.required)
        yield CauseEvidence(
            f"The fields of `{misfit.key}` are at the top level.",
            proven=True,
            fix=f'Wrap them: `{{"{misfit.key}": {{{fields}}}}}`.',
        )


@CAUSES.define(
    "wrapper-extra",
    "The fields are there, but in a wrapper that does not belong",
    "Move the fields out of the wrapper.",
)
def _wrapper_extra(misfit: _Misfit) -> Iterator[CauseEvidence]:
    for key, value in misfit.strangers.items():
        if isinstance(value, dict) and misfit.key in value and not misfit.shape.faults(value[misfit.key]):
            name = shorten(key, 40)
            yield CauseEvidence(
                f"They are inside `{name}`.", proven=True, fix=f"Move the fields out of `{name}`."
            )


@CAUSES.define(
    "snake-case-keys",
    "The serialiser writes keys in snake_case",
    "Write every key in camelCase, as the schema does. With Pydantic, dump with `by_alias=True`.",
)
def _snake_case_keys(misfit: _Misfit) -> Iterator[CauseEvidence]:
    name = re.sub("(?=[A-Z])", "_", misfit.key).lower()
    if name in misfit.strangers:
        yield CauseEvidence(f"There is `{name}`, but no `{misfit.key}`.")


@CAUSES.define("field-misnamed", "A field is sent under another name", "Use the name from the schema.")
def _field_misnamed(misfit: _Misfit) -> Iterator[CauseEvidence]:
    names = (misfit.key.lower(), *_OTHER_NAMES.get(misfit.key, ()))
    for key, value in misfit.strangers.items():
        if re.sub("[-_]", "", key).lower() in names:
            name = shorten(key, 40)
            fix = f"Rename `{name}` to `{misfit.key}`."
            faults = [fault for fault in misfit.shape.faults(value) if not fault.path]
            if faults:
                fix += f" It must be {faults[0].expected}."
            yield CauseEvidence(f"There is `{name}`, but no `{misfit.key}`.", fix=fix)


@CAUSES.define(
    "json-in-a-string",
    "A value is serialised twice, so it arrives as a string",
    "Serialise the result only once.",
)
def _json_in_a_string(misfit: _Misfit) -> Iterator[CauseEvidence]:
    if isinstance(misfit.found, str):
        with contextlib.suppress(ValueError, RecursionError):
            if not misfit.shape.faults(json.loads(misfit.found)):
                fix = f"Send `{misfit.key}` as a JSON value, not as a string."
                yield CauseEvidence("Parsing the string as JSON gives a valid value.", proven=True, fix=fix)


@CAUSES.define("array-missing", "A single item is sent without its array", "Put it in an array.")
def _array_missing(misfit: _Misfit) -> Iterator[CauseEvidence]:
    if isinstance(misfit.shape, Array) and isinstance(misfit.found, dict) and "uri" in misfit.found:
        fix = f'Put it in an array: `{{"{misfit.key}": [{{…}}]}}`.'
        yield CauseEvidence(f"`{misfit.key}` is one item.", proven=True, fix=fix)


def _misfit(schema: Shape, value: Json, fault: SchemaFault) -> _Misfit | None:
    """Return the field of a fault, unless the schema does not name it."""
    shape: Shape | None = schema
    for step in fault.path[:-1]:
        if isinstance(shape, Array):
            shape = shape.item
        elif isinstance(shape, Object):
            shape = {**shape.optional, **shape.required}.get(str(step))
        if isinstance(shape, TextOrBlob):
            shape = shape.text
    if not fault.path or not isinstance(shape, Object):
        return None
    key = str(fault.path[-1])
    if key not in shape.required and key not in shape.optional:
        return None
    return _Misfit(key, fault.found, value_at(value, fault.path[:-1]), shape)


def explain_fault(schema: Shape, value: Json, fault: SchemaFault) -> Cause | None:
    """Return the cause of one of the faults that `schema` finds in `value`."""
    misfit = _misfit(schema, value, fault)
    return first_cause(CAUSES, misfit) if misfit else None


def fix_for_fault(schema: Shape, value: Json, fault: SchemaFault) -> str | None:
    """Return the fix for a fault that has no known cause."""
    misfit = _misfit(schema, value, fault)
    if misfit is None:
        return None
    if fault.found is ABSENT:
        return f"Add `{misfit.key}`, which must be {fault.expected}."
    if fault.found is None and misfit.key in misfit.schema.optional:
        return f"Leave out `{misfit.key}` when it has no value, and never send null."
    return f"Send `{misfit.key}` as {fault.expected}."
