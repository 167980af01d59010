"""Classify each statement by its effect: it may write, it changes the session's state, or it does nothing."""

import re
from collections.abc import Iterator
from typing import Literal

from headwater_parsers.sql.built_in_functions import is_built_in_function
from headwater_parsers.sql.built_in_procedures import moves_data
from headwater_parsers.sql.dialects import dialect_rules, word_set
from headwater_parsers.sql.lexical.defaults import changes_defaults
from headwater_parsers.sql.lexical.tokens import DOLLAR_QUOTED, STRING, UNTERMINATED, LexedText
from headwater_parsers.sql.lexical.variables import find_assignments

StatementEffect = Literal["nothing", "context", "write"]

_QUERY_KEYWORDS = frozenset({"select", "with", "values", "table", "(", "from"})
# A statement that starts with one of these neither writes nor changes the defaults.
_NO_EFFECT_KEYWORDS = frozenset(
    """show describe desc list ls grant revoke deny commit rollback abort end savepoint save release start
    vacuum analyze analyse checkpoint listen unlisten notify lock unlock fetch move close deallocate reset unset
    discard print collect help""".split()  # noqa: SIM905
)
_TRANSACTION_WORDS = frozenset(
    {"", ";", "transaction", "tran", "work", "isolation", "read", "name", "deferrable", "distributed"}
)
_WRITE_KEYWORDS = frozenset({"into", "insert", "update", "delete", "merge", "create", "drop", "alter", "truncate"})
_PROCEDURES_THAT_RUN_SQL = word_set(
    "dblink_exec sp_executesql sp_rename sp_execute sp_prepexec sp_add_jobstep sp_update_jobstep xp_cmdshell"
)
_WORDS_THAT_MAY_WRITE = _WRITE_KEYWORDS | _PROCEDURES_THAT_RUN_SQL
_ROUTINE_KINDS = word_set("procedure proc function trigger task event package")
_MAY_CHANGE_DEFAULTS = re.compile(
    r"(?:^|;)\s*(?:use|create\s+(?:or\s+replace\s+)?(?:schema|database))\s|search_path", re.I
)


def find_effects(tokens: LexedText) -> set[StatementEffect]:
    """Return the effects of all the statements in a text.

    A statement that is unfamiliar or truncated counts as a write.
    """
    effects: set[StatementEffect] = {"write"} if tokens.key(len(tokens.keys) - 1) == UNTERMINATED else set()
    if any(_changes_state(tokens, start, end) for start, end in session_statements(tokens)):
        effects.add("context")
    if any(_may_write(tokens, start, end) for start, end in tokens.statements()):
        effects.add("write")
    return effects


def has_effect(tokens: LexedText, start: int, end: int) -> bool:
    """Return whether the statement between two token indexes may write or change the defaults."""
    return _may_write(tokens, start, end) or _changes_state(tokens, start, end)


def session_statements(tokens: LexedText) -> Iterator[tuple[int, int]]:
    """Yield the bounds of the statements that run in the session itself, and not in a routine that the text defines."""
    keys, resume_at = tokens.keys, 0
    for start, end in tokens.statements():
        if start < resume_at:
            continue
        if defines_routine(tokens, start):
            if tokens.dialect == "tsql" or "begin" in keys[start:end]:
                resume_at = keys.index("go", start) if "go" in keys[start:] else len(keys)
        else:
            opens_block = keys[start] == "begin" and start + 1 < end and keys[start + 1] not in _TRANSACTION_WORDS
            yield start + opens_block, end


def defines_routine(tokens: LexedText, start: int) -> bool:
    """Say whether the statement at a token index defines a procedure, a function or the like."""
    length = 9 if tokens.key(start + 1) == "definer" else 4
    return tokens.keys[start] in ("create", "alter") and not _ROUTINE_KINDS.isdisjoint(
        tokens.keys[start : start + length]
    )


def executed_sql(tokens: LexedText, start: int, end: int) -> tuple[int, int] | None:
    """Return the bounds of the expression whose SQL a statement runs in the session, as EXECUTE IMMEDIATE does."""
    keyword, rules = tokens.keys[start], dialect_rules(tokens.dialect)
    if keyword == "do":
        bodies = (index for index in range(start, end) if tokens.keys[index] in (STRING, DOLLAR_QUOTED))
        return next(((index, index + 1) for index in bodies), None)
    is_immediate = tokens.key(start + 1) == "immediate"
    if keyword != "execute" or not (is_immediate or rules.execute_is_dynamic):
        return None
    last = next((index for index in range(start, end) if tokens.keys[index] in ("using", "into")), end)
    return start + 1 + is_immediate, last


def _changes_state(tokens: LexedText, start: int, end: int) -> bool:
    rules = dialect_rules(tokens.dialect)
    if changes_defaults(tokens, start, end, rules) or find_assignments(tokens, start, end, rules):
        return True
    first, last = executed_sql(tokens, start, end) or (0, 0)
    return any(
        _MAY_CHANGE_DEFAULTS.search(tokens.value(index))
        if tokens.keys[index] in (STRING, DOLLAR_QUOTED)
        else index == first and rules.variable_prefix is not None
        for index in range(first, last)
    )


def _may_write(tokens: LexedText, start: int, end: int) -> bool:
    keyword, second = tokens.keys[start], tokens.key(start + 1)
    if keyword in _QUERY_KEYWORDS:
        assigns = bool(find_assignments(tokens, start, end, dialect_rules(tokens.dialect)))
        if assigns or _only_calls_function(tokens, start, end):
            return True
        return _has_write_keyword(tokens, start, end) or _is_truncated(tokens.keys[start:end])
    if keyword == "explain":
        return not {"analyze", "analyse"}.isdisjoint(tokens.keys[start:end]) and _has_write_keyword(tokens, start, end)
    if keyword == "alter":
        return second not in ("session", "warehouse")
    if keyword == "begin":
        return second not in _TRANSACTION_WORDS or _has_write_keyword(tokens, start, end)
    rules = dialect_rules(tokens.dialect)
    if keyword == "set":  # a variable may take its value from a table, and a later statement may use it
        assigns = bool(find_assignments(tokens, start, end, rules)) or (second[:1] == "@" and second[:2] != "@@")
        return assigns or _has_write_keyword(tokens, start, end)
    if keyword == "use" or (keyword != "create" and changes_defaults(tokens, start, end, rules)):
        return _has_write_keyword(tokens, start, end)
    if keyword == "call" or (keyword in ("exec", "execute") and tokens.dialect == "tsql"):
        return _call_may_write(tokens, start, end)
    if keyword in _NO_EFFECT_KEYWORDS:
        # T-SQL needs no semicolons, so a write may follow in what looks like the same statement.
        return (
            tokens.dialect == "tsql"
            and keyword not in ("grant", "revoke", "deny")
            and _has_write_keyword(tokens, start, end)
        )
    return True


def _only_calls_function(tokens: LexedText, start: int, end: int) -> bool:
    """Say whether a query reads no table and calls a user's function, as `SELECT etl.load()` does for its effect."""
    is_bare = tokens.key(start + 2) == "(" and tokens.is_name(start + 1)
    if not (is_bare or tokens.keys[start + 2 : start + 5 : 2] == [".", "("]) or "from" in tokens.keys[start:end]:
        return False
    rules, first = dialect_rules(tokens.dialect), tokens.value(start + 1).lower()
    if is_bare:
        return rules.functions_can_write and not is_built_in_function(first)
    return rules.functions_can_write and first != "information_schema" and not rules.is_system_procedure((first, ""))


def _call_may_write(tokens: LexedText, start: int, end: int) -> bool:
    rules = dialect_rules(tokens.dialect)
    name = [
        tokens.value(index).lower()
        for index in range(start + 1, tokens.name_end(start + 1) + 1)
        if tokens.is_name(index)
    ]
    if not (
        rules.history_includes_procedure_bodies or rules.is_system_procedure(name)
    ) or not _PROCEDURES_THAT_RUN_SQL.isdisjoint(name):
        return True
    if moves_data(name):
        return True
    calls_another = not {"exec", "execute"}.isdisjoint(tokens.keys[start + 1 : end])
    return rules.tsql_batches and (calls_another or _has_write_keyword(tokens, start, end))


def _has_write_keyword(tokens: LexedText, start: int, end: int) -> bool:
    if _WORDS_THAT_MAY_WRITE.isdisjoint(tokens.keys[start:end]):
        return False
    for index in range(start, end):
        key, before = tokens.keys[index], tokens.key(index - 1)
        if key in _PROCEDURES_THAT_RUN_SQL:
            return True
        if key in _WRITE_KEYWORDS and before != ".":
            is_function = key in ("insert", "truncate") and tokens.key(index + 1) == "("
            if not is_function and not (key == "update" and before in ("for", "key")):
                return True
    return False


def _is_truncated(keys: list[str]) -> bool:
    """Return whether the text ends inside brackets, or before the statement that its WITH clause belongs to."""
    if keys.count("(") != keys.count(")"):
        return True
    if keys[0] != "with":
        return False
    depth, before = 0, ""
    for key in keys:
        if not depth and (key in ("select", "values", "table") or (key == "(" and before == ")")):
            return False
        depth += (key == "(") - (key == ")")
        before = key
    return True
