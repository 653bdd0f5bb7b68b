"""Generates the JSON Schema of reports from `inspector/reports/types.py`.

python packaging/report_schema.py [FILE]   write the schema that the package ships, or FILE
"""

import json
import sys
import typing
from pathlib import Path

import typing_extensions
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

SHIPPED = Path(__file__).parents[1] / "resources/skills_inspector_data/schemas/report.schema.json"


class Generator(GenerateJsonSchema):
    """Pydantic's generator, without titles that repeat a key and without the docstrings of enums."""

    def field_title_should_be_set(self, schema):
        return False

    def enum_schema(self, schema):
        return {"enum": [member.value for member in schema["members"]]}


def generate() -> dict:
    # On Python 3.11 pydantic needs the backport. It is swapped in here, so that no run has to import it.
    typing.TypedDict = typing_extensions.TypedDict
    from inspector.reports.types import Document

    schema = TypeAdapter(Document).json_schema(
        schema_generator=Generator, union_format="primitive_type_array"
    )
    return {
        "$schema": Generator.schema_dialect,
        "title": "Skills Inspector report",
        "description": "The JSON of list, verify and diff. Later releases may add keys.",
        "oneOf": schema["anyOf"],
        "$defs": schema["$defs"],
    }


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else SHIPPED
    path.write_text(json.dumps(generate(), indent=2) + "\n", "utf-8", newline="\n")
