"""The catalog's JSON Schema. It describes what people type, which is more than the models hold."""

import re
from fractions import Fraction
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from .catalog import Catalog
from .fields import any_case
from .spawner_settings import SETTINGS

_BARE = "a bare value"
_NULL = {"type": "null"}


def catalog_schema() -> dict[str, Any]:
    schema = Catalog.model_json_schema(schema_generator=_AsTyped)
    schema["patternProperties"] = {"^x-": {"description": "A place to keep anchors."}}
    overrides = schema["$defs"]["Template"]["properties"]["kubespawner_override"]
    overrides["properties"] = {name: {} for name in sorted(SETTINGS)}
    return {"$schema": _AsTyped.schema_dialect, **schema, "title": "HubSlice catalog"}


def _or_text(schema: JsonSchemaValue, pattern: str) -> JsonSchemaValue:
    """The first alternative is what editors offer. The second is its other spellings."""
    return {"anyOf": [schema, {"type": "string", "pattern": rf"^\s*(?:{pattern})\s*$"}]}


class _AsTyped(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section: Any = schema["cls"]
        described = super().model_schema(schema)
        properties = described.get("properties", {})
        stands_for = section.shorthand(_BARE)
        bare = [key for key in properties if stands_for != _BARE and stands_for.get(key) == _BARE]
        if bare:
            # `properties` and `required` have no say over what is not a mapping.
            short = {
                k: v for k, v in properties[bare[0]].items() if k in ("anyOf", "type", "title")
            }
            meaning = " and ".join(f"`{key}`" for key in bare)
            del described["type"]
            described["anyOf"] = [{"type": ["object", "null"]}, short]
            if "mig" in section.shorthand("1g.10gb"):
                described["anyOf"] += [properties["mig"]["anyOf"][0]]
                meaning += ", or for `mig` if it names a slice"
            if section.shorthand(True) == {}:  # switches it on, with its defaults
                described["anyOf"].append({"const": True})
            described["description"] += f" A bare value stands for {meaning}."
        else:
            described["type"] = ["object", "null"]
        return described

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A key that has a default may be left empty."""
        described = self._or_null(self.generate_inner(schema["schema"]))
        default = schema.get("default")
        default = float(default) if isinstance(default, Fraction) else default
        stated = isinstance(default, str | int | float | list) and default not in ("", [])
        return described | ({"default": default} if stated else {})

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self._or_null(self.generate_inner(schema["schema"]))

    def _or_null(self, described: JsonSchemaValue) -> JsonSchemaValue:
        return self.get_flattened_anyof([described, _NULL])

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        keys = self.generate_inner(schema["keys_schema"])
        values = self.generate_inner(schema["values_schema"])
        return {"type": "object", "propertyNames": keys, "additionalProperties": values}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        if described.get("type") == "array":  # such a validator lets one item stand for the list
            return {"anyOf": [described, described["items"]]}
        return described

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        """Lower-case words are the catalog's own, and are read in any case."""
        words = schema["expected"]
        escaped = list(map(re.escape, words))
        pattern = any_case(*escaped) if all(map(str.islower, words)) else "|".join(escaped)
        return _or_text({"enum": words}, pattern)

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        words = any_case("true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "0", "1")
        return _or_text({"enum": [True, False, 1, 0], "title": "true or false"}, words)

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return _or_text(super().int_schema(schema), r"[-+]?[0-9_]+(?:\.0+)?")

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return _or_text(super().float_schema(schema), r"[-+]?[0-9_.]+(?:[eE][-+]?[0-9]+)?")
