"""Wrap sqlglot's tokenizer, parser and generator for one dialect, so that they skip no syntax and log nothing."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache

from sqlglot import Dialect, exp
from sqlglot.errors import ErrorLevel, ParseError, TokenError
from sqlglot.generator import Generator
from sqlglot.helper import name_sequence
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.gaps import SqlAnalysisError

_silent = ContextVar("silent", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _silent.get())

_PYTHON_REPR = re.compile(r"<Token token_type: TokenType\.\w+, text: (.*?), line: .*|<class '[\w.]*?(\w+)'>", re.DOTALL)
# sqlglot names whichever missing part comes first in a set, and that differs from process to process.
_MISSING_PART = re.compile(r"Required keyword: '\w+' missing")
# In `$1,$2`, sqlglot mistakes `$1,$` for the tag of a dollar quote. So a parameter's `$` is replaced with a Unicode
# noncharacter while the text is tokenised.
_PARAMETER, _DOLLAR_SUBSTITUTE = re.compile(r"\$(?<![\w$]\$)(?=\d)"), "\ufdd0"


@contextmanager
def silence_sqlglot() -> Iterator[None]:
    """Suppress sqlglot's log messages in this context, without affecting other users of sqlglot in the process."""
    reset_token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(reset_token)


@cache
def _dialect_and_tokenizer(name: str | None) -> tuple[Dialect, type[Tokenizer]]:
    # Athena's own tokenizer and parser only choose between Hive's and Trino's, and its queries are Trino's.
    # sqlglot has no Flink, which is standard SQL with backticks.
    dialect = Dialect.get_or_raise({"athena": "trino", "flink": ""}.get(name or "", name))
    keywords = dialect.tokenizer_class.KEYWORDS | {"MATCH_RECOGNIZE": TokenType.MATCH_RECOGNIZE}
    additions: dict[str, object] = {"IDENTIFIERS": ["`", '"'], "KEYWORDS": keywords} if name == "flink" else {}
    if name == "teradata":  # A name such as `dept#` is one word, and a `/*` in a comment opens no other.
        additions = {"VAR_SINGLE_TOKENS": {"#", "$"}, "NESTED_COMMENTS": False}
    # After a "command" such as EXECUTE or LOOP, sqlglot would fold the rest of the statement into one string.
    single_tokens = dialect.tokenizer_class.SINGLE_TOKENS | {_DOLLAR_SUBSTITUTE: TokenType.PARAMETER}
    return dialect, type(
        "Tokenizer", (dialect.tokenizer_class,), {"COMMANDS": set(), "SINGLE_TOKENS": single_tokens, **additions}
    )


class Grammar:
    """sqlglot's tokenizer, parser and generator for one dialect. They hold state, so no two threads share them."""

    def __init__(self, name: str | None) -> None:
        self.rules = dialect_rules(name)
        self.dialect, tokenizer = _dialect_and_tokenizer(name)
        self._tokenizer = tokenizer(self.dialect)
        self._parser = self.dialect.parser()
        self._generator: Generator | None = None

    @staticmethod
    def for_analysis(name: str | None) -> "Grammar":
        """Return this thread's grammar, because making one costs a twentieth of a short statement's analysis."""
        grammar = _thread_grammar(name, threading.get_ident())
        if generator := grammar._generator:  # It numbers the aliases that it makes up, and collects warnings.
            generator._next_name, generator.unsupported_messages = name_sequence("_t"), []
        return grammar

    def tokenize(self, sql: str) -> tuple[list[Token], bool]:
        """Return the tokens, and whether tokenising stopped early, as it does at an unclosed quote or comment."""
        masked, masked_count = (
            _PARAMETER.subn(_DOLLAR_SUBSTITUTE, sql) if self._tokenizer.HEREDOC_TAG_IS_IDENTIFIER else (sql, 0)
        )
        try:
            tokens, truncated = self._tokenizer.tokenize(masked), False
        except TokenError:
            tokens, truncated = self._tokenizer.tokens, True
        for token in tokens if masked_count else ():
            token.text = token.text.replace(_DOLLAR_SUBSTITUTE, "$")
        return tokens, truncated

    def parse(self, tokens: list[Token], sql: str) -> exp.Expr:
        """Return the syntax tree of one statement, or raise an error that says whether it is truncated or invalid."""
        try:
            trees = self._parser.parse(tokens, sql)
        except ParseError as error:
            first = error.errors[0] if error.errors else {}
            reason = _PYTHON_REPR.sub(lambda match: match[1] or match[2] or "", str(first.get("description") or error))
            reason = _MISSING_PART.sub("a part is missing", reason)
            near = f" near `{str(first['highlight'])[:40]}`" if first.get("highlight") else ""
            last = tokens[-1]
            if (first.get("line"), first.get("col")) == (last.line, last.col) and last.end + 1 >= len(sql.rstrip()):
                raise SqlAnalysisError("truncated_sql", f"the text ends{near}, where it cannot") from None
            raise SqlAnalysisError("parse_failure", f"cannot parse the SQL{near}: {reason[:120]}") from None
        if len(trees) != 1 or trees[0] is None or isinstance(trees[0], exp.Command):
            raise SqlAnalysisError("parse_failure", "cannot parse the SQL")
        return trees[0]

    def knows_function(self, name: str) -> bool:
        """Return whether sqlglot knows a built-in function of this name."""
        parser = self.dialect.parser_class
        return name.upper() in parser.FUNCTIONS or name.upper() in parser.FUNCTION_PARSERS

    def written_function_name(self, function: exp.Expr) -> str:
        """Return a function's name as written in the last parsed text.

        sqlglot may know the function by another name.
        """
        start, end = function.meta.get("start"), function.meta.get("end")
        return "" if start is None or end is None else self._parser.sql[start : end + 1].lower()

    def render(self, node: exp.Expr) -> str:
        """Return a syntax tree as SQL. This may modify the tree, so call it only after the tree has been analysed."""
        if self._generator is None:
            self._generator = self.dialect.generator(comments=False, unsupported_level=ErrorLevel.IGNORE)
        try:
            return self._generator.sql(node)
        except Exception:  # The text only illustrates a connection, which is still correct without it.
            self._generator = None  # It may have stopped with some of its options changed.
            return node.key.upper() + "(…)"


@lru_cache(maxsize=64)
def _thread_grammar(name: str | None, thread: int) -> Grammar:
    return Grammar(name)
