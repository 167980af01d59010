"""Tell statements that may write from those that only set the session's context or do nothing."""

from typing import Literal

from headwater_parsers.sql.dialects import rules_of
from headwater_parsers.sql.lexical.context import changes_context
from headwater_parsers.sql.lexical.tokens import BROKEN, Tokens

Effect = Literal["nothing", "context", "write"]

_READS = frozenset({"select", "with", "values", "table", "(", "from"})
_HARMLESS = frozenset(
    """show describe desc list ls grant revoke deny commit rollback abort end savepoint release start vacuum
    analyze analyse checkpoint listen unlisten notify lock unlock fetch move close deallocate reset unset discard
    print""".split()  # noqa: SIM905
)
_TRANSACTION = frozenset({"", ";", "transaction", "tran", "work", "isolation", "read", "name", "deferrable"})
_WRITING = frozenset({"into", "insert", "update", "delete", "merge", "create", "drop", "alter", "truncate"})
_RUNS_SQL = frozenset({"dblink_exec", "sp_executesql", "sp_rename", "sp_execute", "sp_prepexec"})
_SUSPECT = _WRITING | _RUNS_SQL
# In these, SET assigns a variable, which a later statement may use as a table's name.
_SET_ASSIGNS = frozenset({"snowflake", "bigquery"})
_VARIABLE_WORDS = frozenset({"var", "variable", "hivevar", "hiveconf"})


def effects(tokens: Tokens) -> set[Effect]:
    found: set[Effect] = {"write"} if tokens.key(len(tokens.keys) - 1) == BROKEN else set()
    for start, end in tokens.statements():
        if changes_context(tokens, start, end):
            found.add("context")
            if tokens.keys[start] in _READS and _may_write(tokens, start, end):
                found.add("write")
            elif tokens.keys[start] in _READS or not _has_writing_word(tokens, start, end):
                continue
        if _may_write(tokens, start, end):
            found.add("write")
    return found


def _may_write(tokens: Tokens, start: int, end: int) -> bool:
    head, second = tokens.keys[start], tokens.key(start + 1)
    if head in _READS:
        return _has_writing_word(tokens, start, end) or _is_cut_short(tokens.keys[start:end])
    if head == "explain":
        return not {"analyze", "analyse"}.isdisjoint(tokens.keys[start:end]) and _has_writing_word(tokens, start, end)
    if head == "alter":
        return second not in ("session", "warehouse")
    if head == "begin":
        return second not in _TRANSACTION or _has_writing_word(tokens, start, end)
    if head == "set":
        assigns = tokens.dialect in _SET_ASSIGNS or second in _VARIABLE_WORDS or second[:1] == "@"
        return (assigns and second[:2] != "@@") or _has_writing_word(tokens, start, end)
    if head == "call" or (head in ("exec", "execute") and tokens.dialect == "tsql"):
        return _call_may_write(tokens, start, end)
    if head in _HARMLESS:
        # Without semicolons, another statement may follow unseen.
        return (
            tokens.dialect == "tsql"
            and head not in ("grant", "revoke", "deny")
            and _has_writing_word(tokens, start, end)
        )
    return True


def _call_may_write(tokens: Tokens, start: int, end: int) -> bool:
    rules = rules_of(tokens.dialect)
    name = [tokens.value(at).lower() for at in range(start + 1, tokens.name_end(start + 1) + 1) if tokens.is_name(at)]
    if not (rules.history_lists_bodies or rules.is_system_procedure(name)) or not _RUNS_SQL.isdisjoint(name):
        return True
    calls_another = not {"exec", "execute"}.isdisjoint(tokens.keys[start + 1 : end])
    return rules.batches and (calls_another or _has_writing_word(tokens, start, end))


def _has_writing_word(tokens: Tokens, start: int, end: int) -> bool:
    if _SUSPECT.isdisjoint(tokens.keys[start:end]):
        return False
    for at in range(start, end):
        key, before = tokens.keys[at], tokens.key(at - 1)
        if key in _RUNS_SQL:
            return True
        if key in _WRITING and before != ".":
            is_function = key in ("insert", "truncate") and tokens.key(at + 1) == "("
            if not is_function and not (key == "update" and before in ("for", "key")):
                return True
    return False


def _is_cut_short(keys: list[str]) -> bool:
    """Whether the text ends inside brackets, or before the statement that its WITH clause belongs to."""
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
