"""Find the calls of a user's function that has the name of one that sqlglot knows from another platform."""

from functools import cache

from sqlglot import Parser, exp

from headwater_parsers.sql.built_in_functions import is_built_in_function
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.text.tokens import TokenSpan


@cache
def _doubtful_names(parser: type[Parser]) -> frozenset[str]:
    return frozenset(name for name in parser.FUNCTIONS if not is_built_in_function(name))


def mark_users_functions(statement: TokenSpan, session: SqlSession) -> None:
    """Tell sqlglot to parse each such call as that of a function which it does not know."""
    if not session.rules.bare_functions_read_tables:
        return
    names = _doubtful_names(session.grammar.dialect.parser_class)
    if names.isdisjoint(statement.words):
        return
    for index in statement.indexes_from_last(names):
        if statement.word(index + 1) == "(" and (end := statement.closing_bracket(index + 1)) < len(statement):
            name = (session.resolver.normalise(statement.tokens[index].text),)
            if statement.word(index - 1) != "." and session.calls.finder.callee(name, "function"):
                statement.tokens[end].comments = [exp.SQLGLOT_ANONYMOUS]
