"""The config language as a JSON Schema, for editors."""

from __future__ import annotations

from collections.abc import Sequence

from tilecast.generator.config.entries import OP, VERSION
from tilecast.generator.config.kinds import Schema, object_schema
from tilecast.generator.config.operation import Operation


def config_schema(operations: Sequence[Operation]) -> Schema:
    forms = [_entry_schema(operation) for operation in operations]
    entry = forms[0] if len(forms) == 1 else {"anyOf": forms}
    top = {
        "$schema": {"type": "string"},
        "version": {"const": VERSION},
        "instances": {"type": "array", "minItems": 1, "items": entry},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "tilecast config",
        **object_schema(top, ["instances"]),
    }


def _entry_schema(operation: Operation) -> Schema:
    keys = operation.keys
    properties = {name: {"description": key.description, **key.kind.schema()} for name, key in keys.items()}
    required = [name for name, key in keys.items() if key.is_required and not key.option]
    description = "The operation, which decides what the other keys are."
    if operation.is_default:
        description += f" Default: {operation}."
    else:
        required.append(OP)
    return object_schema({OP: {"description": description, "enum": [operation.name]}, **properties}, required)
