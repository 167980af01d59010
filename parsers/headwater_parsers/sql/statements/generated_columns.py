"""Connect a generated column, such as `total numeric GENERATED ALWAYS AS (amount * 1.2)`, to the columns it uses."""

from collections.abc import Iterable

from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.expressions import expression_lineage
from headwater_parsers.sql.query.queries import read_query
from headwater_parsers.sql.query.scopes import QueryScope, QuerySource
from headwater_parsers.sql.relations import RelationColumn, SessionTable, value_with_gap
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.text.repairs import parse_expression
from headwater_parsers.sql.text.tokens import QUOTED, TokenCursor, TokenSpan

_AFTER_EXPRESSION = ("PERSISTED", "CONSTRAINT", "PRIMARY KEY", "UNIQUE")


def write_generated_columns(table: SessionTable, definitions: Iterable[TokenSpan], session: SqlSession) -> None:
    """Record that each generated column among these definitions is computed from the table's other columns."""
    columns = []
    for definition in definitions:
        if expression := _expression_of(definition):
            scope = QueryScope(session, read_query)
            scope.add(QuerySource((), session.relation_of(table)))
            try:
                value = expression_lineage(parse_expression(expression, session.grammar).expressions[0], scope)
            except SqlAnalysisError:
                value = value_with_gap("parse_failure", "cannot read the expression of a generated column")
            name = session.resolver.normalise(definition.tokens[0].text, definition.words[0] == QUOTED)
            if {source for _, source in value.inputs} != {name}:  # Converting a column's own values moves no data.
                columns.append(RelationColumn(name, value))
    if columns:
        session.write(table, columns)


def _expression_of(definition: TokenSpan) -> TokenSpan | None:
    if "TYPE" in definition.words[1:4] and (index := definition.find(("USING",), 2)):  # Postgres converts a column.
        return definition.part(index + 1)
    index = definition.find(("AS",), 1)
    if index == 1:  # T-SQL gives no type, and needs no brackets.
        return definition.part(2, definition.find(_AFTER_EXPRESSION, 2))
    return TokenCursor(definition, index + 1).read_parenthesised() if index else None
