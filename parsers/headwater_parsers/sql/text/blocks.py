"""Split a script into statements, nested in the branches, loops and routines that contain them."""

from typing import Literal

from msgspec import Struct

from headwater_parsers.sql.dialects import DialectRules, word_set
from headwater_parsers.sql.text.boundaries import is_go, next_semicolon, tsql_statement_end
from headwater_parsers.sql.text.plsql import is_java_source, next_lone_slash, simplify_plsql
from headwater_parsers.sql.text.routines import PACKAGE_KINDS, RoutineHeader, read_routine_header
from headwater_parsers.sql.text.tokens import TokenSpan

_TRANSACTION_WORDS = word_set(
    """; TRANSACTION TRAN WORK ISOLATION READ NAME DISTRIBUTED DEFERRED IMMEDIATE EXCLUSIVE"""
)
_LOOP_KEYWORDS = frozenset({"WHILE", "FOR", "FOREACH", "LOOP", "REPEAT"})
_STARTS_HANDLER = word_set("BEGIN SET SELECT INSERT REPLACE UPDATE DELETE CALL ROLLBACK SIGNAL RESIGNAL RETURN GET")
# Most texts are one statement that starts like this, and so holds no block.
_PLAIN_STARTS = [
    *([verb] for verb in ("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE")),
    *(["CREATE", *modifiers, kind] for modifiers in ((), ("OR", "REPLACE")) for kind in ("TABLE", "VIEW")),
]
_MAX_DEPTH = 100


class ScriptBlock(Struct):
    """A sequence of statements and nested blocks."""

    kind: Literal["plain", "branch", "loop", "routine", "declarations"]
    header: TokenSpan | None = None  # a branch's condition, a loop's header, or a routine's signature
    routine: RoutineHeader | None = None
    children: list["ScriptBlock | TokenSpan"] = []
    is_single_statement: bool = False  # the block holds one statement or block, and has no END
    is_exception_handler: bool = False  # the END of the enclosing block closes an exception handler too
    is_else: bool = False  # a branch that runs only if the branch before it did not
    definition: TokenSpan | None = None  # the whole of a routine, from its first word to the end of its body


def split_blocks(text: TokenSpan, rules: DialectRules) -> ScriptBlock:
    """Return the tree of blocks and statements in a text.

        IF n > 0 THEN DELETE FROM a; ELSE DELETE FROM b; END IF
        -> plain[branch(IF n > 0)[DELETE FROM a], branch[DELETE FROM b]]

    This never fails. A surplus END closes nothing, and blocks that are still open close at the end of the text.
    """
    words = text.words
    is_plain = words[:1] in _PLAIN_STARTS or words[:2] in _PLAIN_STARTS or words[:4] in _PLAIN_STARTS
    may_hold_more = rules.plsql or rules.tsql_batches or text.truncated or ";" in words
    if is_plain and not may_hold_more and "FUNCTION" not in words[:5]:
        return ScriptBlock("plain", children=[text])
    return _BlockSplitter(simplify_plsql(text) if rules.plsql else text, rules).run()


class _BlockSplitter:
    """Reads a text from left to right. A method that consumes tokens returns the index of the next unread token."""

    def __init__(self, text: TokenSpan, rules: DialectRules) -> None:
        self.text, self.rules = text, rules
        self.open_blocks = [ScriptBlock("plain")]
        self._next_semicolon = -1
        self._open_routines: list[tuple[ScriptBlock, int, int]] = []  # each with its depth and its first index

    def run(self) -> ScriptBlock:
        text, index = self.text, 0
        while index < len(text):
            start, index = index, max(self._read_next(index), index + 1)
            if self._open_routines:
                self._end_routines(start if text.words[start] in ("GO", "/") else index)
        self._end_routines(len(text), at_end=True)
        if text.truncated and text.word(len(text) - 1) in ("", ";"):
            self.open_blocks[-1].children.append(text.part(len(text)))
        return self.open_blocks[0]

    def _end_routines(self, end: int, at_end: bool = False) -> None:
        """Record the text of each routine that has just been closed."""
        while self._open_routines:
            block, depth, start = self._open_routines[-1]
            if not at_end and depth < len(self.open_blocks) and self.open_blocks[depth] is block:
                return
            block.definition = self.text.part(start, end)
            self._open_routines.pop()

    def _read_next(self, index: int) -> int:
        text = self.text
        word = text.words[index]
        if word == ";":
            return index + 1
        if self.rules.tsql_batches and is_go(text, index):
            del self.open_blocks[1:]
            return index + 1 + text.word(index + 1).isdigit()
        if word == "/" and self.rules.plsql:
            del self.open_blocks[1:]
        # A command for the SQL client, or an option of PL/pgSQL's compiler, ends at the end of its line.
        if word == "/" or word == "\\" or (word == "#" and self.rules.declare_sections):
            return next(
                (later for later in range(index, len(text)) if text.tokens[later].line > text.tokens[index].line),
                len(text),
            )
        if self.rules.plsql and is_java_source(text, index):
            return next_lone_slash(text, index)
        if self._next_semicolon < index:
            self._next_semicolon = next_semicolon(text, index)
        if routine := read_routine_header(text, index, self._next_semicolon, self.rules):
            return self._open_routine(routine, index)
        if (after := self._skip_label(index)) is not None:
            return after
        after = self._read_tsql_control_flow(index) if self.rules.tsql_batches else self._read_control_flow(index)
        if after is not None:
            return after
        end = self._tsql_statement_end(index) if self.rules.tsql_batches else self._next_semicolon
        self.open_blocks[-1].children.append(text.part(index, end))
        self._close_single_statement_blocks()
        return end

    def _tsql_statement_end(self, index: int) -> int:
        """In a function that returns a query, the query belongs to the RETURN before it."""
        text = self.text
        if text.words[index] == "RETURN" and text.word(index + 1) in ("SELECT", "WITH") and self._open_routines:
            routine = self._open_routines[-1][0].routine
            index += bool(routine and routine.kind == "FUNCTION")
        return tsql_statement_end(text, index)

    def _skip_label(self, index: int) -> int | None:
        text = self.text
        if text.words[index] == "<<" and text.word(index + 2) == ">>":
            return index + 3
        if text.words[index : index + 2] == ["<", "<"] and text.word(index + 3) == ">":
            return index + 5
        labelled = self.rules.tsql_batches or text.word(index + 2) in _LOOP_KEYWORDS or text.word(index + 2) == "BEGIN"
        return index + 2 if text.word(index + 1) == ":" and labelled else None

    def _open_routine(self, routine: RoutineHeader, index: int) -> int:
        end = routine.body_start or routine.end or self._next_semicolon
        block = ScriptBlock(
            "routine", self.text.part(index, end), routine, is_single_statement=not self.rules.tsql_batches
        )
        if routine.body_start is None:
            block.definition = block.header
            self.open_blocks[-1].children.append(block)
            self._close_single_statement_blocks()
            return end
        self._push(block)
        self._open_routines.append((block, len(self.open_blocks) - 1, index))
        if self.text.word(end) == "COMPOUND":
            self._push(ScriptBlock("declarations"))
            return end + 2
        # PL/SQL declares its variables straight after AS, with no DECLARE.
        if self.rules.plsql and (routine.kind in ("PROCEDURE", "FUNCTION") or routine.kind in PACKAGE_KINDS):
            self._push(ScriptBlock("declarations"))
        return end

    def _read_in_declarations(self, index: int) -> int | None:
        """Read what can end PL/SQL's declarations without a BEGIN: a package's END, or a part of a compound trigger."""
        text = self.text
        if text.words[index] == "END":
            self._close()
            return self._next_semicolon
        if text.words[index] in ("BEFORE", "AFTER", "INSTEAD") and "IS" in text.words[index + 2 : index + 5]:
            self._push(ScriptBlock("plain", is_single_statement=True))
            self._push(ScriptBlock("declarations"))
            return text.words.index("IS", index) + 1
        return None

    def _read_control_flow(self, index: int) -> int | None:
        text, end = self.text, self._next_semicolon
        word, after = text.words[index], text.word(index + 1)
        if word == "BEGIN":
            if not after or (after in _TRANSACTION_WORDS and not self.rules.plsql):
                return None
            if self.open_blocks[-1].kind == "declarations":
                self.open_blocks.pop()
            self._push(ScriptBlock("plain"))
            return index + (3 if after == "NOT" else 2 if after == "ATOMIC" else 1)
        if word == "DECLARE" and text.words[index + 2 : index + 4] == ["HANDLER", "FOR"]:
            self._push(ScriptBlock("branch", is_single_statement=True))
            return next((n for n in range(index + 4, end) if text.words[n] in _STARTS_HANDLER), end)
        if word == "DECLARE" and self.rules.declare_sections and (self.rules.plsql or self._has_later_begin(index)):
            if self.open_blocks[-1].kind != "declarations":
                self._push(ScriptBlock("declarations"))
            return index + 1
        if self.open_blocks[-1].kind == "declarations":
            return self._read_in_declarations(index) if self.rules.plsql else None
        if word == "END" and len(self.open_blocks) == 1:  # outside any block, END means COMMIT
            return None
        if word == "END" and after in ("IF", "LOOP") and self.open_blocks[-1].kind == "plain":
            return end  # a surplus END IF must not end the whole block
        if word in ("END", "UNTIL"):
            self._close()
            return end
        if word == "EXCEPTION":
            self._push(ScriptBlock("branch", is_exception_handler=True))
            return index + 1
        if word == "ELSE":
            self._next_branch(None)
            return index + 1
        if word == "LOOP" or (word == "REPEAT" and after != "("):
            self._push(ScriptBlock("loop"))
            return index + 1
        if word not in _LOOP_KEYWORDS and word not in ("IF", "CASE", "ELSIF", "ELSEIF", "WHEN"):
            return None
        rest = text.part(index + 1, end)
        keyword_index = rest.find(("DO", "LOOP") if word in _LOOP_KEYWORDS else ("THEN",))
        if keyword_index is None:
            return None
        header = text.part(index, index + 1 + keyword_index)
        if word in ("ELSIF", "ELSEIF", "WHEN"):
            self._next_branch(header)
        else:
            self._push(ScriptBlock("loop" if word in _LOOP_KEYWORDS else "branch", header))
        return index + keyword_index + 2

    def _has_later_begin(self, index: int) -> bool:
        """Return whether a block's BEGIN follows. Without one, Postgres's DECLARE opens a cursor and not a section."""
        text = self.text
        return any(
            text.words[later] == "BEGIN" and text.word(later + 1) not in _TRANSACTION_WORDS and later + 1 < len(text)
            for later in range(index, len(text))
        )

    def _read_tsql_control_flow(self, index: int) -> int | None:
        text = self.text
        word, after = text.words[index], text.word(index + 1)
        if word == "BEGIN" and after not in ("TRAN", "TRANSACTION", "DISTRIBUTED", "DIALOG", "CONVERSATION"):
            self._push(ScriptBlock("branch" if after == "CATCH" else "plain"))
            if text.words[index + 1 : index + 4] == ["ATOMIC", "WITH", "("]:  # a natively compiled routine
                return text.closing_bracket(index + 3) + 1
            return index + 1 + (after in ("TRY", "CATCH"))
        if word == "END" and after != "CONVERSATION":
            self._close()
            return index + 1 + (after in ("TRY", "CATCH"))
        if word == "ELSE":
            if after == "IF":  # Treat a chain of ELSE IF as sibling branches, so that a long chain does not nest.
                return index + 1
            self._push(ScriptBlock("branch", is_single_statement=True, is_else=True))
            return index + 1
        if word in ("IF", "WHILE"):
            end = tsql_statement_end(text, index, condition=True)
            header, is_else = text.part(index, end), text.word(index - 1) == "ELSE"
            self._push(
                ScriptBlock("branch" if word == "IF" else "loop", header, is_single_statement=True, is_else=is_else)
            )
            return end
        return None

    def _push(self, block: ScriptBlock) -> None:
        # Past a depth that no real script reaches, add blocks as siblings, so that replaying them cannot overflow the
        # stack.
        self.open_blocks[min(len(self.open_blocks) - 1, _MAX_DEPTH)].children.append(block)
        self.open_blocks.append(block)

    def _next_branch(self, header: TokenSpan | None) -> None:
        if self.open_blocks[-1].kind == "branch":
            is_handler = self.open_blocks.pop().is_exception_handler
            self._push(ScriptBlock("branch", header, is_exception_handler=is_handler, is_else=True))

    def _close(self) -> None:
        while len(self.open_blocks) > 1 and self.open_blocks[-1].is_exception_handler:
            self.open_blocks.pop()
        if len(self.open_blocks) > 1 and self.open_blocks[-1].kind != "routine":
            self.open_blocks.pop()
            self._close_single_statement_blocks()

    def _close_single_statement_blocks(self) -> None:
        while self.open_blocks[-1].is_single_statement:
            self.open_blocks.pop()
