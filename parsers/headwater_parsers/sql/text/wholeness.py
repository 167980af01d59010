"""Tell from its tokens that a statement is cut short, still a template, or too deep to parse."""

from headwater_parsers.sql.dialects import Rules, word_set
from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.text.tokens import CLOSERS, OPENERS, Statement

# Compiled, sqlglot's parser recurses on the C stack, where running out is a crash and not an exception.
MAX_NESTING = 120

_NO_LAST_WORD = word_set(
    """, . ( = + - / < > <= >= <> != || :: SELECT FROM WHERE JOIN ON AND OR NOT AS IN SET UNION WHEN THEN ELSE CASE
    USING INTO WITH HAVING LEFT RIGHT INNER OUTER FULL CROSS BETWEEN LIKE DISTINCT"""
) | {"GROUP BY", "ORDER BY", "PARTITION BY"}
_PREFIX_OPERATORS = frozenset({"NOT", "-", "+", "~", "!"})


def check_whole(statement: Statement, rules: Rules) -> None:
    depth = cases = types = prefixes = 0
    for at, word in enumerate(statement.words):
        if word in OPENERS:
            depth += 1
            if word == "{" and statement.word(at + 1) in ("{", "%") and statement.touches(at + 1):
                raise UnreadableError("dynamic_sql", "the SQL is a template that was not rendered")
        elif word in CLOSERS:
            depth -= 1
        elif word in ("CASE", "END"):
            cases = max(cases + (1 if word == "CASE" else -1), 0)
        elif word == "<" and statement.word(at - 1) in ("ARRAY", "STRUCT", "MAP"):
            types += 1
        elif word == ">" and types:
            types -= 1
        prefixes = prefixes + 1 if word in _PREFIX_OPERATORS else 0
        if depth + cases + types + prefixes > MAX_NESTING:
            raise UnreadableError("unsupported_sql", f"the SQL is nested more than {MAX_NESTING} deep")
    ends_text = statement.cut or statement.ends_text()
    if statement.cut or depth > 0 or _dangles(statement) or (ends_text and _join_lacks_condition(statement, rules)):
        if ends_text:
            raise UnreadableError("truncated_sql", "the text ends in the middle of the statement")
        raise UnreadableError("parse_failure", "the statement is unfinished")


def _dangles(statement: Statement) -> bool:
    before, last = statement.word(len(statement) - 2), statement.word(len(statement) - 1)
    if last == "/" and "@" in statement.words:  # a stage's folder
        return False
    return last == "." or (last in _NO_LAST_WORD and before not in (".", ":", "@", "AS"))


def _join_lacks_condition(statement: Statement, rules: Rules) -> bool:
    """sqlglot accepts a last JOIN with no ON, though even the name of its table may be cut."""
    words = statement.words
    at = next((at for at in range(len(words) - 1, max(len(words) - 9, 0), -1) if words[at] == "JOIN"), None)
    if at is None or {"ON", "USING", "(", ")", ",", "WHERE"} & set(words[at:]) or "NATURAL" in words[at - 3 : at]:
        return False
    if rules.paths_in_from and statement.word(at + 2) == "." and words[at + 1] in words[:at]:
        return False
    return words[at - 1] in ("LEFT", "RIGHT", "FULL", "OUTER", "INNER")
