"""The config language as a JSON Schema, for editors."""

from __future__ import annotations

from tilecast.generator.config.keys import KEYS, VERSION
from tilecast.generator.config.kinds import Schema, object_schema


def config_schema() -> Schema:
    keys = {name: {"description": key.description, **key.kind.schema()} for name, key in KEYS.items()}
    top = {
        "$schema": {"type": "string"},
        "version": {"const": VERSION},
        "instances": {"type": "array", "minItems": 1, "items": object_schema(keys, ["block_tile"])},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "tilecast config",
        **object_schema(top, ["instances"]),
    }
