"""Detect from its tokens that a statement is truncated, is an unrendered template, or is too deeply nested to parse."""

from headwater_parsers.sql.dialects import DialectRules, word_set
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.text.tokens import CLOSING_BRACKETS, DEPTH_CHANGES, OPENING_BRACKETS, TokenSpan

# sqlglot's compiled parser recurses on the C stack. Overflowing that stack crashes the process instead of raising an
# exception.
MAX_NESTING = 120

_CANNOT_END_STATEMENT = word_set(
    """, . ( = + - / < > <= >= <> != || :: SELECT FROM WHERE JOIN ON AND OR NOT AS IN SET UNION WHEN THEN ELSE CASE
    USING INTO WITH HAVING LEFT RIGHT INNER OUTER FULL CROSS BETWEEN LIKE DISTINCT"""
) | {"GROUP BY", "ORDER BY", "PARTITION BY"}
_PREFIX_OPERATORS = frozenset({"NOT", "-", "+", "~", "!"})
_AFFECTS_DEPTH = _PREFIX_OPERATORS | {*OPENING_BRACKETS, *CLOSING_BRACKETS, "CASE", "END", "<", ">"}


def check_complete(statement: TokenSpan, rules: DialectRules) -> None:
    """Raise an error with a pending gap if the statement should not be given to sqlglot."""
    words = statement.words
    if len(words) > MAX_NESTING or "{" in words:
        _check_nesting(statement)
    has_open_bracket = sum(filter(None, map(DEPTH_CHANGES.get, words))) > 0
    ends_text = statement.truncated or statement.is_end_of_text()
    if (
        statement.truncated
        or has_open_bracket
        or _ends_mid_clause(statement)
        or (ends_text and _join_lacks_condition(statement, rules))
    ):
        if ends_text:
            raise SqlAnalysisError("truncated_sql", "the text ends in the middle of the statement")
        raise SqlAnalysisError("parse_failure", "the statement is unfinished")


def _check_nesting(statement: TokenSpan) -> None:
    depth = case_depth = type_depth = prefix_operators = 0
    for index, word in enumerate(statement.words):
        if word not in _AFFECTS_DEPTH:
            prefix_operators = 0
            continue
        if word in OPENING_BRACKETS:
            depth += 1
            if word == "{" and statement.word(index + 1) in ("{", "%") and statement.is_adjacent(index + 1):
                raise SqlAnalysisError("dynamic_sql", "the SQL is a template that was not rendered")
        elif word in CLOSING_BRACKETS:
            depth -= 1
        elif word in ("CASE", "END"):
            case_depth = max(case_depth + (1 if word == "CASE" else -1), 0)
        elif word == "<" and statement.word(index - 1) in ("ARRAY", "STRUCT", "MAP"):
            type_depth += 1
        elif word == ">" and type_depth:
            type_depth -= 1
        prefix_operators = prefix_operators + 1 if word in _PREFIX_OPERATORS else 0
        if depth + case_depth + type_depth + prefix_operators > MAX_NESTING:
            raise SqlAnalysisError("unsupported_sql", f"the SQL is nested more than {MAX_NESTING} deep")


def _ends_mid_clause(statement: TokenSpan) -> bool:
    before, last = statement.word(len(statement) - 2), statement.word(len(statement) - 1)
    if "/" in (before, last) and "@" in statement.words:  # a path in a stage can end with a slash or with any word
        return False
    return last == "." or (last in _CANNOT_END_STATEMENT and before not in (".", ":", "@", "AS"))


def _join_lacks_condition(statement: TokenSpan, rules: DialectRules) -> bool:
    """Return whether the statement ends with a JOIN that has no ON.

    sqlglot accepts such a join, but it shows that the text was truncated, perhaps in the middle of the table's name.
    """
    words = statement.words
    if "JOIN" not in words[-8:]:
        return False
    index = next((index for index in range(len(words) - 1, max(len(words) - 9, 0), -1) if words[index] == "JOIN"), None)
    if (
        index is None
        or {"ON", "USING", "(", ")", ",", "WHERE"} & set(words[index:])
        or "NATURAL" in words[index - 3 : index]
    ):
        return False
    if rules.paths_in_from and statement.word(index + 2) == "." and words[index + 1] in words[:index]:
        return False
    return words[index - 1] in ("LEFT", "RIGHT", "FULL", "OUTER", "INNER")
