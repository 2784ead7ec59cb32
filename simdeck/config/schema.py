"""The JSON Schema of a config file, made from the declarations."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from simdeck.config.model import Sections
from simdeck.registry import ENV_REGISTRY, WRAPPER_REGISTRY, Registry

Schema = dict[str, Any]
_EMPTY = {"type": "null"}


def json_schema() -> Schema:
    """For editors. Nothing is required, since a file may get it from those that it extends."""
    envs, wrappers = _declared(ENV_REGISTRY), _declared(WRAPPER_REGISTRY)
    models: dict[type[BaseModel], None] = dict.fromkeys([Sections, *envs.values(), *wrappers.values()])
    references, root = models_json_schema([(model, "validation") for model in models])
    definitions = root["$defs"]
    for definition in definitions.values():
        definition.pop("required", None)

    def body(model: type[BaseModel]) -> Schema:
        return dict(definitions[references[model, "validation"]["$ref"].rpartition("/")[2]])

    sections = body(Sections)["properties"]
    text_or_list = {"type": ["string", "array", "null"], "items": {"type": "string"}}
    properties = sections | {name: {"anyOf": [sections[name], _EMPTY]} for name in ("vector", "run")}
    properties |= {
        "extends": {**text_or_list, "description": "Presets, or paths from this file. Later ones win."},
        "imports": {**text_or_list, "description": sections["imports"]["description"]},
        "runtime": {"anyOf": [{"type": "string"}, sections["runtime"], _EMPTY]},
        "env": _env({name: body(model) for name, model in envs.items()}),
        "wrappers": _wrappers({name: body(model) for name, model in wrappers.items()}),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "simdeck config",
        "type": "object",
        "properties": properties,
        "patternProperties": {r"^(x-|[_.$])": {}},
        "additionalProperties": False,
        "$defs": definitions,
    }


def _declared(registry: Registry[Any]) -> dict[str, type[BaseModel]]:
    found = registry.records().items()
    return {name: each.options for name, each in found if not isinstance(each, Exception) and each.options}


def _env(declared: dict[str, Schema]) -> Schema:
    # Any text is allowed, since `imports` may register more names.
    name = {"anyOf": [{"enum": ENV_REGISTRY.query()}, {"type": "string"}]}
    by_type = [
        {
            "if": {"type": "object", "properties": {"type": {"const": type_name}}, "required": ["type"]},
            "then": {**options, "properties": {"type": {}, **options["properties"]}},
        }
        for type_name, options in declared.items()
    ]
    return {"type": ["object", "string", "null"], "properties": {"type": name}, "allOf": by_type}


def _wrappers(declared: dict[str, Schema]) -> Schema:
    name = {"anyOf": [{"enum": ["inherit", *WRAPPER_REGISTRY]}, {"type": "string"}]}
    options = {type_name: {"anyOf": [schema, _EMPTY]} for type_name, schema in declared.items()}
    entry = {"anyOf": [name, {"type": "object", "properties": options}]}
    return {"type": ["array", "null"], "items": entry, "description": "Innermost first."}
