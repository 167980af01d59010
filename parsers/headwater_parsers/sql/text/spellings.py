"""Respell the forms of Teradata, MySQL, Hive and T-SQL that sqlglot misses, as forms that have the same lineage.

    SELECT amount (INTEGER, FORMAT '99') (NAMED total) FROM a
    -> SELECT amount :: INTEGER AS total FROM a

Each function takes the tokens and the index of a word, and returns the edits to make there.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from sqlglot.tokenizer_core import Token, TokenType

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.tokens import QUOTED, STRING, TokenCursor, TokenSpan, tokenise_sql

_TYPES = word_set(
    """BYTEINT SMALLINT INT INTEGER BIGINT DEC DECIMAL NUMERIC NUMBER FLOAT REAL CHAR CHARACTER VARCHAR DATE TIME
    TIMESTAMP"""
)
_BUCKET = re.compile(r"^/s3/([^/]+?)\.s3[\w.-]*\.amazonaws\.com|^/gs/storage\.googleapis\.com/", re.IGNORECASE)
_ALL_COLUMNS_BUT = re.compile(r"\((\w+(?:\|\w+)*)\)\?\+\.\+")
_XQUERY_VALUE = re.compile(r'sql:(?:column|variable)\(\s*"([@\w.\[\]]+)"')
_OPPOSITES = {"=": "<>", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
_CASE_ATTRIBUTES = word_set("CASESPECIFIC CS UPPERCASE UC")
_TIME_UNITS = word_set("YEAR MONTH DAY HOUR MINUTE SECOND")
_AFTER_SCRIPT = frozenset({"FROM", ";", "CLUSTER BY", "DISTRIBUTE BY", "SORT BY", "INSERT", "WHERE"})
_VALUE_ENDS = frozenset(
    {
        TokenType.DATE,
        TokenType.CURRENT_TIMESTAMP,
        TokenType.VAR,
        TokenType.NUMBER,
        TokenType.R_PAREN,
        TokenType.END,
        TokenType.CURRENT_DATE,
    }
)


class _Edit(NamedTuple):
    """Some SQL to put in the place of the tokens from `start` up to `end`."""

    start: int
    end: int
    sql: str = ""


def _attributes(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell a cast or a list of attributes that follows a value in parentheses."""
    first, before = text.word(index + 1), text.word(index - 1)
    if first == "INTERVAL" and before == ")" and text.word(index + 2) in _TIME_UNITS:
        yield _Edit(index, text.closing_bracket(index) + 1, "::INTERVAL")
    if not index or not (first in _TYPES or first in _CASE_ATTRIBUTES or first in ("FORMAT", "TITLE", "NAMED", "NOT")):
        return
    follows_value = text.tokens[index - 1].token_type in _VALUE_ENDS or before in (STRING, QUOTED)
    if not follows_value or (first in ("DATE", "TIME") and before in grammar.dialect.parser_class.FUNCTIONS):
        return
    end, cast, alias = text.closing_bracket(index), "", ""
    for part in text.part(index + 1, end).split(","):
        words = part.words
        after_type = part.closing_bracket(1) + 1 if part.word(1) == "(" else 1
        if words[0] in _TYPES and part.word(after_type) in ("", "FORMAT", "CHARACTER SET", "WITH"):
            cast = f"::{part.part(0, after_type).text()}"
        elif words[0] == "NAMED" and len(words) == 2:
            alias = "" if text.word(end + 1) == "AS" else f" AS {part.part(1).text()}"
        elif not _is_display_attribute(words):
            return
    yield _Edit(index, end + 1, cast + alias)


def _table_operator(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell `f (ON a PARTITION BY x USING ...)` as a table function that takes the table."""
    if text.word(index - 1) != "(" or text.word(index - 3) not in ("FROM", "JOIN", ",", "."):
        return
    position, separator = index, ""
    for on in (later for later in text.top_level_indexes(index) if text.words[later] == "ON"):
        yield _Edit(position, on + 1, f"{separator} TABLE")
        cursor, separator = TokenCursor(text, on + 1), ","
        _ = cursor.read_parenthesised() or cursor.read_name()
        position = cursor.index
    yield _Edit(position, text.closing_bracket(index - 1))


def _is_display_attribute(words: list[str]) -> bool:
    if words[1:] == [STRING]:
        return words[0] in ("FORMAT", "TITLE")
    return words[:-1] in ([], ["NOT"]) and words[-1] in _CASE_ATTRIBUTES


def _constructor(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    if text.word(index + 2) == "(" and text.tokens[index + 1].token_type is not TokenType.ALIAS:
        yield _Edit(index, index + 1)


def _period_bound(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    if text.word(index + 1) == "(" and text.is_adjacent(index + 1) and text.word(index + 2) not in _TYPES | {"FORMAT"}:
        yield _Edit(index, index + 1, f"PERIOD_{text.words[index]}")


def _interval_qualifier(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the `DAY(4) TO SECOND` after a difference of times."""

    def unit_end(unit: int) -> int:
        return text.closing_bracket(unit + 1) + 1 if text.word(unit + 1) == "(" else unit + 1

    end = unit_end(index)
    has_second_unit = text.word(end) == "TO" and text.word(end + 1) in _TIME_UNITS
    follows_value = index and text.tokens[index - 1].token_type in _VALUE_ENDS
    if follows_value and (has_second_unit or (end == index + 4 and text.word(index + 2).isdigit())):
        yield _Edit(index, unit_end(end + 1) if has_second_unit else end)


def _interval_precision(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell a cast to `INTERVAL DAY(4) TO SECOND` as one to INTERVAL."""
    if text.word(index - 1) == "AS" and text.word(index + 1) in _TIME_UNITS:
        last = max(text.top_level_indexes(index))
        yield _Edit(index + 1, text.closing_bracket(last) + 1)


def _period_type(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell a cast to `PERIOD(DATE)`, since a cast's type does not affect lineage."""
    if text.word(index - 1) == "AS" and text.word(index + 1) == "(" and text.word(index + 2) in _TYPES:
        yield _Edit(index, text.closing_bracket(index + 1) + 1, "VARCHAR")


def _period_operator(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    if index and (text.tokens[index - 1].token_type in _VALUE_ENDS or text.words[index - 1] == QUOTED):
        yield _Edit(index, index + 1, "=" if text.words[index] == "OVERLAPS" else "||")


def _loop_cursor(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the cursor's name from `FOR row AS name CURSOR FOR query DO`."""
    if text.word(index - 4) == "FOR" and text.word(index - 2) == "AS" and text.word(index + 1) == "FOR":
        yield _Edit(index - 1, index + 2)


def _with_error(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    if text.words[index - 1 : index + 2] == ["WITH", "ERROR", ")"]:
        yield _Edit(index - 1, index + 1)


def _hash_by(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the HASH BY RANDOM that spreads the rows of an INSERT."""
    if text.words[index + 1 : index + 3] == ["BY", "RANDOM"]:
        yield _Edit(index, index + 3)


def _error_logging(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    if "ERRORS" in text.words[index + 1 : index + 3]:
        yield _Edit(index, text.find((";",), index) or len(text))


def _all_rows(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the ALL that ends a DELETE or UPDATE, and add the FROM that a DELETE may leave out."""
    end = text.find((";",), index) or len(text)
    statement = text.part(index, end)
    if text.words[index] == "DELETE" and text.word(index - 1) in ("", ";") and statement.find(("FROM",)) is None:
        yield _Edit(index + 1, index + 1, "FROM")
    if text.word(end - 1) == "ALL" and text.word(index - 1) in ("", ";"):
        yield _Edit(end - 1, end)
    elif (other := statement.find(("ELSE",))) and statement.word(other + 1) == "INSERT":  # an upsert is two writes
        yield _Edit(index + other, index + other + 1, ";")


def _update_from(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Give the last table of `UPDATE t FROM a SET` an alias, because sqlglot would take SET for one."""
    if text.word(index - 2) in ("FROM", ".") or (text.word(index - 2) == "," and text.word(index + 2) == "="):
        yield _Edit(index, index, f"AS {text.part(index - 1, index).text()}")


def _table_options(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the options between a new table's name and its columns, as in `t, NO FALLBACK (id INT)`."""
    cursor = TokenCursor(text, index + 1)
    creates = "CREATE" in text.words[max(index - 4, 0) : index]
    if creates and cursor.read_name() and cursor.word == "," and (end := text.find(("(", "AS", ";"), cursor.index)):
        yield _Edit(cursor.index, end)


def _bare_values(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Add the VALUES that `INSERT t (1, 'a')` leaves out."""
    cursor = TokenCursor(text, index + 1 + (text.word(index + 1) == "INTO"))
    if cursor.word == "VALUES":  # the INSERT of a MERGE
        return
    if cursor.read_name() and (group := text.part(cursor.index, text.closing_bracket(cursor.index) + 2)):
        is_last = group.word(0) == "(" and (group.words[-1] == ";" or cursor.index + len(group) == len(text))
        if is_last and "SELECT" not in group.words:
            yield _Edit(cursor.index, cursor.index, "VALUES")


def _negated_comparison(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell `amount NOT < 0` as `amount >= 0`."""
    if opposite := _OPPOSITES.get(text.word(index + 1)):
        yield _Edit(index, index + 2, opposite)


def _merged_values(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Put the row of `MERGE ... USING VALUES (1, 'a') AS s (id, name)` in parentheses."""
    if text.words[index + 1 : index + 3] == ["VALUES", "("]:
        end = text.closing_bracket(index + 2) + 1
        yield _Edit(index + 1, index + 1, "(")
        yield _Edit(end, end, ")")


def object_store_url(location: str) -> str:
    """Return the URL of a Teradata LOCATION, such as `s3://bucket/orders` for `/s3/bucket.s3.amazonaws.com/orders`."""
    return _BUCKET.sub(lambda match: f"s3://{match[1]}" if match[1] else "gs://", location)


def _object_store(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell `FROM (LOCATION = '/s3/bucket.s3.amazonaws.com/orders' ...)` as Spark names a file."""
    follows_from = text.word(index - 1) == "(" and text.word(index - 2) in ("FROM", "JOIN")
    if follows_from and text.words[index + 1 : index + 3] == ["=", STRING]:
        url = object_store_url(text.tokens[index + 2].text)
        yield _Edit(index - 1, text.closing_bracket(index - 1) + 1, 'text."{}"'.format(url.replace('"', '""')))


def _character_set(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    end = index + 1 + (text.words[index] == "CHARACTER")
    if "SET" in text.word(end - 1) and text.word(end + 1) == ")" and text.word(index - 1) == ")":
        yield _Edit(index, end + 1)


def _join_index(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """A join index has a query, but no other SQL can read it."""
    if text.words[max(index - 2, 0) : index] == ["CREATE", "JOIN"]:
        yield _Edit(index - 2, text.find((";",), index) or len(text))


def _definer(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove a view's `DEFINER = user@host`."""
    ends = (later for later in range(index, index + 16) if text.word(later) in ("VIEW", "SQL SECURITY", "(", ";"))
    end = next(ends, index)
    end += 2 * (text.words[end - 1 : end + 2] == ["CURRENT_USER", "(", ")"])
    if (
        text.word(index + 1) == "="
        and text.word(end) in ("VIEW", "SQL SECURITY")
        and ")" not in text.words[index : end - 1]
    ):
        yield _Edit(index, end)


def _script(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell Hive's `TRANSFORM(a) USING 'script' AS b, c`, and its MAP and REDUCE, as one call for each column."""
    is_transform = text.words[index] == "TRANSFORM"
    if not is_transform and text.word(index + 1) in ("(", "<", ",", ".", "FROM", "AS", ""):
        return
    using = text.find(("USING", ";", "FROM", "SELECT"), index)
    if not using or text.words[using : using + 2] != ["USING", STRING]:
        return
    end = text.find(_AFTER_SCRIPT, using) or max(text.top_level_indexes(using)) + 1
    if text.word(end - 1) == "(":
        end = text.closing_bracket(end - 1) + 1
    listed = text.part(using + 3, text.find(("ROW", "RECORDREADER"), using) or end).part(0, max(end - using - 3, 0))
    listed = TokenCursor(listed).read_parenthesised() or listed
    names = [part.part(0, 1).text() for part in listed.split(",")] if text.word(using + 2) == "AS" else ["key", "value"]
    inputs = text.part(index + 2, text.closing_bracket(index + 1)) if is_transform else text.part(index + 1, using)
    items = ", ".join(f"SCRIPT({inputs.text()}) AS {name}" for name in names)
    yield _Edit(index, end, items if is_transform else f"SELECT {items}")


def _all_columns_but(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Respell the regular expression with which Hive selects all the columns but some."""
    if match := _ALL_COLUMNS_BUT.fullmatch(text.tokens[index].text):
        yield _Edit(index, index + 1, f"* EXCEPT (`{match[1].replace('|', '`, `')}`)")


def _xquery_values(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Append to the XQuery of an XML method each column and variable that it takes from the SQL around it."""
    is_method = text.word(index - 1) == "." and text.words[index + 1 : index + 3] == ["(", STRING]
    if is_method and (names := _XQUERY_VALUE.findall(text.tokens[index + 2].text)):
        yield _Edit(index + 3, index + 3, "".join(f" + {name}" for name in names))


def _language_then_security(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """sqlglot makes one token of the middle of `LANGUAGE sql SECURITY DEFINER`."""
    if text.word(index - 1) == "LANGUAGE":
        yield _Edit(index, index + 1, "sql")


def _assignment_in_case(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Put `THEN @v := value` in parentheses."""
    if text.word(index - 2) == "@" and text.word(index - 3) in ("THEN", "ELSE", "WHEN"):
        end = text.find(("WHEN", "THEN", "ELSE", "END", ";"), index)
        if end is not None and text.words[end] != ";":
            yield _Edit(index - 2, index - 2, "(")
            yield _Edit(end, end, ")")


def _scheduling_modifier(text: TokenSpan, index: int, grammar: Grammar) -> Iterable[_Edit]:
    """Remove the words that only say how a write waits for locks or treats errors."""
    end = index + 1
    while text.word(end) in ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE"):
        end += 1
    if end > index + 1 and text.word(end) not in ("SET", "(", "."):
        yield _Edit(index + 1, end)


_Respelling = Callable[[TokenSpan, int, Grammar], Iterable[_Edit]]
_RESPELLINGS: Mapping[str, Mapping[str, _Respelling]] = {
    "bteq": {
        "(": _attributes,
        "NEW": _constructor,
        "INTERVAL": _interval_precision,
        "PERIOD": _period_type,
        "CURSOR": _loop_cursor,
        **dict.fromkeys(("OVERLAPS", "P_INTERSECT", "LDIFF", "RDIFF"), _period_operator),
        "ON": _table_operator,
        "SET": _update_from,
        "TABLE": _table_options,
        "INSERT": _bare_values,
        "INDEX": _join_index,
        "NOT": _negated_comparison,
        "USING": _merged_values,
        "LOCATION": _object_store,
        **dict.fromkeys(("CHARACTER", "CHARACTER SET"), _character_set),
        "ERROR": _with_error,
        "HASH": _hash_by,
        "LOGGING": _error_logging,
        **dict.fromkeys(("BEGIN", "END"), _period_bound),
        **dict.fromkeys(("DELETE", "UPDATE"), _all_rows),
        **dict.fromkeys(_TIME_UNITS, _interval_qualifier),
    },
    "beeline": {QUOTED: _all_columns_but, **dict.fromkeys(("TRANSFORM", "MAP", "REDUCE"), _script)},
    "sqlcmd": dict.fromkeys(("VALUE", "QUERY", "EXIST", "MODIFY"), _xquery_values),
    "psql": {"SQL SECURITY": _language_then_security},
    "mysql": {
        ":=": _assignment_in_case,
        "DEFINER": _definer,
        **dict.fromkeys(("INSERT", "REPLACE", "UPDATE", "DELETE"), _scheduling_modifier),
    },
}


def respell(text: TokenSpan, grammar: Grammar) -> TokenSpan:
    """Return the tokens of a whole text, respelt."""
    respellings = _RESPELLINGS.get(grammar.rules.client)
    if not respellings or respellings.keys().isdisjoint(text.words):
        return text
    found = (respellings[word](text, index, grammar) for index, word in enumerate(text.words) if word in respellings)
    edits = sorted(edit for some in found for edit in some)
    if not edits:
        return text
    tokens: list[Token] = []
    words: list[str] = []
    position = 0
    for start, end, sql in edits:
        if start >= position:
            new, place = tokenise_sql(sql, grammar), text.tokens[min(start, len(text) - 1)]
            tokens += text.tokens[position:start]
            tokens += (Token(t.token_type, t.text, place.line, place.col, place.start, place.end) for t in new.tokens)
            words += text.words[position:start] + new.words
            position = end
    return TokenSpan(text.sql, tokens + text.tokens[position:], words + text.words[position:], text.truncated)
