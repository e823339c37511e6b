"""The reserved words of datasets, and the JSON Schema that describes them to an editor."""

from typing import Any

FORMS = {
    "combine": "Every combination of the datasets; the last varies fastest.",
    "zip": "Row i of each dataset, joined. A bare scalar is repeated.",
    "concat": "One dataset after the other.",
    "table": "Exactly these rows.",
    "pairwise": "Few rows in which every two rows of different datasets meet.",
}
MODIFIERS = {
    "let": "Computed columns, each an expression over the row.",
    "where": "Keeps the rows for which the expression holds; under pairwise, a constraint.",
    "sample": "This many rows, chosen by the run's seed.",
}
RANGE = "range"
RESERVED = (*FORMS, *MODIFIERS, RANGE)
# These take a mapping of columns as well as a list of datasets.
COLUMN_FORMS = ("combine", "zip", "pairwise")


def _schema() -> dict[str, Any]:
    integer = {"type": ["integer", "string"]}
    bounds = {"type": "array", "items": integer, "minItems": 1, "maxItems": 3}
    column = {"if": {"type": "object"}, "then": {"properties": {RANGE: bounds}}}
    row = {"type": "object", "propertyNames": {"not": {"enum": list(RESERVED)}}}
    datasets = {"type": "array", "items": {"$ref": "#/$defs/dataset"}}
    columns = {**row, "additionalProperties": column}
    takes: dict[str, dict[str, Any]] = {
        **{form: {"anyOf": [datasets, columns]} for form in COLUMN_FORMS},
        "concat": datasets,
        "table": {"type": "array", "items": row},
        "let": row,
        "where": {"type": ["string", "boolean", "array"], "items": {"type": "string"}},
        "sample": {**integer, "minimum": 0},
    }
    return {
        "description": "A dataset: NAME.entry, a mapping of columns, or one of the forms.",
        "type": ["string", "object"],
        "pattern": r".\..",
        "properties": {
            word: {"description": meaning, **takes[word]}
            for word, meaning in (FORMS | MODIFIERS).items()
        },
        "propertyNames": {"not": {"const": RANGE}},
        "additionalProperties": column,
        "dependentSchemas": {
            form: {"propertyNames": {"enum": [form, *MODIFIERS]}} for form in FORMS
        },
    }


# It refers to itself, so it belongs at `#/$defs/dataset`.
DATASET_SCHEMA = _schema()
