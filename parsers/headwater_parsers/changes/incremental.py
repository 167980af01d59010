"""Undo an incremental model's `is_incremental()` branches, which production takes and an empty CI schema does not."""

import re

from headwater_parsers.changes.outlines import digest
from headwater_parsers.changes.texts import words_of

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_TAG = re.compile(r"\{%[-+]?\s*(\w+)(.*?)[-+]?%\}", re.DOTALL)
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_NOT_OF_INPUTS = re.compile(
    r"\bselect\b(?:(?!\bselect\b).)*?\{\{\s*this\s*\}\}|\{\{.*?\}\}|--[^\n]*|'[^']*'", re.DOTALL | re.IGNORECASE
)
_CONDITION = re.compile(r"\s*\(?\s*(not\s+)?is_incremental\(\s*\)\s*\)?\s*")


def as_first_run(sql: str, template: str, dialect: str | None) -> tuple[str, str]:
    """The SQL that builds the table afresh, and a digest of what later runs do instead.

    A branch that cannot be told in the SQL stays there, and then shows as a change.
    """
    later_runs = []
    for before, later, first in _branches(_COMMENT.sub("", template)):
        later_runs.append(words_of(_EXPRESSION.sub(lambda found: "".join(found[0].split()), later), dialect))
        if (
            later.strip()
            and not _EXPRESSION.match(later.strip())
            and not _TAG.search(later + first)
            and not _EXPRESSION.search(first)
        ):
            # The words just before the branch tell it from the same words elsewhere.
            lead = _EXPRESSION.split(_TAG.sub("{{}}", before))[-1].split()[-4:]
            pattern = rf"({_pattern(' '.join(lead))})\s*{_pattern(later)}"
            if match := re.search(pattern, sql, re.DOTALL):
                sql = f"{sql[: match.end(1)]}\n{first}\n{sql[match.end() :]}"
    return sql, digest(later_runs)


def names_in_later_runs(template: str) -> frozenset[str]:
    """The words, in lower case, that may be columns of its inputs in branches that CI does not compile."""
    branches = (later for _, later, _ in _branches(_COMMENT.sub("", template)))
    return frozenset(word for one in branches for word in re.findall(r"\w+", _NOT_OF_INPUTS.sub(" ", one).lower()))


def _branches(template: str) -> list[tuple[str, str, str]]:
    """For each `if`: the text before it, its text for later runs, and its text for the first."""
    found = []
    open_ifs: list[list[re.Match[str]]] = []
    for tag in _TAG.finditer(template):
        if tag[1] == "if":
            open_ifs.append([tag])
        elif tag[1] in ("else", "elif") and open_ifs:
            open_ifs[-1].append(tag)
        elif tag[1] == "endif" and open_ifs:
            start, *middle = open_ifs.pop()
            if "is_incremental" not in start[2]:
                continue
            then = template[start.end() : (middle[0] if middle else tag).start()]
            otherwise = template[middle[0].end() : tag.start()] if middle else ""
            negated = (plain := _CONDITION.fullmatch(start[2])) and plain[1]
            found.append((template[: start.start()], *((otherwise, then) if negated else (then, otherwise))))
    return found


def _pattern(text: str) -> str:
    """Matches what the text compiles to. An expression gives part of a line, and at the end all the rest of it."""
    pieces = [r"\s*".join(map(re.escape, piece.split())) for piece in _EXPRESSION.split(text)]
    return r"\s*[^\n]{1,2000}?\s*".join(pieces) + (r"(?=\n|\Z)" if len(pieces) > 1 and not pieces[-1] else "")
