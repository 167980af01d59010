"""Work out the texts that dynamic SQL may run, and which of their unknown parts can matter.

'DELETE FROM a WHERE day = ''' || day || ''''   ->   one text, whose unknown part is only a value
IF full THEN q := 'A'; ELSE q := 'B'; END IF    ->   two texts for q
"""

from headwater_parsers.sql.lexical.clients.unset_variables import as_word
from headwater_parsers.sql.relations import DIRECT_SUBTYPES
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements.evaluation import evaluate, single_value
from headwater_parsers.sql.statements.strings import evaluate_string
from headwater_parsers.sql.text.tokens import STRING, TokenSpan, tokenise_sql


def texts_to_run(expression: TokenSpan, session: SqlSession) -> list[str]:
    """Return each text that an expression may build. An unknown part stays only if it could change the lineage."""
    texts = session.text_choices.expand(evaluate_string(expression, session))
    only_values = [UNKNOWN_TEXT in text and is_known_but_for_strings(text, session) for text in texts]
    if not any(only_values) or _comes_from_tables(expression, session):
        return texts
    pairs = zip(texts, only_values, strict=True)
    return [with_unset_values(text) if is_value else text for text, is_value in pairs]


def is_known_but_for_strings(sql: str, session: SqlSession) -> bool:
    """Return whether every unknown part of a text is inside a string literal."""
    text = tokenise_sql(sql, session.grammar)
    strings = (token.text for token, word in zip(text.tokens, text.words, strict=True) if word == STRING)
    return not text.truncated and sum(string.count(UNKNOWN_TEXT) for string in strings) == sql.count(UNKNOWN_TEXT)


def with_unset_values(sql: str) -> str:
    """Write the unknown parts as variables, which still give a gap if their string turns out to be a path or a name."""
    return sql.replace(UNKNOWN_TEXT, as_word("value"))


def _comes_from_tables(expression: TokenSpan, session: SqlSession) -> bool:
    value = single_value(evaluate(expression, session))
    return any(gap.cause for gap in value.gaps) or any(use.subtype in DIRECT_SUBTYPES for use in value.inputs.values())
