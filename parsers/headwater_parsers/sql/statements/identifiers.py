"""Work out the names that a statement builds with IDENTIFIER.

IDENTIFIER(env || '_sales.orders')   ->   IDENTIFIER('dev_sales.orders')
"""

from headwater_parsers.sql.lexical.clients.unset_variables import as_word
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements.strings import evaluate_string
from headwater_parsers.sql.text.tokens import TokenSpan, tokenise_sql


def with_built_names(statement: TokenSpan, session: SqlSession) -> TokenSpan:
    """Replace each expression in IDENTIFIER with its value, or with an unset variable if that is unknown."""
    for index in reversed([index for index, word in enumerate(statement.words) if word == "IDENTIFIER"]):
        end = statement.closing_bracket(index + 1) if statement.word(index + 1) == "(" else index
        if index + 4 < end < len(statement):
            text = evaluate_string(statement.part(index + 2, end), session)
            is_name = UNKNOWN_TEXT not in text and "'" not in text and session.parse_name(text)
            statement = statement.splice(
                index + 2, end, tokenise_sql(f"'{text}'" if is_name else f"'{as_word('name')}'", session.grammar)
            )
    return statement
