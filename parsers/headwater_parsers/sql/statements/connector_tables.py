"""Flink's tables, which hold no rows of their own but stand for a topic, a folder or a table elsewhere.

Such a table is never intermediate, even if it is temporary. If its options name the dataset in full, its lineage is
recorded under that dataset, because two jobs may use one name for different things.
"""

from msgspec.structs import replace

from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.expressions import expression_lineage
from headwater_parsers.sql.query.scopes import QuerySource
from headwater_parsers.sql.relations import Relation, RelationColumn, SessionTable, TableField
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements.columns import split_definitions
from headwater_parsers.sql.statements.dml import empty_scope
from headwater_parsers.sql.text.repairs import parse_expression
from headwater_parsers.sql.text.table_options import dataset_of
from headwater_parsers.sql.text.tokens import TokenSpan


def declare_table(
    name: QualifiedName | None, fields: list[TableField], options: dict[str, str], session: SqlSession
) -> SessionTable:
    """Declare a table, which neither empties nor redefines what it stands for."""
    catalog, ref = session.catalog, dataset_of(options)
    if name is None or ref is None:
        table = session.create(name, fields, "table")
    else:
        dataset = catalog.file(options["path"]) if "path" in options else catalog.table_for_ref(ref)
        # The job may declare only the columns that it needs, so they are not given as the dataset's schema.
        table = SessionTable(dataset.display_name, dataset.ref, dataset.gap, fields=fields, fields_uncertain=True)
        catalog.add(table, catalog.temp_key(name))
    table.fields = fields or None
    return table


def compute_columns(table: SessionTable, column_list: TokenSpan, session: SqlSession) -> None:
    """Make a read of a column such as `ts AS TO_TIMESTAMP(text)` a read of the columns that it is computed from."""
    snapshot, scope = session.catalog.snapshot(table), empty_scope(session)
    scope.add(QuerySource((), stored := snapshot.relation))
    values = {}
    for definition in (part for part in split_definitions(column_list) if part.word(1) == "AS"):
        expression = definition.part(2, definition.find(("COMMENT",), 2))
        try:
            node = parse_expression(expression, session.grammar).expressions[0]
        except SqlAnalysisError:
            continue  # the column then counts as a stored one
        values[stored.find(definition.tokens[0].text)] = expression_lineage(node, scope)
    items = [
        replace(item, value=values[item]) if isinstance(item, RelationColumn) and item in values else item
        for item in stored.items
    ]
    snapshot.relation = Relation(items, stored.rows, stored.columns_from, snapshot)
