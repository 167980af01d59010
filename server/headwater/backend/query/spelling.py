"""Correct a small typo in a search, from the names that the server knows.

A typo is one letter that is wrong, missing, extra or swapped with the next. No extension of Postgres is needed.
"""

import re
from collections import Counter
from collections.abc import Sequence

from headwater.backend.query.search_terms import SearchTerms, like_escape, regex_escape
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection

_LENGTHS = range(4, 64)  # nearly any name is one letter away from a shorter piece
_MAX_PIECES = 4
_SAMPLE_SIZE = 200
_LETTER = r"[^\n.]"


async def corrected(
    db: DbConnection, terms: SearchTerms, *, in_jobs: bool = False, other_names: Sequence[str] = ()
) -> str | None:
    """Return the text with its typos corrected, or None if it has none that can be.

    The spellings come from the names of assets and fields, from those of jobs if asked, and from `other_names`,
    which are in lower case.
    """
    spellings = {}
    for piece in terms.pieces[:_MAX_PIECES]:
        if len(piece) not in _LENGTHS or any(piece in name for name in other_names):
            continue
        if await queries.search.has_text(db, like_pattern=f"%{like_escape(piece)}%", in_jobs=in_jobs):
            continue
        if not (spelling := await _best_spelling(db, piece, in_jobs, other_names)):
            return None
        spellings[piece] = spelling
    return re.sub(r"[^ .]+", lambda piece: spellings.get(piece[0], piece[0]), terms.text) if spellings else None


async def _best_spelling(db: DbConnection, piece: str, in_jobs: bool, other_names: Sequence[str]) -> str | None:
    """Prefer a whole word to the start of one, which someone may still be typing. Then prefer the commoner."""
    near = "|".join(_variants(piece))
    pattern = f"(?:^|[^a-z0-9])((?:{near})[a-z0-9]*)"
    words = await queries.search.words_like(
        db, like_patterns=_intact_parts(piece), regex=pattern, in_jobs=in_jobs, limit=_SAMPLE_SIZE
    )
    words += (found[1] for name in other_names if (found := re.search(pattern, name)))
    whole = [word for word in words if re.fullmatch(near, word)]
    counts = Counter(whole or [found[0] for word in words if (found := re.match(near, word))])
    return min(counts, key=lambda word: (-counts[word], -len(word), word), default=None)


def _variants(piece: str) -> list[str]:
    """Return a regular expression for each way in which the piece may be a typo, with the longest spellings first."""
    cuts = [(regex_escape(piece[:index]), piece[index:]) for index in range(len(piece))]
    return [
        *(head + _LETTER + regex_escape(rest) for head, rest in cuts),
        *(head + regex_escape(rest[1] + rest[0] + rest[2:]) for head, rest in cuts[:-1]),
        *(head + _LETTER + regex_escape(rest[1:]) for head, rest in cuts),
        *(head + regex_escape(rest[1:]) for head, rest in cuts),
    ]


def _intact_parts(piece: str) -> list[str]:
    """Return LIKE patterns of which every variant matches one. They spare most names the regular expression.

    A typo is in the piece's last third, in its first third, or else leaves both of its ends intact.
    """
    third, middle = len(piece) // 3, len(piece) // 2
    parts = [[piece[:-third]], [piece[third:]], [piece[: third - 1], piece[len(piece) - third + 1 :]]]
    if third < 4:  # the two ends would be too short to rule anything out, but one half is always intact
        parts = [[piece[:middle]], [piece[middle + 1 :]]]
    return [f"%{'%'.join(map(like_escape, part))}%" for part in parts]
