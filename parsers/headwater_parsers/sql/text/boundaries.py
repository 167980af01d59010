"""Find where a statement ends: at a semicolon or, in T-SQL, wherever the next one begins."""

import re

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.text.tokens import CLOSERS, OPENERS, Statement

_DELIMITER = re.compile(r"^[ \t]*delimiter[ \t]+(\S+)[ \t]*\r?$", re.IGNORECASE | re.MULTILINE)
_WRITES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE"})
_ALWAYS_START = word_set(
    """BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE CREATE DBCC DEALLOCATE DECLARE DENY ELSE END GOTO GRANT
    OPEN PRINT RAISERROR RETURN REVOKE ROLLBACK SAVE TRUNCATE USE WAITFOR WHILE"""
)
_MAY_START = _WRITES | {
    "UPDATE STATISTICS",
    "SELECT",
    "SET",
    "IF",
    "EXEC",
    "EXECUTE",
    "WITH",
    "FETCH",
    "DROP",
    "ALTER",
    "THROW",
}
_OBJECTS = word_set(
    """TABLE VIEW PROC PROCEDURE FUNCTION INDEX TRIGGER SCHEMA DATABASE SEQUENCE SYNONYM TYPE USER ROLE STATISTICS
    EXTERNAL"""
)
_BEFORE_QUERY = frozenset({"UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR"})


def with_semicolons(sql: str) -> str:
    """Undo the MySQL client's DELIMITER, keeping every line where it is."""
    first, *rest = _DELIMITER.split(sql)
    return first + "".join(text.replace(mark, ";") for mark, text in zip(rest[::2], rest[1::2], strict=True))


def semicolon(text: Statement, start: int) -> int:
    try:
        return text.words.index(";", start)
    except ValueError:
        return len(text)


def is_go(text: Statement, at: int) -> bool:
    """GO is no reserved word: it ends a batch only at the start of a line that holds at most a count."""
    if text.words[at] != "GO":
        return False
    line = text.tokens[at].line
    alone = at + 1 == len(text) or text.tokens[at + 1].line > line or text.words[at + 1].strip(";0123456789") == ""
    return alone and (at == 0 or text.tokens[at - 1].line < line or text.words[at - 1] == ";")


def batch_statement_end(text: Statement, start: int, condition: bool = False) -> int:
    """The end of a T-SQL statement, or of the condition of an IF or WHILE."""
    words = text.words
    verb = "" if condition else words[start]
    awaited = _awaited(verb)
    depth, cases = int(verb == "("), 0
    for at in range(start + 1, len(words)):
        word, before = words[at], words[at - 1]
        if word == ";" or (word == "GO" and is_go(text, at)):
            return at
        if word in OPENERS or word in CLOSERS:
            if word == "(" and not depth and verb == "INSERT" and text.word(at + 1) == "SELECT":
                awaited = frozenset()
            depth += 1 if word in OPENERS else -1
        elif depth > 0 or before in (".", "@"):
            continue
        elif word == "CASE" or (cases and word in ("ELSE", "END")):
            cases += (word == "CASE") - (word == "END")
        elif word == "WITH" and before == "AS":  # the query of a view
            awaited = frozenset({"SELECT"})
        elif word in awaited:
            verb = word if verb == "WITH" else verb
            awaited = _awaited(word) if word in _WRITES else frozenset()
        elif verb in ("GRANT", "REVOKE", "DENY") and before in (verb, ",", "WITH"):
            continue
        elif word in _ALWAYS_START or (word in _MAY_START and _starts(text, at, verb)):
            return at
    return len(words)


def _awaited(verb: str) -> frozenset[str]:
    """Words that would start a statement, but of which this kind of statement still needs one."""
    if verb == "WITH":
        return _WRITES | {"SELECT"}
    if verb == "INSERT":
        return frozenset({"SELECT", "VALUES", "EXEC", "EXECUTE"})
    return frozenset({"SET"} if verb == "UPDATE" else ())


def _starts(text: Statement, at: int, verb: str) -> bool:
    word, before, after = text.words[at], text.words[at - 1], text.word(at + 1)
    if word == "SELECT":
        return before not in _BEFORE_QUERY
    if word in _WRITES:
        referential = before == "ON" and verb in ("ALTER", "CREATE")
        return before not in ("THEN", "FOR", "BULK") and after not in ("JOIN", "(") and not referential
    if word == "SET":
        return before not in ("UPDATE", "DELETE") and not (verb == "ALTER" and after != "@" and after != "NOCOUNT")
    if word == "IF":
        return not (verb in ("DROP", "ALTER") and after == "EXISTS" and text.word(at + 2) != "(")
    if word == "WITH":
        named = text.closing(at + 2) + 1 if text.word(at + 2) == "(" else at + 2
        return before != "AS" and text.word(named) == "AS" and text.word(named + 1) == "("
    if word == "FETCH":
        return before not in ("ROW", "ROWS")
    if word in ("DROP", "ALTER"):
        return before != "OR" and after in _OBJECTS
    return before != "WITH"
