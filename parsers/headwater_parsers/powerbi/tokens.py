"""Split a formula into tokens, and step through them. M and DAX each give their own pattern."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")
DEEPEST = 64
LONGEST = 2 << 20


class Unreadable(Exception):
    """The text is not of the language. The message says where."""


class Token(NamedTuple):
    kind: str  # the name of the pattern's group, or `end`
    text: str
    start: int
    end: int


class Tokens:
    """What the pattern matches outside any named group is skipped."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        if len(text) > LONGEST:
            raise Unreadable(f"it is longer than {LONGEST:,} characters")
        self.text, self.at, self._depth = text, 0, 0
        self._tokens: list[Token] = []
        at = 0
        while at < len(text):
            if not (match := pattern.match(text, at)):
                raise self._failure(at, f"{text[at : at + 20]!r} is not closed, or does not belong here")
            if match.lastgroup:
                self._tokens.append(Token(match.lastgroup, match[0], at, match.end()))
            at = match.end()
        self._tokens.append(Token("end", "", at, at))

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self.at + ahead, len(self._tokens) - 1)]

    def next(self) -> Token:
        if (token := self.peek()).kind == "end":
            raise self.expected("more")
        self.at += 1
        return token

    def take(self, text: str) -> bool:
        found = self._tokens[self.at].text == text
        self.at += found
        return found

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.expected(repr(text))

    def finish(self) -> None:
        if self.peek().kind != "end":
            raise self.expected("the end")

    def listed(self, item: Callable[[], T], close: str) -> list[T]:
        """Items between commas, up to and with the closing token."""
        items: list[T] = []
        while not self.take(close):
            if items and not self.take(","):
                raise self.expected(f"',' or {close!r}")
            items.append(item())
        return items

    def since(self, start: Token) -> str:
        """The text from a token to the last one taken."""
        return self.text[start.start : self._tokens[self.at - 1].end]

    def descend(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise self._failure(self.peek().start, f"it is nested deeper than {DEEPEST} levels")

    def ascend(self, levels: int = 1) -> None:
        self._depth -= levels

    def expected(self, what: str) -> Unreadable:
        token = self.peek()
        return self._failure(
            token.start, f"expected {what}, found {repr(token.text[:30]) if token.text else 'the end'}"
        )

    def _failure(self, at: int, reason: str) -> Unreadable:
        return Unreadable(f"line {self.text.count(chr(10), 0, at) + 1}: {reason}")
