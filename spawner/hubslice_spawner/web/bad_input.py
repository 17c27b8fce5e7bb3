"""What is wrong with some input: by its fields' names for a program, and by labels on a page."""

from collections.abc import Sequence

from pydantic_core import ErrorDetails
from tornado import web

# Where a page's label is not just the field's name.
_LABELS = {
    "cpu": "Cores",
    "memory": "Memory (GiB)",
    "lapses_in_days": "Days to begin in",
    "since": "First day",
    "until": "Last day",
    "limit": "Rows on a page",
    "options": "The link's choices",
}
_BY_TYPE = {
    "missing": "must be given",
    "extra_forbidden": "is not a known field",
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "string_too_long": "must be at most {max_length} characters long",
    "string_too_short": "must be given",
    "too_long": "must have at most {max_length} entries",
    "literal_error": "must be {expected}",
    "string_pattern_mismatch": "has a character that is not allowed",
    "value_error": "{error}",
    "finite_number": "must be a number",
}
# By the first word of pydantic's other types, such as `int_parsing` and `int_from_float`.
_BY_FAMILY = {
    "int": "must be a whole number",
    "float": "must be a number",
    "string": "must be text",
    "bool": "must be true or false",
    "date": "must be a date, such as 2030-01-31",
    "datetime": "must be a date and time, such as 2030-01-31 09:00",
    "list": "must be a list",
    **dict.fromkeys(("json", "dict", "model"), "must be a JSON object"),
}


class BadInput(web.HTTPError):
    def __init__(self, errors: Sequence[ErrorDetails]) -> None:
        super().__init__(400, "%s", "; ".join(map(_for_a_program, errors)))
        # A field that may have one of several types is named once.
        by_field = {error["loc"][:1]: _for_a_person(error) for error in reversed(errors)}
        self.in_labels = " ".join(reversed(by_field.values()))


def _fault(error: ErrorDetails) -> str:
    facts = {name: _plain(value) for name, value in error.get("ctx", {}).items()}
    kind = error["type"]
    words = _BY_TYPE.get(kind) or _BY_FAMILY.get(kind.partition("_")[0])
    return words.format_map(facts) if words else error["msg"]


def _plain(value: object) -> str:
    return f"{value:,.12g}" if isinstance(value, int | float) else str(value)


def _for_a_program(error: ErrorDetails) -> str:
    return ": ".join([*map(str, error["loc"]), _fault(error)])


def _for_a_person(error: ErrorDetails) -> str:
    fault = _fault(error).removesuffix(".")
    if not error["loc"]:
        return f"{fault[:1].upper()}{fault[1:]}."
    name = str(error["loc"][0])
    if name == "memory":  # a page adds the unit to what was typed
        fault = "must be a number from 0.001 to 1,048,576"
    label = _LABELS.get(name, name.replace("_", " ").capitalize())
    return f"{label}: {fault}."
