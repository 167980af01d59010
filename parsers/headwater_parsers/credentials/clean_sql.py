"""Remember which SQL has no credentials, so that a repeat with other numbers and dates is not searched again.

Some rules depend on particular digits, as in the token `ya29.…`, the port in `host:5432:` or the escape `%22`. None
depends on the digits of a number or a time that stands alone, so only those may differ where a rule might match.
Most SQL has no hint of a secret, and then only the digits in its long words matter, since those may be tokens.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from headwater_parsers.credentials.client_commands import has_client_command
from headwater_parsers.credentials.spans import Span
from headwater_parsers.credentials.sql_credentials import has_secret_hint, has_token
from headwater_parsers.credentials.token_forms import long_word_spans
from headwater_parsers.sql.lexical.layouts import ID, MAX_LAYOUT_CHARS, SpanGetter, id_spans, layout_hash, span_getter

_MAX_LAYOUTS = 16_384
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d++)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
_DIGIT = re.compile("[0-9]")
_DIGITS = re.compile(
    rf"(?P<id>{ID.pattern})|(?P<alone>(?<![^\s'(,=<>])(?:{_TIME}|\d++(?:\.\d++)?)(?![^\s'),;]))|\d++", re.ASCII
)


def scrub_unless_clean(sql: str, scrub: Callable[[str], str]) -> str:
    """Return `scrub(sql)`, without calling it if a text that differs in nothing that matters came back unchanged."""
    if len(sql) > MAX_LAYOUT_CHARS:
        return scrub(sql)
    layout = layout_hash(sql)
    if not (known := _getter_cache(layout)):
        known.append(None)  # Many layouts never come again, so the work waits for the second sight.
        return scrub(sql)
    if not (get_digits := known[0]):
        get_digits = known[0] = span_getter(_deciding_digits(sql))
    if is_clean := _clean_cache(layout, hash(get_digits(sql))):
        return sql
    # A token, even where it is harmless, has the whole text searched, so that all its other digits come to matter.
    if (scrubbed := scrub(sql)) == sql and not has_token(sql):
        is_clean.append(True)
    return scrubbed


def _deciding_digits(sql: str) -> list[Span]:
    """Find the digits and ids on which masking may depend. All texts with one layout give the same spans."""
    if has_secret_hint(sql) or has_client_command(sql):
        return [digits.span() for digits in _DIGITS.finditer(sql) if not digits["alone"]]
    id_starts = {end: start for start, end in id_spans(sql)}  # an id ends its word, as in run=ID
    words = ((start, id_starts.get(end, end)) for start, end in long_word_spans(sql))
    return [word for word in words if _DIGIT.search(sql, *word)]


@lru_cache(maxsize=_MAX_LAYOUTS)
def _getter_cache(layout: bytes) -> list[SpanGetter | None]:
    """Return a list in which the caller keeps the cached value. Both caches are keyed by hashes, and keep no SQL."""
    return []


@lru_cache(maxsize=_MAX_LAYOUTS)
def _clean_cache(layout: bytes, digits_hash: int) -> list[bool]:
    return []
