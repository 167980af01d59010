"""Find the tables that a text names, and what it does to each."""

import re
from typing import Literal

from msgspec import Struct

from headwater_parsers.sql.lexical.tokens import BODY, QUOTED, STAGE, STRING, Tokens, tokenise

# `temp` creates a temp table and `ensure` does so if there is none. `leave` and `arrive` are the two ends of a
# rename, and follow one another, as do the two `swap`s of an exchange.
Role = Literal["use", "create", "temp", "ensure", "drop", "leave", "arrive", "swap"]


class Use(Struct, frozen=True, gc=False):
    name: str  # the last part, in lower case
    role: Role
    spelling: str = ""  # the whole name as written, or nothing where it stands inside a literal


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RELATIONS = _words("table view stream stage")
_ROUTINES = _words("procedure proc function task trigger macro pipe")
_TEMPORARY = _words("temp temporary volatile")
_MODIFIERS = _TEMPORARY | _words(
    """or replace alter refresh global local private unlogged transient secure recursive materialized dynamic external
    foreign hybrid iceberg event streaming live snapshot multiset set force no editionable managed transactional"""
)
_FILLERS = _words("if not exists only lateral table into from overwrite ignore concurrently all first local stream")
_BEFORE_TABLE = _words(
    "from join straight_join into update table view using clone truncate copy merge insert delete apply overwrite"
)
_STARTS_LIST = _words("from join straight_join using update truncate")
_ENDS_LIST = _words("select where group order having qualify window limit set values returning union when")
_NO_TABLE = _words("select with values set as on where")
_TAKES_FROM = _words("extract trim substring substr overlay position")
_STARTS_STATEMENT = _words("create drop alter insert update delete merge truncate")
_UNDERSTOOD = _STARTS_STATEMENT | _words("select with ( copy begin commit rollback end set use show values")
_LOOKS_LIKE_SQL = re.compile(r"\b(?:select|insert|update|delete|merge|create|drop|alter|truncate|copy)\s", re.I)
_WORD = re.compile(r"[\w#$]+")
_MAX_NESTING = 3


class Uses:
    """One pass over a text. A name is found by the word before it, so some that are found are no tables."""

    def __init__(self, tokens: Tokens, blank: set[int], nesting: int = 0) -> None:
        self.found: list[Use] = []
        self.places: dict[int, str] = {}  # the tokens that are a table's last part, and their names
        self._tokens, self._blank, self._nesting = tokens, blank, nesting
        self._creating: list[Use] = []  # takes effect after all that its statement reads
        for start, end in tokens.statements():
            self._statement(start, end)
            self._finish()

    def _finish(self) -> None:
        self.found += self._creating
        self._creating.clear()

    def _statement(self, start: int, end: int) -> None:
        tokens, keys = self._tokens, self._tokens.keys
        head = keys[start]
        if head == "set" and tokens.dialect == "snowflake" and tokens.key(start + 2) == "=":
            self._creating.append(Use("$" + keys[start + 1], "create"))
        listing, called = False, ""  # whether a comma brings another table; the word before the open bracket
        outer: list[tuple[bool, str]] = []
        verb, routine = "", False
        at = start
        while at < end:
            key, before = keys[at], keys[at - 1] if at > start else ""
            if key == "(":
                outer.append((listing, called))
                listing = before in ("from", "join", "inherits") or (listing and before in (",", "("))
                called = before
                if listing:
                    at = self._table(at + 1, "use")
            elif key == ")":
                listing, called = outer.pop() if outer else (False, "")
            elif key == ",":
                if listing:
                    at = self._table(at + 1, "use")
            elif key in (STRING, BODY, STAGE):
                if at not in self._blank:
                    self._literal(at, runs=not routine, names=called in ("identifier", "table"))
            elif before == ".":
                pass
            elif key in ("create", "drop", "alter", "undrop", "cache"):
                self._finish()
                verb, listing = key, False
                at, kind = self._definition(at, end)
                routine |= kind in _ROUTINES
            elif key == "rename" and at == start:
                at = self._renames(at)
            elif key == "sp_rename":
                self._sp_rename(at, end)
            elif key in _BEFORE_TABLE or (key in ("like", "of") and verb == "create"):
                if key in _STARTS_STATEMENT and not outer and not routine:
                    self._finish()
                    verb = key
                if not (key == "from" and (called in _TAKES_FROM or before == "distinct")):
                    listing = key in _STARTS_LIST or (listing and key in ("table", "apply"))
                    at = self._select_into(at) if key == "into" and verb == "select" else self._table(at + 1, "use")
            elif key in _ENDS_LIST:
                listing = False
                verb = "select" if key == "select" and not outer else verb
            elif key[0] == "$" and (called in ("identifier", "table") or before == "immediate"):
                self.found.append(Use(key, "use"))
            elif head not in _UNDERSTOOD and tokens.is_name(at):
                self.found.append(Use(self._name(at), "use"))
            at += 1

    def _name(self, at: int) -> str:
        name = self._tokens.value(at).lower()
        return name.rpartition(".")[2] if self._tokens.dialect == "bigquery" else name

    def _read(self, at: int, role: Role) -> tuple[Use | None, int]:
        """The name at or just after a token, and the last token taken."""
        tokens = self._tokens
        if tokens.key(at) == "top" and tokens.key(at + 1) == "(" and tokens.key(at + 3) == ")":
            at += 4
        while tokens.key(at) in _FILLERS and tokens.key(at + 1) != "." and tokens.is_name(at + 1):
            if tokens.key(at + 1) in _NO_TABLE and tokens.key(at) in ("first", "local", "stream", "ignore"):
                self.found.append(Use(tokens.keys[at], "use"))  # it may be the table itself
            at += 1
        if tokens.key(at) in ("identifier", "table") and tokens.key(at + 1) == "(":
            if tokens.key(at + 2) == STRING and tokens.key(at + 3) == ")":
                return Use(_last_part(tokens.value(at + 2)), role), at + 3
            return None, at - 1
        if not tokens.is_name(at) or (tokens.key(at) in _NO_TABLE and tokens.key(at + 1) != "."):
            return None, at - 1
        last = tokens.name_end(at)
        name = self.places[last] = self._name(last)
        spelling = "".join(tokens.texts[i] if tokens.keys[i] == QUOTED else tokens.keys[i] for i in range(at, last + 1))
        if role == "create" and (name.startswith("#") or tokens.key(at) in ("pg_temp", "_session")):
            role = "temp"
        return Use(name, role, spelling), last

    def _table(self, at: int, role: Role) -> int:
        use, last = self._read(at, role)
        if use:
            (self._creating if role in ("create", "temp", "ensure") else self.found).append(use)
        return last

    def _select_into(self, at: int) -> int:
        role: Role = "create"
        while self._tokens.key(at + 1) in ("temp", "temporary", "unlogged") and self._tokens.key(at + 2) != "from":
            at += 1
            role = "temp" if self._tokens.keys[at] in _TEMPORARY else role
        return self._table(at + 1, role)

    def _definition(self, at: int, end: int) -> tuple[int, str]:
        """Reads the head of a CREATE, DROP or ALTER. Gives the last token taken and the kind of object."""
        tokens, verb = self._tokens, self._tokens.keys[at]
        kind = at + 1
        while kind < at + 8 and tokens.key(kind) in _MODIFIERS:
            kind += 1
        if tokens.key(kind) not in _RELATIONS:
            if tokens.key(kind) in ("index", "unique", "clustered", "nonclustered", "trigger", "policy", "rule"):
                on = next((i for i in range(kind, min(end, kind + 24)) if tokens.keys[i] in ("on", "to")), None)
                return (self._table(on + 1, "use") if on else at), tokens.key(kind)
            return at, tokens.key(kind)
        if verb == "drop":
            last = self._table(kind + 1, "drop")
            while tokens.key(last + 1) == ",":
                last = self._table(last + 2, "drop")
        elif verb == "alter":
            last = self._alter(kind + 1)
        else:
            role: Role = "create"
            if not _TEMPORARY.isdisjoint(tokens.keys[at:kind]):
                role = "ensure" if tokens.key(kind + 1) == "if" else "temp"
            last = self._table(kind + 1, role)
            if tokens.key(kind) == "stream" and tokens.key(last + 1) == "on":
                last += 1
        return last, tokens.key(kind)

    def _alter(self, at: int) -> int:
        tokens = self._tokens
        table, last = self._read(at, "use")
        if not table:
            return last
        action, following = tokens.key(last + 1), tokens.key(last + 2)
        if action == "rename" and following in ("to", "as"):
            return self._pair(table, "leave", last + 3, "arrive")
        if action == "rename" and tokens.key(tokens.name_end(last + 2) + 1) in ("", ";"):
            return self._pair(table, "leave", last + 2, "arrive")
        if action == "swap":
            return self._pair(table, "swap", last + 3, "swap")
        if action == "set" and following == "schema":
            self.found += (Use(table.name, "leave", table.spelling), Use(table.name, "arrive"))
            return last + 2
        self.found.append(table)
        if action in ("attach", "detach", "switch"):
            return self._table(last + 3, "use")
        return self._table(last + 2, "use") if action == "inherit" else last

    def _pair(self, first: Use, role: Role, at: int, other_role: Role) -> int:
        other, last = self._read(at, other_role)
        self.found += (Use(first.name, role, first.spelling), other) if other else (first,)
        return last

    def _renames(self, at: int) -> int:
        """RENAME TABLE a TO b, c TO d."""
        while True:
            table, at = self._read(at + 1, "use")
            if not table:
                return at
            at = self._pair(table, "leave", at + 2, "arrive")
            if self._tokens.key(at + 1) != ",":
                return at
            at += 1

    def _sp_rename(self, at: int, end: int) -> None:
        tokens = self._tokens
        given = [tokens.value(i) for i in range(at, min(end, at + 20)) if tokens.keys[i] == STRING]
        if len(given) == 2 or (len(given) > 2 and given[2].lower() == "object"):
            self.found += (Use(_last_part(given[0]), "leave"), Use(_last_part(given[1]), "arrive"))
        elif given:
            self.found += (Use(word, "use") for word in _WORD.findall(given[0].lower()))

    def _literal(self, at: int, *, runs: bool, names: bool) -> None:
        """A literal that was kept may be a table's name, a stage, or SQL of its own."""
        text = self._tokens.value(at)
        if text.startswith("@"):
            self.found.append(Use(_last_part(text[1:].partition("/")[0]).lstrip("%"), "use"))
        elif names:
            self.found.append(Use(_last_part(text), "use"))
        elif _LOOKS_LIKE_SQL.search(text):
            if self._nesting >= _MAX_NESTING:
                self.found += (Use(word, "use") for word in _WORD.findall(text.lower()))
                return
            inner = Uses(tokenise(text, self._tokens.dialect), set(), self._nesting + 1)
            self.found += (Use(use.name, use.role if runs else "use") for use in inner.found)


def _last_part(name: str) -> str:
    return name.rpartition(".")[2].strip('"`[] ').lower()
