"""sqlglot's tokenizer, parser and generator for one dialect, set up to hide nothing and to log nothing."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import ErrorLevel, ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from headwater_parsers.sql.dialects import rules_of
from headwater_parsers.sql.gaps import UnreadableError

_silent = ContextVar("silent", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _silent.get())

_REPR = re.compile(r"<Token token_type: TokenType\.\w+, text: (.*?), line: .*|<class '[\w.]*?(\w+)'>", re.DOTALL)
# sqlglot takes the `$1,$` of `$1,$2` for a dollar quote's tag, so it is shown a noncharacter for a parameter's `$`.
_PARAMETER, _STAND_IN = re.compile(r"\$(?<![\w$]\$)(?=\d)"), "\ufdd0"


@contextmanager
def silence() -> Iterator[None]:
    """Keep sqlglot from logging, without touching what it logs for anyone else in the process."""
    before = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(before)


@cache
def _tools(name: str | None) -> tuple[Dialect, type[Tokenizer]]:
    # Athena's own tokenizer and parser only choose between Hive's and Trino's, and its queries are Trino's.
    dialect = Dialect.get_or_raise("trino" if name == "athena" else name)
    # After a "command" such as EXECUTE or LOOP, sqlglot would fold the rest of the statement into one string.
    singles = dialect.tokenizer_class.SINGLE_TOKENS | {_STAND_IN: TokenType.PARAMETER}
    return dialect, type("Tokenizer", (dialect.tokenizer_class,), {"COMMANDS": set(), "SINGLE_TOKENS": singles})


class Grammar:
    """The tools for one analysis. They hold state, so they are not shared."""

    def __init__(self, name: str | None) -> None:
        self.rules = rules_of(name)
        self.dialect, tokenizer = _tools(name)
        self._tokenizer = tokenizer(self.dialect)
        self._parser = self.dialect.parser()
        self._generator = self.dialect.generator(comments=False, unsupported_level=ErrorLevel.IGNORE)

    def tokenize(self, sql: str) -> tuple[list[Token], bool]:
        """The tokens, and whether they stop short, as at a quote or comment that never closes."""
        shown, hidden = _PARAMETER.subn(_STAND_IN, sql) if self._tokenizer.HEREDOC_TAG_IS_IDENTIFIER else (sql, 0)
        try:
            tokens, cut = self._tokenizer.tokenize(shown), False
        except TokenError:
            tokens, cut = self._tokenizer.tokens, True
        for token in tokens if hidden else ():
            token.text = token.text.replace(_STAND_IN, "$")
        return tokens, cut

    def parse(self, tokens: list[Token], sql: str) -> exp.Expr:
        try:
            trees = self._parser.parse(tokens, sql)
        except ParseError as error:
            first = error.errors[0] if error.errors else {}
            reason = _REPR.sub(lambda found: found[1] or found[2] or "", str(first.get("description") or error))
            near = f" near `{str(first['highlight'])[:40]}`" if first.get("highlight") else ""
            last = tokens[-1]
            if (first.get("line"), first.get("col")) == (last.line, last.col) and last.end + 1 >= len(sql.rstrip()):
                raise UnreadableError("truncated_sql", f"the text ends{near}, where it cannot") from None
            raise UnreadableError("parse_failure", f"cannot parse the SQL{near}: {reason[:120]}") from None
        if len(trees) != 1 or trees[0] is None or isinstance(trees[0], exp.Command):
            raise UnreadableError("parse_failure", "cannot parse the SQL")
        return trees[0]

    def called(self, function: exp.Expr) -> str:
        """The name that the last parsed text calls a function by, which sqlglot may know under another."""
        start, end = function.meta.get("start"), function.meta.get("end")
        return "" if start is None or end is None else self._parser.sql[start : end + 1].lower()

    def render(self, node: exp.Expr) -> str:
        """A tree as SQL. This may rearrange the tree, so it comes after the tree has been read."""
        try:
            return self._generator.sql(node)
        except Exception:  # the text only illustrates a connection, which stands without it
            return node.key.upper() + "(…)"
