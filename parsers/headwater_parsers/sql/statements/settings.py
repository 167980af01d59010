"""Pass USE, SET search_path and the like to `lexical/defaults.py`, which also interprets them in query history."""

from headwater_parsers.sql.lexical.defaults import (
    FIRST_WORDS,
    HEAD_WORDS,
    DefaultsInterpreter,
    discards_temp_tables,
    is_setting,
)
from headwater_parsers.sql.lexical.tokens import tokenise
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.text.tokens import QUOTED, TokenSpan

_FIRST_WORDS = frozenset(map(str.upper, FIRST_WORDS))
# These end the SET clause of a routine's header.
_ROUTINE_OPTIONS = frozenset(
    {"AS", "LANGUAGE", "SECURITY", "SET", "STRICT", "STABLE", "VOLATILE", "IMMUTABLE", "COST", "BEGIN", "RETURN"}
)


def apply(statement: TokenSpan, session: SqlSession) -> bool:
    """Apply what a statement does to the session's defaults. Return whether that is all that it does."""
    keyword = statement.word(0)
    if keyword not in _FIRST_WORDS:
        if keyword in ("SELECT", "WITH", "PERFORM") and "SET_CONFIG" in statement.words:
            _interpret(statement, session)
        return False
    if keyword == "CREATE" and not session.rules.create_sets_defaults:
        return False
    words = _head_words(statement)
    if not is_setting(words, session.rules):
        return keyword in ("USE", "RESET")
    _interpret(statement, session)
    if discards_temp_tables(words):
        for table in [table for table in session.catalog.tables if table.temp and not table.removed]:
            session.drop(table)
    return keyword != "CREATE"


def apply_routine_clause(header: TokenSpan, session: SqlSession) -> None:
    """Apply the `SET search_path` in a routine's definition, which holds while its body runs."""
    for index in header.top_level_indexes():
        if header.words[index] == "SET" and _head_words(header.part(index))[1:2] == ["search_path"]:
            _interpret(header.part(index, header.find(_ROUTINE_OPTIONS, index + 1)), session)


def _head_words(statement: TokenSpan) -> list[str]:
    head = zip(statement.words[:HEAD_WORDS], statement.tokens, strict=False)
    # sqlglot makes a token of the `@@` in `@@dataset_id`.
    text = " ".join(token.text if word == QUOTED else word for word, token in head)
    return text.replace("@ ", "@").lower().split()


def _interpret(statement: TokenSpan, session: SqlSession) -> None:
    def text_of(variable: str) -> str | None:
        text = session.variable_text(variable)
        return None if UNKNOWN_TEXT in text else text

    resolver = session.resolver
    tokens = tokenise(statement.text(), resolver.dialect)
    interpreter = DefaultsInterpreter(tokens, session.rules, resolver.platform, text_of)
    resolver.reset(interpreter.after(resolver.defaults, 0, len(tokens.keys)))
