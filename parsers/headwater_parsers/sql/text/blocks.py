"""Unwrap a script into its plain statements, nested in the branches, loops and routines that hold them."""

from dataclasses import dataclass, field
from typing import Literal

from headwater_parsers.sql.dialects import Rules, word_set
from headwater_parsers.sql.text.boundaries import batch_statement_end, is_go, semicolon
from headwater_parsers.sql.text.routines import Routine, routine_at
from headwater_parsers.sql.text.tokens import Statement

_TRANSACTION = word_set("""; TRANSACTION TRAN WORK ISOLATION READ NAME DISTRIBUTED DEFERRED IMMEDIATE EXCLUSIVE""")
_LOOPS = frozenset({"WHILE", "FOR", "FOREACH", "LOOP", "REPEAT"})
_MAX_DEPTH = 100


@dataclass(slots=True)
class Block:
    kind: Literal["plain", "branch", "loop", "routine", "declarations"]
    header: Statement | None = None  # a condition, what a loop runs over, or a routine's signature
    routine: Routine | None = None
    children: list["Block | Statement"] = field(default_factory=list)
    single: bool = False  # it holds one statement or block, and no END closes it
    handler: bool = False  # an exception handler, which the END of its block closes too


def unwrap(text: Statement, rules: Rules) -> Block:
    """Never fails: an END too many is dropped, and blocks left open close with the text."""
    return _Unwrapper(text, rules).run()


class _Unwrapper:
    def __init__(self, text: Statement, rules: Rules) -> None:
        self.text, self.rules = text, rules
        self.open = [Block("plain")]
        self._semicolon = -1

    def run(self) -> Block:
        text, at = self.text, 0
        while at < len(text):
            at = max(self._step(at), at + 1)
        if text.cut and text.word(len(text) - 1) in ("", ";"):
            self.open[-1].children.append(text.part(len(text)))
        return self.open[0]

    def _step(self, at: int) -> int:
        text = self.text
        word = text.words[at]
        if word == ";":
            return at + 1
        if self.rules.batches and is_go(text, at):
            del self.open[1:]
            return at + 1 + text.word(at + 1).isdigit()
        if word == "/" or word == "\\":  # a client's own command, which ends with its line
            return next((n for n in range(at, len(text)) if text.tokens[n].line > text.tokens[at].line), len(text))
        if self._semicolon < at:
            self._semicolon = semicolon(text, at)
        if routine := routine_at(text, at, self._semicolon, self.rules):
            return self._routine(routine, at)
        if (after := self._label(at)) is not None:
            return after
        after = self._batch_control(at) if self.rules.batches else self._control(at)
        if after is not None:
            return after
        end = batch_statement_end(text, at) if self.rules.batches else self._semicolon
        self.open[-1].children.append(text.part(at, end))
        self._completed()
        return end

    def _label(self, at: int) -> int | None:
        text = self.text
        if text.words[at] == "<<" and text.word(at + 2) == ">>":
            return at + 3
        if text.words[at : at + 2] == ["<", "<"] and text.word(at + 3) == ">":
            return at + 5
        labelled = self.rules.batches or text.word(at + 2) in _LOOPS or text.word(at + 2) == "BEGIN"
        return at + 2 if text.word(at + 1) == ":" and labelled else None

    def _routine(self, routine: Routine, at: int) -> int:
        end = self._semicolon if routine.body_at is None else routine.body_at
        block = Block("routine", self.text.part(at, end), routine, single=not self.rules.batches)
        if routine.body_at is None:
            self.open[-1].children.append(block)
            self._completed()
            return end
        self._push(block)
        # PL/SQL declares its variables straight after AS, with no DECLARE.
        plsql = self.rules.declare_sections and self.rules.functions_write and routine.kind in ("PROCEDURE", "FUNCTION")
        if plsql and self.text.word(end) != "BEGIN":
            self._push(Block("declarations"))
        return end

    def _control(self, at: int) -> int | None:
        text, end = self.text, self._semicolon
        word, after = text.words[at], text.word(at + 1)
        if word == "BEGIN":
            if not after or after in _TRANSACTION:
                return None
            if self.open[-1].kind == "declarations":
                self.open.pop()
            self._push(Block("plain"))
            return at + (3 if after == "NOT" else 2 if after == "ATOMIC" else 1)
        if word == "DECLARE" and self.rules.declare_sections and self._begins_later(at):
            if self.open[-1].kind != "declarations":
                self._push(Block("declarations"))
            return at + 1
        if self.open[-1].kind == "declarations":
            return None
        if word in ("END", "UNTIL"):
            self._close()
            return end
        if word == "EXCEPTION":
            self._push(Block("branch", handler=True))
            return at + 1
        if word == "ELSE":
            self._next_branch(None)
            return at + 1
        if word == "LOOP" or (word == "REPEAT" and after != "("):
            self._push(Block("loop"))
            return at + 1
        if word not in _LOOPS and word not in ("IF", "CASE", "ELSIF", "ELSEIF", "WHEN"):
            return None
        rest = text.part(at + 1, end)
        found = rest.find(("DO", "LOOP") if word in _LOOPS else ("THEN",))
        if found is None:
            return None
        header = text.part(at, at + 1 + found)
        if word in ("ELSIF", "ELSEIF", "WHEN"):
            self._next_branch(header)
        else:
            self._push(Block("loop" if word in _LOOPS else "branch", header))
        return at + found + 2

    def _begins_later(self, at: int) -> bool:
        """Outside a body, Postgres's DECLARE only opens a cursor."""
        text = self.text
        return any(
            text.words[n] == "BEGIN" and text.word(n + 1) not in _TRANSACTION and n + 1 < len(text)
            for n in range(at, len(text))
        )

    def _batch_control(self, at: int) -> int | None:
        text = self.text
        word, after = text.words[at], text.word(at + 1)
        if word == "BEGIN" and after not in ("TRAN", "TRANSACTION", "DISTRIBUTED", "DIALOG"):
            self._push(Block("branch" if after == "CATCH" else "plain"))
            return at + 1 + (after in ("TRY", "CATCH"))
        if word == "END":
            self._close()
            return at + 1 + (after in ("TRY", "CATCH"))
        if word == "ELSE":
            if after == "IF":  # a chain of ELSE IF is a row of branches, however long
                return at + 1
            self._push(Block("branch", single=True))
            return at + 1
        if word in ("IF", "WHILE"):
            end = batch_statement_end(text, at, condition=True)
            self._push(Block("branch" if word == "IF" else "loop", text.part(at, end), single=True))
            return end
        return None

    def _push(self, block: Block) -> None:
        # Beyond any real nesting, blocks become siblings, so that replaying them cannot exhaust the stack.
        self.open[min(len(self.open) - 1, _MAX_DEPTH)].children.append(block)
        self.open.append(block)

    def _next_branch(self, header: Statement | None) -> None:
        if self.open[-1].kind == "branch":
            self._push(Block("branch", header, handler=self.open.pop().handler))

    def _close(self) -> None:
        while len(self.open) > 1 and self.open[-1].handler:
            self.open.pop()
        if len(self.open) > 1 and self.open[-1].kind != "routine":
            self.open.pop()
            self._completed()

    def _completed(self) -> None:
        while self.open[-1].single:
            self.open.pop()
