"""Remember which SQL has no credentials, so that a repeat with other numbers and dates is not searched again.

Some rules depend on particular digits, as in the token `ya29.…`, the port in `host:5432:` or the escape `%22`. None
depends on the digits of a number or a time that stands alone, so only those may differ where a rule might match.
"""

import re
from functools import lru_cache

from headwater_parsers.credentials.client_commands import has_client_command
from headwater_parsers.credentials.sql_credentials import has_secret_hint
from headwater_parsers.credentials.token_forms import may_have_token
from headwater_parsers.sql.lexical.layouts import MAX_LAYOUT_CHARS, SpanGetter, layout_hash, span_getter

_MAX_LAYOUTS = 16_384
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d++)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
_DIGITS = re.compile(
    rf"(?P<alone>(?<![^\s'(,=<>])(?:{_TIME}|\d++(?:\.\d++)?)(?![^\s'),;]))|\d++",
    re.ASCII,
)


def clean_record(sql: str) -> list[bool]:
    """Return a list that the caller fills if the text has no credentials. Its repeats are given the same list."""
    if len(sql) > MAX_LAYOUT_CHARS:
        return []
    layout = layout_hash(sql)
    if not (known := _getter_cache(layout)):
        known.append(None)  # Many layouts never come again, so the work waits for the second sight.
        return []
    if not (get_digits := known[0]):
        get_digits = known[0] = span_getter(_deciding_digits(sql))
    return _record_cache(layout, hash(get_digits(sql)))


def _deciding_digits(sql: str) -> list[tuple[int, int]]:
    """Find the digits on which masking may depend. All texts with one layout give the same spans."""
    if not (has_secret_hint(sql) or may_have_token(sql) or has_client_command(sql)):
        return []
    return [digits.span() for digits in _DIGITS.finditer(sql) if not digits["alone"]]


@lru_cache(maxsize=_MAX_LAYOUTS)
def _getter_cache(layout: bytes) -> list[SpanGetter | None]:
    """Return a list in which the caller keeps the cached value. Both caches are keyed by hashes, and keep no SQL."""
    return []


@lru_cache(maxsize=_MAX_LAYOUTS)
def _record_cache(layout: bytes, digits_hash: int) -> list[bool]:
    return []
