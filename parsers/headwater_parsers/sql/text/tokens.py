"""A span of sqlglot tokens, and a cursor for reading the parts of a statement that need no syntax tree."""

import re
from collections.abc import Collection, Container, Iterator
from itertools import compress, count

from msgspec import Struct
from sqlglot.tokenizer_core import Token, TokenType

from headwater_parsers.sql.text.grammar import Grammar

STRING_TOKEN_TYPES = frozenset(
    {
        TokenType.STRING,
        TokenType.NATIONAL_STRING,
        TokenType.RAW_STRING,
        TokenType.HEREDOC_STRING,
        TokenType.BYTE_STRING,
        TokenType.UNICODE_STRING,
    }
)
# In `words`, these stand for any string and any quoted name, so that neither is mistaken for a keyword.
STRING, QUOTED = "'", '"'
OPENING_BRACKETS, CLOSING_BRACKETS = ("(", "[", "{"), (")", "]", "}")

_PLACEHOLDER_WORDS = dict.fromkeys(STRING_TOKEN_TYPES, STRING) | {TokenType.IDENTIFIER: QUOTED}
_SHORT_SEARCH = 300  # With fewer tokens, it pays to check first whether a word is anywhere among them.
DEPTH_CHANGES = dict.fromkeys(OPENING_BRACKETS, 1) | dict.fromkeys(CLOSING_BRACKETS, -1)
_NAME_FROM_DIGIT = re.compile(r"(?<=[@#])\d\w*")
_WHITESPACE = re.compile(r"\s*")
_QUOTED_PART = r'"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[(?:[^\]]|\]\])*\]'
_PART_PATTERNS = {False: rf"{_QUOTED_PART}|[\w#@][\w$#@]*", True: rf"{_QUOTED_PART}|[\w@](?:[\w$*]|-(?=\w))*"}
_NAME = {dashed: re.compile(rf"(?:{part})(?:\s*\.\.?\s*(?:{part}))*") for dashed, part in _PART_PATTERNS.items()}
_PART_OR_DOUBLE_DOT = {dashed: re.compile(rf"{part}|\.\.") for dashed, part in _PART_PATTERNS.items()}

NamePart = tuple[str, bool]  # a part of a name, and whether it was quoted


class TokenSpan(Struct, frozen=True):
    """Consecutive tokens of a SQL text: the whole text, one statement, or part of a statement."""

    sql: str  # the whole text that the tokens point into
    tokens: list[Token]
    words: list[str]  # each token's text in upper case, or `STRING` or `QUOTED`
    truncated: bool = False  # the text ends inside a quote or comment

    def __len__(self) -> int:
        return len(self.words)

    def word(self, index: int) -> str:
        """Return the entry of `words` at an index, or "" if the index is out of range."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def part(self, start: int, end: int | None = None) -> "TokenSpan":
        """Return the tokens from `start` up to `end`, as a list slice would."""
        last = end is None or end >= len(self.words)
        return TokenSpan(self.sql, self.tokens[start:end], self.words[start:end], self.truncated and last)

    def splice(self, start: int, end: int, other: "TokenSpan | None" = None) -> "TokenSpan":
        """Return a copy in which the tokens from `start` up to `end` are removed, or replaced with those of `other`."""
        tokens, words = (other.tokens, other.words) if other else ([], [])
        return TokenSpan(
            self.sql,
            self.tokens[:start] + tokens + self.tokens[end:],
            self.words[:start] + words + self.words[end:],
            self.truncated,
        )

    def top_level_indexes(self, start: int = 0) -> Iterator[int]:
        """Yield the indexes that are outside all brackets and CASE expressions.

        An opening bracket counts as outside.
        """
        depth = case_depth = 0
        words = self.words
        for index in range(start, len(words)):
            word = words[index]
            if word in CLOSING_BRACKETS:
                depth -= 1
                if depth < 0:
                    return
            elif depth:
                depth += word in OPENING_BRACKETS
            elif word == "CASE" and words[index - 1] != ".":
                case_depth += 1
            elif case_depth:
                case_depth -= word == "END"
                depth += word in OPENING_BRACKETS
            else:
                yield index
                depth += word in OPENING_BRACKETS

    def find(self, wanted: Collection[str], start: int = 0) -> int | None:
        """Return the index of the first wanted keyword that is at the top level and does not follow a dot."""
        words = self.words
        if len(words) - start < _SHORT_SEARCH and set(wanted).isdisjoint(words[start:]):
            return None
        for index in self.top_level_indexes(start):
            if words[index] in wanted and self.word(index - 1) != ".":
                return index
        return None

    def indexes_from_last(self, wanted: Container[str]) -> list[int]:
        """Return the index of each wanted word at any depth, the last first, so that an edit moves no later one."""
        return list(compress(count(), map(wanted.__contains__, self.words)))[::-1]

    def closing_bracket(self, index: int) -> int:
        """Return the index of the bracket that closes the one at `index`, or the length if it is never closed."""
        depth, words = 0, self.words
        for end in range(index, len(words)):
            depth += DEPTH_CHANGES.get(words[end], 0)
            if depth <= 0:
                return end
        return len(self.words)

    def split(self, *separators: str) -> list["TokenSpan"]:
        """Split at the top-level separators, leaving out empty parts."""
        boundaries = [
            -1,
            *(index for index in self.top_level_indexes() if self.words[index] in separators),
            len(self.words),
        ]
        return [
            self.part(boundaries[n] + 1, boundaries[n + 1])
            for n in range(len(boundaries) - 1)
            if boundaries[n] + 1 < boundaries[n + 1]
        ]

    def text(self) -> str:
        """Return the SQL from the first token to the last, as it was written."""
        return self.sql[self.tokens[0].start : self.tokens[-1].end + 1] if self.tokens else ""

    def is_end_of_text(self) -> bool:
        """Return whether only whitespace follows these tokens, without even a semicolon."""
        return not self.tokens or _WHITESPACE.fullmatch(self.sql, self.tokens[-1].end + 1) is not None

    def is_adjacent(self, index: int) -> bool:
        """Return whether a token follows the previous one with no space between them."""
        return 0 < index < len(self.tokens) and self.tokens[index].start == self.tokens[index - 1].end + 1


def tokenise_sql(sql: str, grammar: Grammar) -> TokenSpan:
    """Tokenise a whole text. This never fails: at an unclosed quote or comment, the result is marked as truncated."""
    tokens, truncated = grammar.tokenize(sql)
    if grammar.rules.tsql_batches and _NAME_FROM_DIGIT.search(sql):
        tokens = _join_names_from_digits(tokens, sql)
    if grammar.rules.hash_temp_tables and "#" in sql:
        tokens = _join_temp_table_prefixes(tokens)
    words = [_PLACEHOLDER_WORDS.get(token.token_type) or token.text.upper() for token in tokens]
    return TokenSpan(sql, tokens, words, truncated)


def _join_names_from_digits(tokens: list[Token], sql: str) -> list[Token]:
    """Make one token of the name in `@60min`, which sqlglot reads as a number and a word."""
    joined: list[Token] = []
    for token in tokens:
        if token.token_type is TokenType.NUMBER and (name := _NAME_FROM_DIGIT.match(sql, token.start)):
            joined.append(Token(TokenType.VAR, name[0], token.line, token.col, token.start, name.end() - 1))
        elif not joined or joined[-1].token_type is not TokenType.VAR or token.start > joined[-1].end:
            joined.append(token)
    return joined


def _join_temp_table_prefixes(tokens: list[Token]) -> list[Token]:
    joined: list[Token] = []
    for token in tokens:
        last = joined[-1] if joined else None
        if (
            last
            and last.text in ("#", "##")
            and last.end + 1 == token.start
            and last.token_type not in STRING_TOKEN_TYPES
        ):
            joined[-1] = Token(TokenType.VAR, last.text + token.text, token.line, token.col, last.start, token.end)
        else:
            joined.append(token)
    return joined


def split_name_parts(text: str, dashed: bool) -> list[NamePart] | None:
    """Return the parts of a dotted name, or None if the text is not a name. `db..table` has an empty middle part."""
    if text.isascii() and text.isidentifier():
        return [(text, False)]
    if not _NAME[dashed].fullmatch(text := text.strip()):
        return None
    parts: list[NamePart] = []
    for piece in _PART_OR_DOUBLE_DOT[dashed].findall(text):
        if piece[0] in '"`[':
            inner = piece[1:-1].replace(piece[-1] * 2, piece[-1])
            parts += [(part, True) for part in (inner.split(".") if dashed else [inner])]
        else:
            parts.append(("" if piece == ".." else piece, False))
    return parts


class TokenCursor:
    """Reads tokens from left to right. A method that finds what it looks for moves the cursor past it."""

    def __init__(self, statement: TokenSpan, index: int = 0) -> None:
        self.statement, self.index = statement, index

    @property
    def word(self) -> str:
        """The next unread word, or "" at the end."""
        return self.statement.word(self.index)

    def match(self, *words: str) -> bool:
        """Move past these words if they come next, and return whether they did."""
        if self.statement.words[self.index : self.index + len(words)] != list(words):
            return False
        self.index += len(words)
        return True

    def match_any(self, words: Collection[str]) -> str | None:
        """Move past the next word and return it, if it is one of these words."""
        word = self.word
        if word not in words:
            return None
        self.index += 1
        return word

    def read_string(self) -> str | None:
        """Read the string literal that comes next, if there is one."""
        return self.statement.tokens[self.index - 1].text if self.match(STRING) else None

    def read_parenthesised(self) -> TokenSpan | None:
        """Read the parentheses that come next, if any, and return the tokens inside them."""
        if self.word != "(":
            return None
        start, end = self.index, self.statement.closing_bracket(self.index)
        self.index = end + 1
        return self.statement.part(start + 1, end)

    def read_name(self, dashed: bool = False) -> list[NamePart] | None:
        """Read the dotted name that comes next.

        Return None if there is none, or if part of it is a template variable.
        """
        statement = self.statement
        if self.word in ("", STRING) or not (
            match := _NAME[dashed].match(statement.sql, statement.tokens[self.index].start)
        ):
            return None
        while self.index < len(statement) and statement.tokens[self.index].start < match.end():
            self.index += 1
        if statement.sql[match.end() : match.end() + 1] in ("{", "%", "&", ".", "$"):
            return None
        return split_name_parts(match[0], dashed)

    def rest(self) -> TokenSpan:
        """Return the tokens that have not been read, without moving the cursor."""
        return self.statement.part(self.index)
