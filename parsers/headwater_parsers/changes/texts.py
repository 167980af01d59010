"""Tell cheaply whether two texts of SQL are the same but for layout, comments and the schema they were built in."""

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import TokenType

from headwater_parsers.changes.revision import Revision
from headwater_parsers.claims import Ref
from headwater_parsers.names import split_name
from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.text.grammar import Grammar
from headwater_parsers.sql.text.tokens import STRING, read

_PART = r'(?:"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\]|(?<![\w$])[\w$]+)'
_DOTTED = re.compile(rf"{_PART}(?:\.{_PART})+|`[^`\n]+\.[^`\n]+`")


def grammar_of(dialect: str | None) -> Grammar:
    return Grammar(dialect if dialect in DIALECTS else None)


def dotted_names(sql: str) -> Iterator[list[str]]:
    """The parts of all that may be a table's qualified name."""
    return (split_name(name) for name in set(_DOTTED.findall(sql)))


def with_production_names(sql: str, namespace: str, revision: Revision) -> str:
    def renamed(match: re.Match[str]) -> str:
        key = revision.key_of(Ref(namespace, match[0]))
        return key.name if key in revision.definitions else match[0]

    return _DOTTED.sub(renamed, sql)


def words_of(sql: str, dialect: str | None) -> tuple[str, ...]:
    """Names keep their case, which in a JSON path or on some platforms has a meaning."""
    text = read(sql, grammar_of(dialect))
    if text.cut:
        return (sql,)
    return tuple(
        f"{word}{token.text}" if word == STRING or token.token_type in (TokenType.VAR, TokenType.IDENTIFIER) else word
        for token, word in zip(text.tokens, text.words, strict=True)
    )
