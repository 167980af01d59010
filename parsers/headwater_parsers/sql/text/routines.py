"""Read the header of a procedure, function, trigger, task or pipe, and find its body."""

from dataclasses import dataclass

from headwater_parsers.sql.dialects import Rules, word_set
from headwater_parsers.sql.text.tokens import STRING, Cursor, Part, Statement

_KINDS = frozenset({"PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "TASK", "PIPE", "EVENT", "MACRO", "RULE", "FLOW"})
_MODIFIERS = word_set(
    """OR REPLACE ALTER TEMP TEMPORARY SECURE EDITIONABLE NONEDITIONABLE CONSTRAINT AGGREGATE EXTERNAL"""
)
_MODES = frozenset({"IN", "OUT", "INOUT", "VARIADIC", "@"})
SQL_LANGUAGES = frozenset({"SQL", "PLPGSQL"})


@dataclass(frozen=True, slots=True)
class Routine:
    kind: str
    name: list[Part] | None = None
    parameters: tuple[str, ...] = ()
    language: str = "SQL"
    as_caller: bool = False
    quoted: str | None = None  # the body, if it is a string
    body_at: int | None = None  # where the body starts, if it is written in line
    table: list[Part] | None = None  # what a trigger watches
    lasting: bool = True  # other sessions can call it


def routine_at(text: Statement, start: int, end: int, rules: Rules) -> Routine | None:
    """The routine whose definition starts here, if one does. `end` is the first semicolon."""
    anonymous = text.words[start] == "WITH" and text.words[start + 2 : start + 4] == ["AS", "PROCEDURE"]
    if text.words[start] not in ("CREATE", "ALTER", "REPLACE") and not anonymous:
        return None
    at = start + (3 if anonymous else 1)
    while text.word(at) in _MODIFIERS:
        at += 1
    if text.word(at) == "DEFINER":
        at = next((n for n in range(at, min(at + 9, end)) if text.words[n] in _KINDS), at)
    kind = text.word(at)
    if kind not in _KINDS or text.word(at + 1) == "TABLE":
        return None
    if text.words[start] == "ALTER" and not rules.batches and kind != "TASK":
        return None
    header = text.part(start, end)
    cursor = Cursor(header, at - start + 1)
    _ = cursor.take("IF", "NOT", "EXISTS") or cursor.take("IF", "EXISTS")
    name = Cursor(header, 1).name() if anonymous else cursor.name(rules.dashed_names)
    lasting = not anonymous and {"TEMP", "TEMPORARY"}.isdisjoint(text.words[start:at])
    parameters = _parameters(cursor.group())
    language, as_caller, table = "SQL", False, None
    quoted = body_at = None
    for at in header.outer(cursor.at):
        word, before, after = header.words[at], header.words[at - 1], header.word(at + 1)
        if word == "LANGUAGE" and after:
            language = header.tokens[at + 1].text.upper()
        elif (kind, word) in (("TRIGGER", "ON"), ("RULE", "TO")) and table is None:
            table = Cursor(header, at + 1).name()
        elif kind == "RULE":
            if word == "DO":
                body_at = start + at + 1 + (after in ("ALSO", "INSTEAD"))
                break
        elif word == "AS" and before in ("EXECUTE", "EXEC"):
            as_caller = after in ("CALLER", "RESTRICTED")
        elif word == "AS" and after == STRING:
            quoted = header.tokens[at + 1].text
        elif word == "AS" and after == "EXTERNAL":
            language = "CLR"
            break
        elif quoted is None and (found := _body_start(header, at, kind, rules)) is not None:
            body_at = start + found
            break
    kind = "PROCEDURE" if kind == "PROC" else kind
    return Routine(kind, name, parameters, language, as_caller, quoted, body_at, table, lasting)


def _body_start(header: Statement, at: int, kind: str, rules: Rules) -> int | None:
    word = header.words[at]
    if word == "BEGIN":
        return at
    if word == "AS":
        return None if header.word(at - 2) == "@" or header.word(at - 1) in ("NEW", "OLD", "TABLE") else at + 1
    if (word == "IS" and rules.declare_sections and kind in ("PROCEDURE", "FUNCTION")) or (word, kind) == (
        "DO",
        "EVENT",
    ):
        return at + 1
    unwrapped = word in ("INSERT", "UPDATE", "DELETE") and (kind == "PROCEDURE" or header.word(at - 1) == "ROW")
    return at if unwrapped and not rules.batches else None


def _parameters(group: Statement | None) -> tuple[str, ...]:
    names = []
    for parameter in group.split(",") if group else ():
        at = int(parameter.words[0] in _MODES)
        if len(parameter) > at + 1:
            names.append(parameter.tokens[at].text)
    return tuple(names)
