"""Find the field that one of msgspec's validation errors is about, and say in plain words what is wrong with it."""

import re

import msgspec

from headwater.model.errors import Invalid

_LOCATION = re.compile(r" - at (?:`key` in )?`\$\.?([^`]*)`$")
_NAMED_FIELD = re.compile(r"Object (?:missing required|contains unknown) field `(.*)`", re.DOTALL)
# The first pattern that matches gives the message. The last one matches every other wording of msgspec's own.
_MESSAGES = (
    (r"Object missing required|Expected `\w+` of length >= 1$|Expected `.*`, got `null`", "this cannot be empty"),
    (r"Object contains unknown", "there is no such setting"),
    (r"Expected `str` of length <= (\d+)", "this can have at most {:,} characters"),
    (r"Expected `str` of length >= (\d+)", "this needs at least {:,} characters"),
    (r"Expected `\w+` of length <= (\d+)", "this can have at most {:,} entries"),
    (r"Expected `\w+` of length >= (\d+)", "this needs at least {:,} entries"),
    (r"Expected `\w+` >= (-?\d+)(?:\.0)?$", "this must be {:,} or more"),
    (r"Expected `\w+` <= (-?\d+)(?:\.0)?$", "this must be {:,} or less"),
    (r"Expected `int( \| null)?`, got", "this must be a whole number"),
    (r"Invalid (?:enum )?value", "this is not one of the choices"),
    (r"Invalid RFC3339", "this is not a valid date and time"),
    (r"(?:Expected|Invalid|Number out|Integer value)\b", "this is not a valid value"),
)


def as_invalid(error: msgspec.ValidationError, reason: str) -> Invalid:
    """Return the error to raise, with `reason` as its text.

    "Expected `str` of length >= 1 - at `$.name`" has the field `name` and the message "this cannot be empty".
    """
    text, path = str(error), ""
    if location := _LOCATION.search(text):
        text, path = text[: location.start()], location[1]
    if named := _NAMED_FIELD.fullmatch(text):
        path = f"{path}.{named[1][:200]}".removeprefix(".")
    return Invalid(reason, field=path or None, message=_in_plain_words(text))


def _in_plain_words(text: str) -> str:
    for pattern, message in _MESSAGES:
        if found := re.match(pattern, text):
            return message.format(int(found[1])) if "{" in message else message
    return text  # a struct's own check wrote it
