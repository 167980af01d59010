"""Recognise a text that has been seen before with other digits, without reading it again.

The repeats of a statement mostly differ in numbers and dates. A text's *layout* is the text with each digit as 0:

    delete from log_7 where day < '2024-01-31'  ->  delete from log_0 where day < '0000-00-00'

Texts with one layout have their words, literals and comments at the same offsets. So a cache can record the offsets of
the digits that matter to its result, and compare only those.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from xxhash import xxh3_128_digest

DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
MAX_LAYOUT_CHARS = 50_000  # offsets are not kept for a longer text, which bounds the size of a cache's entry
_NUMBERED_TAG = re.compile(r"\$[^\W\d]{1,63}+\d\w{0,62}+\$")

SpanGetter = Callable[[str], tuple[str, ...]]


@lru_cache(maxsize=1)
def layout_hash(text: str) -> bytes:
    """Return a hash of a text's layout. Masking and summarising ask for the same one in turn."""
    return xxh3_128_digest(text.encode("utf-8", "surrogatepass").translate(DIGITS_TO_ZERO))


def has_numbered_tag(text: str) -> bool:
    """Say whether a text has a dollar quote such as `$q1$`. Only there do digits decide where a literal ends."""
    return "$" in text and _NUMBERED_TAG.search(text) is not None


def span_getter(spans: Sequence[tuple[int, int]]) -> SpanGetter:
    """Return a function that cuts these spans out of a text."""
    if len(spans) > 1:
        return itemgetter(*(slice(*span) for span in spans))
    # Given one item, `itemgetter` returns it without a tuple.
    return (lambda text: (text[spans[0][0] : spans[0][1]],)) if spans else (lambda _: ())
