"""Writes options.md from the declarations, and api.md: `make docs`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import api_page
from pydantic import BaseModel

from simdeck import ENV_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY
from simdeck.config.files import inline_yaml
from simdeck.config.model import Sections
from simdeck.config.run import RunOptions
from simdeck.config.train import TrainOptions
from simdeck.config.vector import RuntimeOptions, VectorOptions
from simdeck.experiments.bench.suite import SuiteOptions
from simdeck.learners.own.options import PPOOptions, QMIXOptions

SECTIONS = {"run": RunOptions, "vector": VectorOptions, "runtime": RuntimeOptions, "train": TrainOptions}
WORDS = {"string": "text", "boolean": "true or false", "array": "list", "object": "mapping"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

Schema = dict[str, Any]


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    return {folder / "options.md": options_page(), folder / "api.md": api_page.page()}


def options_page() -> str:
    lines = ["# Options", "", "`make docs` writes this page from the declarations in the code.", ""]
    lines += ["## Sections", "", *table(Sections, nested=False)]
    for name, model in {**SECTIONS, "suite": SuiteOptions}.items():
        lines += [f"### {name}", "", *table(model)]
    lines += ["### hyperparameters", "", "Those of simdeck's `ppo` and `mappo`.", "", *table(PPOOptions)]
    lines += ["Those of its `qmix`.", "", *table(QMIXOptions)]
    for title, registry in (
        ("Envs", ENV_REGISTRY),
        ("Wrappers", WRAPPER_REGISTRY),
        ("Policies", POLICY_REGISTRY),
    ):
        lines += [f"## {title}", ""]
        for name in registry:
            record = registry.record(name)
            lines += [f"### {name}", "", record.summary, "", *table(record.options)]
    return "\n".join(lines)


def table(model: type[BaseModel], *, nested: bool = True) -> list[str]:
    schema = model.model_json_schema()
    found = list(rows(schema, schema.get("$defs", {}), "", {} if nested else None))
    return ["| Option | Takes | Default | Meaning |", "|---|---|---|---|", *found, ""] if found else []


def rows(schema: Schema, models: Schema, prefix: str, shown: dict[str, str] | None) -> Iterator[str]:
    """`shown` holds the key under which each nested model has been listed; with None, none is."""
    for name, field in schema["properties"].items():
        key = prefix + name
        meaning = " ".join(field.get("description", "").split())
        inner = list(nested_models(field, models, key))
        if shown:
            meaning += "".join(
                f" Its keys are as under `{shown[model]}`." for model, _ in inner if model in shown
            )
        if name in schema.get("required", ()):
            default = "required"
        elif "default" not in field or (inner and isinstance(field["default"], dict)):
            default = ""
        else:
            default = f"`{inline_yaml(field['default'])}`"
        cells = (f"`{key}`", takes(field, models), default, meaning.strip())
        yield "| " + " | ".join(re.sub(r"\|", r"\\|", cell) for cell in cells) + " |"
        for model, path in inner:
            if shown is not None and model not in shown:
                shown[model] = path
                yield from rows(models[model], models, f"{path}.", shown)


def nested_models(field: Schema, models: Schema, key: str) -> Iterator[tuple[str, str]]:
    name = field.get("$ref", "").rpartition("/")[2]
    if "properties" in models.get(name, {}):
        yield name, key
    for choice in choices(field):
        yield from nested_models(choice, models, key)
    for part, placeholder in ("items", "N"), ("additionalProperties", "NAME"):
        if isinstance(field.get(part), dict):
            yield from nested_models(field[part], models, f"{key}.{placeholder}")


def choices(field: Schema) -> list[Schema]:
    return field.get("anyOf") or field.get("oneOf") or []


def takes(field: Schema, models: Schema) -> str:
    if "$ref" in field:
        return takes(models[field["$ref"].rpartition("/")[2]], models)
    if choices(field):
        return ", ".join(dict.fromkeys(takes(choice, models) for choice in choices(field)))
    if "enum" in field or "const" in field:
        return ", ".join(f"`{inline_yaml(value)}`" for value in field.get("enum") or [field["const"]])
    if field.get("format") == "path":
        return "path"
    kind = field.get("type", "anything")
    bounds = " and ".join(f"{sign} {field[bound]:,.10g}" for bound, sign in BOUNDS.items() if bound in field)
    return f"{WORDS.get(kind, kind)} {bounds}".strip()


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8")
