"""Find what each statement of a text does to its transaction, and which texts of a session a rollback undid.

"BEGIN",  "INSERT INTO a …; SAVEPOINT s; INSERT INTO b …",  "ROLLBACK TO s"
-> the second INSERT of the second text is undone
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from headwater_parsers.sql.dialects import dialect_rules, word_set
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.effects import defines_routine, has_effect
from headwater_parsers.sql.lexical.tokens import NUMBER, QUOTED, LexedText, lexer_for
from headwater_parsers.sql.transactions import MAX_COMMAND_WORDS, Action, Transaction, action_of

# What a text means for the statements around it. After `commit` and `rollback`, no transaction is open, whatever came
# before. `rollback` and `undo` may undo earlier work, and `failure` does if a transaction is open. `begin` is any other
# text with a transaction command.
TransactionRole = Literal["begin", "commit", "rollback", "undo", "failure"]

_COMMANDS = word_set("begin commit rollback savepoint rollback_to release autocommit_on autocommit_off")
_CONTROL_FLOW = word_set("begin if while for loop repeat case goto return exception <")
_TSQL_COMMANDS = word_set("begin commit rollback save")
_TSQL_KEYWORDS = _TSQL_COMMANDS | word_set(
    "select insert update delete merge truncate create alter drop with if while print return throw end bulk goto"
)


class TransactionStep(NamedTuple):
    """One statement of a text, between two token indexes."""

    action: Action
    start: int
    end: int


def find_steps(tokens: LexedText) -> tuple[TransactionStep, ...]:
    """Return a step for each statement that has an effect.

    Control flow and routines take the rest of the text as one step, and the analyser follows the transactions in it.
    """
    rules, steps = dialect_rules(tokens.dialect), []
    for start, end in _statements(tokens):
        last = end if tokens.keys[start] == "copy" else min(end, start + MAX_COMMAND_WORDS)
        words = [tokens.texts[i] if tokens.keys[i] in (QUOTED, NUMBER) else tokens.keys[i] for i in range(start, last)]
        action = action_of(words, rules)
        if action.kind not in _COMMANDS and (words[0] in _CONTROL_FLOW or defines_routine(tokens, start)):
            # Whether a COMMIT or ROLLBACK in it ran is unknown, so no later ROLLBACK may undo the work before it.
            may_end = not {"commit", "rollback"}.isdisjoint(tokens.keys[start:])
            steps.append(TransactionStep(Action("ddl") if may_end else action, start, len(tokens.keys)))
            break
        if action.kind in _COMMANDS or action.kind == "ddl" or has_effect(tokens, start, end):
            steps.append(TransactionStep(action, start, end))
    return tuple(steps)


def _statements(tokens: LexedText) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each statement. T-SQL needs no semicolon before or after a command, or before an IF."""
    keys = tokens.keys
    for start, end in tokens.statements():
        for index in range(start + 1, end) if tokens.dialect == "tsql" else ():
            is_if_exists = keys[index] == "if" and tokens.key(index - 2) == "drop"
            if keys[index] in _TSQL_KEYWORDS and (
                keys[start] in _TSQL_COMMANDS
                or keys[start] in ("set", "use", "declare")
                or keys[index] in _TSQL_COMMANDS
                or (keys[index] in ("if", "while", "goto", "return") and not is_if_exists)
            ):
                yield start, index
                start = index
        yield start, end


def has_commands(steps: Iterable[TransactionStep]) -> bool:
    """Say whether a text has a statement such as BEGIN, SAVEPOINT or SET autocommit."""
    return any(step.action.kind in _COMMANDS for step in steps)


def sets_autocommit(steps: Iterable[TransactionStep]) -> bool:
    """Say whether a text turns autocommit on or off."""
    return any(step.action.kind in ("autocommit_on", "autocommit_off") for step in steps)


def steps_of_failure(steps: Sequence[TransactionStep], dialect: str | None) -> tuple[TransactionStep, ...]:
    """Return what a text that failed did. Which statement failed is unknown, so only its first commands count."""
    ran = []
    for step in steps[:-1]:
        if step.action.kind not in _COMMANDS:
            break
        ran.append(step)
    failing = steps[len(ran)].action.kind if steps else None
    if dialect_rules(dialect).failure_aborts_transaction:
        ran.append(TransactionStep(Action("rollback" if failing == "commit" else "failure"), 0, 0))
    elif failing == "ddl":  # the implicit commit comes before the DDL runs
        ran.append(TransactionStep(Action("ddl"), 0, 0))
    return tuple(ran)


@lru_cache(maxsize=1024)
@lru_cache(maxsize=1024)
def transaction_role(
    steps: tuple[TransactionStep, ...], dialect: str | None, *, failed: bool
) -> TransactionRole | None:
    """Return a text's role, or None if it can change nothing but its own outcome."""
    ran = steps_of_failure(steps, dialect) if failed else steps
    kinds = {step.action.kind for step in (*steps, *ran)}
    may_undo = "rollback" in kinds or "rollback_to" in kinds
    last = ran[-1].action if ran else Action("lasting")
    commits = last.kind == "commit" and not dialect_rules(dialect).nested_transactions
    if (commits or last.kind in ("rollback", "ddl")) and not last.chains:
        return "rollback" if may_undo else "commit"
    if not kinds.isdisjoint(_COMMANDS):
        return "undo" if may_undo or failed else "begin"
    return "failure" if "failure" in kinds else None


def autocommit_after(steps: Iterable[TransactionStep], dialect: str | None) -> bool:
    """Say whether autocommit is on after the last text that set it. With no steps, give the platform's default."""
    transaction = Transaction[None](dialect_rules(dialect))
    for step in steps:
        transaction.apply(step.action, None)
    return transaction.autocommit


def find_undone_steps(
    texts: Sequence[Sequence[TransactionStep]], dialect: str | None, *, autocommit: bool
) -> dict[int, set[TransactionStep]]:
    """Given the steps of consecutive texts, return the undone ones by the index of their text."""
    transaction = Transaction[tuple[int, TransactionStep]](dialect_rules(dialect), autocommit=autocommit)
    for index, steps in enumerate(texts):
        for step in steps:
            transaction.apply(step.action, (index, step))
    undone: dict[int, set[TransactionStep]] = {}
    for index, step in transaction.undone:
        undone.setdefault(index, set()).add(step)
    return undone


def is_wholly_undone(steps: Iterable[TransactionStep], undone: Collection[TransactionStep]) -> bool:
    """Say whether nothing but transaction commands is left of a text."""
    return bool(undone) and all(step in undone or step.action.kind in _COMMANDS for step in steps)


def without_steps(sql: str, dialect: str | None, undone: Iterable[TransactionStep]) -> str:
    """Return a text without some of its statements. The others stay on their lines."""
    text, offsets = lexer_for(dialect).offsets(sent_sql(sql, dialect))
    pieces, kept_from = list[str](), 0
    for step in sorted(undone, key=lambda step: step.start):
        start, end = offsets[step.start], offsets[step.end]
        pieces += (text[kept_from:start], " ", re.sub(r"[^\n]+", "", text[start:end]))
        kept_from = end
    return "".join(pieces) + text[kept_from:]
