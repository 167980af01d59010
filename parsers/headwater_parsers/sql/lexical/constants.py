"""Find the constants in a text's formulas, and hash their values.

A fingerprint ignores plain literals, because they cannot change which field feeds which. Some of them are still part of
a formula, so they tell apart the versions of one template:

    insert into t select x * 0.19, 42 from a where y = 7
    -> 0.19 is in a formula. 42 is a value with no source field, and 7 only filters rows.

A literal that is a whole column of a CTE or a subquery, or whose alias a later item uses, may reach a formula by name,
so it counts too.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xxhash import xxh3_64_intdigest, xxh32_hexdigest

from headwater_parsers.sql.lexical.tokens import LexedText

_Clause = Literal["list", "filter", "other"]
_CLAUSE_BY_KEYWORD: dict[str, _Clause] = {
    **dict.fromkeys(("select", "set", "update", "values", "returning"), "list"),
    **dict.fromkeys(("where", "having", "qualify", "on", "limit", "offset", "fetch"), "filter"),
    **dict.fromkeys(("from", "join", "using", "apply", "insert", "merge", "create", "union", ";"), "other"),
}
_BEFORE_SUBQUERY = frozenset({"from", "join", "using", "apply", "lateral", ","})
_DATE = r"(?:19|20)\d\d[-/._]?(?:0[1-9]|1[0-2])[-/._]?(?:0[1-9]|[12]\d|3[01])"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d:?(?:\d\d)?))?"
_DATE_TIME_OR_UUID = re.compile(
    "|".join(
        (
            r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
            rf"(?<![\d.]){_DATE}(?:[t _]?(?:{_CLOCK}|\d\d(?:\d\d){{0,2}}z?))?(?!\d)",
            r"(?<![\d.])(?:\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d\d?-[a-z]{3}-(?:19|20)?\d\d|(?:19|20)\d\d-\d\d)(?!\d)",
            _CLOCK,
            r"(?<![\d.])1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)",  # Unix time, in seconds or a finer unit
        )
    ),
    re.IGNORECASE,
)
# Each of those has one of these in it, and this pattern is many times as fast.
_MAY_HAVE_DATE = re.compile(r"[-:]|(?:19|20)\d\d[/._]?[01]|[/.](?:19|20)\d\d|[\da-fA-F]{10}")
_MAX_DATES = 64


class Constants(NamedTuple):
    """Hashes of the constants in some formulas. The two numbers are 0 if there are none, and fit a bigint column."""

    exact: int = 0
    undated: int = 0  # with dates, times and uuids left out, because those often change with each run
    dates: str = ""  # a hash of each of those, in order and separated by spaces, to show which of them changed


@dataclass(slots=True)
class _Level:
    """The scanner's state within one pair of brackets."""

    inherited: _Clause = "other"  # the clause in which the bracket opened; all in a formula or a filter is part of it
    clause: _Clause = "other"
    is_item_list: bool = False  # commas here separate whole items, as in a select list or a row of VALUES
    holds_rows: bool = False  # each bracket here is a row of VALUES
    is_read: bool = False  # this is a CTE or a subquery, so another query can use its columns
    has_ctes: bool = False  # a WITH has started a list of CTEs here


def find_formula_literals(tokens: LexedText, plain_literals: set[int]) -> list[int]:
    """Return the indexes of the plain literals that may be part of a formula. A doubtful one is included."""
    found = []
    aliased: dict[str, list[int]] = {}  # the statement's literals that are only output columns so far, by alias
    level, outer, list_keyword = _Level(), list[_Level](), ""
    for index, key in enumerate(tokens.keys):
        before = tokens.key(index - 1)
        if index in plain_literals:
            clause = level.clause if level.inherited == "other" else level.inherited
            if clause == "filter":
                continue
            if level.is_read or not (level.is_item_list and _is_whole_item(tokens, index, list_keyword)):
                found.append(index)
            elif tokens.key(index + 1) == "as" and tokens.is_name(index + 2):
                aliased.setdefault(tokens.value(index + 2).lower(), []).append(index)
        elif key == "(":
            outer.append(level)
            starts_cte = level.has_ctes and before in ("as", "materialized")
            if level.holds_rows and before in ("values", ","):
                level = _Level(clause="list", is_item_list=True, is_read=level.is_read)
            else:
                is_read = level.is_read or starts_cte or before in _BEFORE_SUBQUERY
                level = _Level(level.clause if level.inherited == "other" else level.inherited, is_read=is_read)
        elif key == ")":
            level = outer.pop() if outer else level
        elif key == "," and level.clause == "filter":  # the next table of a FROM list follows a join's condition
            level.clause = "other"
        elif key in _CLAUSE_BY_KEYWORD and before not in (".", "distinct"):
            level.clause = _CLAUSE_BY_KEYWORD[key]
            level.is_item_list = level.clause == "list" and level.inherited == "other"
            level.holds_rows = level.is_item_list and key == "values"
            list_keyword = key if level.is_item_list else list_keyword
            if key == ";":
                level.is_read = level.has_ctes = False
                aliased.clear()
            elif (key == "values" and before == "from") or _starts_multi_table_insert(tokens, index):
                level.is_read = True
        elif key == "with":
            level.has_ctes |= tokens.is_name(index + 1)
        elif aliased and before not in ("as", ".", "set") and "list" in (level.clause, level.inherited):
            found += aliased.pop(tokens.value(index).lower(), ()) if tokens.is_name(index) else ()
    return sorted(found)


def _starts_multi_table_insert(tokens: LexedText, index: int) -> bool:
    """Say whether a token starts an INSERT ALL or the like, whose branches read the columns of its query."""
    following = index + 1 + (tokens.key(index + 1) == "overwrite")
    return tokens.keys[index] == "insert" and tokens.key(following) in ("all", "first", "when")


def _is_whole_item(tokens: LexedText, index: int, list_keyword: str) -> bool:
    """Say whether a literal is all that is written to a field, as in `select 42 as batch` or `set batch = 42`."""
    before, after = tokens.key(index - 1), tokens.key(index + 1)
    if list_keyword == "set":
        starts_item = before == "=" and tokens.key(index - 3) in ("set", ",")
    else:
        starts_item = before in ("select", ",") or (before == "(" and list_keyword == "values")
    return starts_item and after in (",", ")", "as", "from", "where", ";", "")


def hash_constants(texts: Iterable[str]) -> Constants:
    """Hash the values of literals, in order."""
    if not (joined := "\0".join(texts)):
        return Constants()
    if not (_MAY_HAVE_DATE.search(joined) and _DATE_TIME_OR_UUID.search(joined)):
        return Constants(exact := _hash(joined), exact)
    return Constants(_hash(joined), _hash(without_dates(joined)), " ".join(hash_dates(joined)[:_MAX_DATES]))


def hash_dates(text: str) -> list[str]:
    """Return a short hash of each date, time and uuid in a text."""
    return [xxh32_hexdigest(date.lower().encode()) for date in _DATE_TIME_OR_UUID.findall(text)]


def without_dates(text: str) -> str:
    """Replace each date, time and uuid in a text with a question mark."""
    return _DATE_TIME_OR_UUID.sub("?", text)


def combine_constants(parts: Iterable[Constants]) -> Constants:
    """Return the constants of several texts that are analysed together."""
    present = [part for part in parts if part.exact]
    if len(present) < 2:
        return present[0] if present else Constants()
    exact, undated, dates = zip(*present, strict=True)
    return Constants(_hash(repr(exact)), _hash(repr(undated)), " ".join(" ".join(dates).split()[:_MAX_DATES]))


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass")) - 2**63
