"""A statement as a run of tokens, and a cursor for reading the parts that need no syntax tree."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlglot.tokenizer_core import Token, TokenType

from headwater_parsers.sql.text.grammar import Grammar

STRINGS = frozenset(
    {
        TokenType.STRING,
        TokenType.NATIONAL_STRING,
        TokenType.RAW_STRING,
        TokenType.HEREDOC_STRING,
        TokenType.BYTE_STRING,
        TokenType.UNICODE_STRING,
    }
)
# What stands in `words` for any string and any quoted name, so that neither is mistaken for a keyword.
STRING, QUOTED = "'", '"'
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

_BLANK = re.compile(r"\s*")
_QUOTED_PART = r'"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[(?:[^\]]|\]\])*\]'
_PARTS = {False: rf"{_QUOTED_PART}|[\w#@][\w$#@]*", True: rf"{_QUOTED_PART}|[\w@](?:[\w$*]|-(?=\w))*"}
_NAME = {dashed: re.compile(rf"(?:{part})(?:\s*\.\.?\s*(?:{part}))*") for dashed, part in _PARTS.items()}
_PIECE = {dashed: re.compile(rf"{part}|\.\.") for dashed, part in _PARTS.items()}

Part = tuple[str, bool]  # a part of a name, and whether it was quoted


@dataclass(frozen=True, slots=True)
class Statement:
    sql: str  # the whole text that the tokens point into
    tokens: list[Token]
    words: list[str]  # each token in upper case
    cut: bool = False  # the text ends inside a quote or comment

    def __len__(self) -> int:
        return len(self.words)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def part(self, start: int, end: int | None = None) -> "Statement":
        last = end is None or end >= len(self.words)
        return Statement(self.sql, self.tokens[start:end], self.words[start:end], self.cut and last)

    def splice(self, start: int, end: int, other: "Statement | None" = None) -> "Statement":
        """This statement with some tokens taken out, and those of another put in their place."""
        tokens, words = (other.tokens, other.words) if other else ([], [])
        return Statement(
            self.sql,
            self.tokens[:start] + tokens + self.tokens[end:],
            self.words[:start] + words + self.words[end:],
            self.cut,
        )

    def outer(self, start: int = 0) -> Iterator[int]:
        """The positions outside all brackets and CASE expressions. An opening bracket is itself outside."""
        depth = cases = 0
        words = self.words
        for at in range(start, len(words)):
            word = words[at]
            if word in CLOSERS:
                depth -= 1
                if depth < 0:
                    return
            elif depth:
                depth += word in OPENERS
            elif word == "CASE" and words[at - 1] != ".":
                cases += 1
            elif cases:
                cases -= word == "END"
                depth += word in OPENERS
            else:
                yield at
                depth += word in OPENERS

    def find(self, wanted: Collection[str], start: int = 0) -> int | None:
        return next((at for at in self.outer(start) if self.words[at] in wanted and self.word(at - 1) != "."), None)

    def closing(self, at: int) -> int:
        """Where the bracket at a position closes, or the length if it never does."""
        depth = 0
        for end in range(at, len(self.words)):
            depth += (self.words[end] in OPENERS) - (self.words[end] in CLOSERS)
            if depth <= 0:
                return end
        return len(self.words)

    def split(self, *separators: str) -> list["Statement"]:
        cuts = [-1, *(at for at in self.outer() if self.words[at] in separators), len(self.words)]
        return [self.part(cuts[n] + 1, cuts[n + 1]) for n in range(len(cuts) - 1) if cuts[n] + 1 < cuts[n + 1]]

    def text(self) -> str:
        return self.sql[self.tokens[0].start : self.tokens[-1].end + 1] if self.tokens else ""

    def ends_text(self) -> bool:
        """Whether nothing follows it, not even a semicolon."""
        return not self.tokens or _BLANK.fullmatch(self.sql, self.tokens[-1].end + 1) is not None

    def touches(self, at: int) -> bool:
        """Whether a token follows the one before it with no space between."""
        return 0 < at < len(self.tokens) and self.tokens[at].start == self.tokens[at - 1].end + 1


def read(sql: str, grammar: Grammar) -> Statement:
    """A whole text as one run of tokens."""
    tokens, cut = grammar.tokenize(sql)
    if grammar.rules.hash_temps and "#" in sql:
        tokens = _join_hashes(tokens)
    words = [
        STRING
        if (kind := token.token_type) in STRINGS
        else QUOTED
        if kind is TokenType.IDENTIFIER
        else token.text.upper()
        for token in tokens
    ]
    return Statement(sql, tokens, words, cut)


def _join_hashes(tokens: list[Token]) -> list[Token]:
    joined: list[Token] = []
    for token in tokens:
        last = joined[-1] if joined else None
        if last and last.text in ("#", "##") and last.end + 1 == token.start and last.token_type not in STRINGS:
            joined[-1] = Token(TokenType.VAR, last.text + token.text, token.line, token.col, last.start, token.end)
        else:
            joined.append(token)
    return joined


def name_parts(text: str, dashed: bool) -> list[Part] | None:
    """The parts of a dotted name, or None if the text is not one. `db..table` has an empty part."""
    if not _NAME[dashed].fullmatch(text := text.strip()):
        return None
    parts: list[Part] = []
    for piece in _PIECE[dashed].findall(text):
        if piece[0] in '"`[':
            inner = piece[1:-1].replace(piece[-1] * 2, piece[-1])
            parts += [(part, True) for part in (inner.split(".") if dashed else [inner])]
        else:
            parts.append(("" if piece == ".." else piece, False))
    return parts


class Cursor:
    """Reads a statement from left to right."""

    def __init__(self, statement: Statement, at: int = 0) -> None:
        self.statement, self.at = statement, at

    @property
    def word(self) -> str:
        return self.statement.word(self.at)

    def take(self, *words: str) -> bool:
        """Move past these words if they come next."""
        if self.statement.words[self.at : self.at + len(words)] != list(words):
            return False
        self.at += len(words)
        return True

    def take_any(self, words: Collection[str]) -> str | None:
        word = self.word
        if word not in words:
            return None
        self.at += 1
        return word

    def string(self) -> str | None:
        return self.statement.tokens[self.at - 1].text if self.take(STRING) else None

    def group(self) -> Statement | None:
        """What is inside the parentheses that come next."""
        if self.word != "(":
            return None
        start, end = self.at, self.statement.closing(self.at)
        self.at = end + 1
        return self.statement.part(start + 1, end)

    def name(self, dashed: bool = False) -> list[Part] | None:
        """The dotted name that comes next. None if there is none, or if a template supplies some of it."""
        statement = self.statement
        if self.word in ("", STRING) or not (
            found := _NAME[dashed].match(statement.sql, statement.tokens[self.at].start)
        ):
            return None
        while self.at < len(statement) and statement.tokens[self.at].start < found.end():
            self.at += 1
        if statement.sql[found.end() : found.end() + 1] in ("{", "%", "&", ".", "$"):
            return None
        return name_parts(found[0], dashed)

    def rest(self) -> Statement:
        return self.statement.part(self.at)
