"""Recognise a text that has been seen before with other digits and ids, without reading it again.

The repeats of a statement mostly differ in numbers, dates and generated ids. A text's *layout* is the text with each
digit as 0, and with each id blanked out:

    delete from log_7 where day < '2024-01-31'  ->  delete from log_0 where day < '0000-00-00'

Texts with one layout have their words, literals and comments at the same offsets, as long as their ids are in quotes or
comments. So a cache can record the offsets of the digits that matter to its result, and compare only those.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from xxhash import xxh3_128_digest

DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
MAX_LAYOUT_CHARS = 50_000  # offsets are not kept for a longer text, which bounds the size of a cache's entry
# A UUID or a hash in lower case, with both a letter and a digit, that stands alone. It is too long to be part of a
# personal number, and no word of SQL or name of a secret can be spelt with its letters.
ID = re.compile(
    r"""(?<=[\s'"(,=])(?=[-0-9]{0,64}+[a-f])(?=[-a-f]{0,64}+[0-9])"""
    r"""(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,64}+)(?![^\s'"),;*])""",
    re.ASCII,
)
_ID_IN_BYTES = re.compile(ID.pattern.encode())
_ID_CHARACTERS_TO_ZERO = bytes(byte in b"-0123456789abcdef" and ord("0") for byte in range(256))
_SHORTEST_ID = b"0" * 32
_BLANK = bytes.maketrans(b"0abcdef", b"\xff" * 7)  # UTF-8 has no such byte
_NUMBERED_TAG = re.compile(r"\$[^\W\d]{1,63}+\d\w{0,62}+\$")

SpanGetter = Callable[[str], tuple[str, ...]]


@lru_cache(maxsize=1)
def layout_hash(text: str) -> bytes:
    """Return a hash of a text's layout. Masking and summarising ask for the same one in turn."""
    layout = text.encode("utf-8", "surrogatepass").translate(DIGITS_TO_ZERO)
    classes = layout.translate(_ID_CHARACTERS_TO_ZERO)
    if (start := classes.find(_SHORTEST_ID)) < 0:  # this is many times as fast as a search with the pattern
        return xxh3_128_digest(layout)
    blanked = bytearray(layout)
    while start >= 0:
        if id := _ID_IN_BYTES.match(layout, start):
            blanked[start : id.end()] = id[0].translate(_BLANK)
        start = classes.find(_SHORTEST_ID, start + len(_SHORTEST_ID))
    return xxh3_128_digest(blanked)


def id_spans(text: str) -> list[tuple[int, int]]:
    """Return the offsets of the ids that a text's layout leaves out."""
    classes = text.encode("utf-8", "surrogatepass").translate(_ID_CHARACTERS_TO_ZERO)
    return [id.span() for id in ID.finditer(text)] if _SHORTEST_ID in classes else []


def has_numbered_tag(text: str) -> bool:
    """Say whether a text has a dollar quote such as `$q1$`. Only there do digits decide where a literal ends."""
    return "$" in text and _NUMBERED_TAG.search(text) is not None


def span_getter(spans: Sequence[tuple[int, int]]) -> SpanGetter:
    """Return a function that cuts these spans out of a text."""
    if len(spans) > 1:
        return itemgetter(*(slice(*span) for span in spans))
    # Given one item, `itemgetter` returns it without a tuple.
    return (lambda text: (text[spans[0][0] : spans[0][1]],)) if spans else (lambda _: ())
