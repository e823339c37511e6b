"""The JSON Schema of suites and datasets, built from the definitions that the loader uses."""

import copy
import json
from typing import Any

import msgspec

from valfw import names
from valfw.datasets.grammar import DATASET_SCHEMA
from valfw.model.tolerance import SYNONYMS, Allowance
from valfw.suites.reader import Keys

_CHOICES = {
    "dtype": tuple(dict.fromkeys([*names.DTYPES, *names.DTYPE_ALIASES])),
    "layout": names.LAYOUTS,
    "memory": names.MEMORY_FORMS,
    "fill": names.FILLS,
}


def schema_text() -> str:
    template = "#/$defs/{name}"
    _, definitions = msgspec.json.schema_components([Keys, Allowance], ref_template=template)
    group = definitions["Keys"]
    keys = group["properties"]
    for key in ("vary", "backends", "tags"):  # one of them needs no list
        keys[key] = {
            "description": keys[key]["description"],
            "anyOf": [keys[key], keys[key]["items"]],
        }
    for key in ("operator", "timeout"):  # their defaults stand for "not given"
        del keys[key]["default"]
    keys["tolerance"] = _tolerance(keys["tolerance"]["description"])
    keys["generate"] = {"description": "Add the operator's generated tests.", "type": "boolean"}
    keys["dataset"] = _reference("dataset")
    keys["tests"] = {
        "description": "The tests of this group, by name.",
        "type": "object",
        "minProperties": 1,
        "additionalProperties": {"anyOf": [_reference("Keys"), {"type": "null"}]},
    }
    amounts = definitions["Allowance"]["properties"]
    # YAML 1.1 readers take `1e-6` for text.
    for amount in amounts.values():
        amount |= {"type": ["number", "string"], "pattern": r"^[0-9._]+([eE][-+]?[0-9]+)?$"}
    amounts |= {synonym: amounts[name] for synonym, name in SYNONYMS.items()}
    has_tests = {"anyOf": [{"required": ["tests"]}, {"required": ["generate"]}]}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A valfw suite, or a file of datasets",
        "type": "object",
        "if": {"anyOf": [{"required": ["operator"]}, {"required": ["tests"]}]},
        "then": _reference("Keys") | has_tests,
        "else": {"additionalProperties": _reference("dataset")},
        "$defs": definitions | {"dataset": _dataset()},
    }
    return json.dumps(schema, indent=2) + "\n"


def _reference(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}


def _tolerance(description: str) -> dict[str, Any]:
    one = [{"enum": ["auto", "exact"]}, _reference("Allowance")]
    by_dtype = {
        "type": "object",
        "propertyNames": {"enum": list(_CHOICES["dtype"])},
        "additionalProperties": {"anyOf": one},
    }
    return {"description": description, "anyOf": [*one, by_dtype]}


def _dataset() -> dict[str, Any]:
    """The dataset grammar, and the values of the columns that every operator has."""
    dataset = copy.deepcopy(DATASET_SCHEMA)
    for column, choices in _CHOICES.items():
        value: dict[str, Any] = {"enum": list(choices)}
        if column == "fill":
            with_numbers = {"type": "object", "propertyNames": {"enum": [*names.FILL_ARGUMENTS]}}
            value = {"anyOf": [value, with_numbers]}
        dataset["properties"][column] = {"anyOf": [value, {"type": "array", "items": value}]}
    # An attribute may have this name too, so the layouts are only offered.
    dataset["properties"]["layout"]["anyOf"].append({})
    dataset["properties"]["shape"] = {
        "description": "A list of shapes, such as [[2, 3], [7]].",
        "type": "array",
        "items": {"type": "array", "items": {"type": "integer", "minimum": 0}},
    }
    return dataset
