"""Map a query's columns to the fields of the table that it writes: by column list, by position or by name."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    NO_LINEAGE,
    Relation,
    RelationColumn,
    RelationItem,
    SessionTable,
    TableField,
    ValueLineage,
    columns_by_position,
    rename_columns,
)
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession, fields_of_items

# The fields that are known to be written, and the gaps that apply to every field.
ColumnMapping = tuple[list[RelationItem], ValueLineage]


def field_name(table: SessionTable, name: str, session: SqlSession) -> str:
    """Return a field's name as the table spells it, or unchanged if the table is not known to have the field."""
    column = session.relation_of(table).find(name)
    return column.name if column else name


def map_by_list(table: SessionTable, names: Sequence[str], relation: Relation, session: SqlSession) -> ColumnMapping:
    """Map columns to the listed fields, as in `INSERT INTO t (a, b)`."""
    if session.observer:
        session.observer.columns_inserted(table, names, relation)
    field_names = [field_name(table, name, session) for name in names]
    if not relation.unknown_columns and len(relation.items) != len(names):
        detail = f"{len(names)} fields of {table.display_name} are filled from {len(relation.items)} known columns"
        return [], ValueLineage(gaps=(PendingGap("unknown_schema", detail),))
    return list(rename_columns(relation, field_names, exact=True).items), NO_LINEAGE


def map_by_position(
    table: SessionTable,
    relation: Relation,
    session: SqlSession,
    skipped: Collection[str] = (),
    last: Sequence[str] = (),
) -> ColumnMapping:
    """Map columns to fields by position, for an INSERT without a column list.

    The `skipped` fields get their values elsewhere, and the `last` fields come after all the others.
    """
    if session.observer and not (skipped or last):
        session.observer.columns_inserted(table, None, relation)
    if not relation.unknown_columns and not any(
        column.value.inputs or column.value.gaps for column in relation.columns
    ):
        return [], NO_LINEAGE  # Only constants are written, so the order of the fields cannot change the lineage.
    target = session.relation_of(table)
    session.catalog.depend_on_columns(target)
    excluded = {name.lower() for name in (*skipped, *last)}
    excluded |= {table_field.name.lower() for table_field in table.fields or () if table_field.generated}
    fields = [
        item for item in target.items if not isinstance(item, RelationColumn) or item.name.lower() not in excluded
    ]
    fields += [RelationColumn(field_name(table, name, session), NO_LINEAGE) for name in last]
    may_omit_columns = session.rules.insert_may_omit_columns
    if target.unknown_columns:
        count = next(
            (index for index, item in enumerate(relation.items) if not isinstance(item, RelationColumn)),
            len(relation.items),
        )
        pairs = zip(
            columns_by_position(fields, count, exact=not may_omit_columns and not relation.unknown_columns),
            relation.columns,
            strict=False,
        )
        # Include the query's own gaps now, so that the caller learns of all the needed tables in one round.
        gaps = [unknown.gap for unknown in target.unknown_columns + relation.unknown_columns]
        gaps += [gap for column in relation.columns for gap in column.value.gaps]
        return [RelationColumn(field.name, column.value) for field, column in pairs if field], ValueLineage(gaps=gaps)
    names = [field.name for field in fields if isinstance(field, RelationColumn)]
    if may_omit_columns and relation.unknown_columns:
        gap_value = ValueLineage(gaps=(unknown.gap for unknown in relation.unknown_columns))
        placed = zip(names, columns_by_position(relation.items, len(names), exact=False), strict=True)
        return [RelationColumn(name, column.value if column else gap_value) for name, column in placed], NO_LINEAGE
    return map_by_list(table, names[: len(relation.items)] if may_omit_columns else names, relation, session)


def map_by_name(
    table: SessionTable, relation: Relation, session: SqlSession, ignore_extra_columns: bool = False
) -> ColumnMapping:
    """Map each column to the field of the same name. With `ignore_extra_columns`, skip columns that the table lacks."""
    target = session.relation_of(table)
    if ignore_extra_columns or relation.unknown_columns:
        session.catalog.depend_on_columns(target)
    if ignore_extra_columns and not target.unknown_columns:
        candidates = ((field.name, relation.get(field.name)) for field in target.columns)
        return [RelationColumn(name, value) for name, value in candidates if value is not None], NO_LINEAGE
    items: list[RelationItem] = [
        RelationColumn(field_name(table, item.name, session), item.value) if isinstance(item, RelationColumn) else item
        for item in relation.items
    ]
    needed_tables = (
        tuple(ref for unknown in target.unknown_columns for ref in unknown.gap.needed_tables)
        if ignore_extra_columns
        else ()
    )
    return items, ValueLineage(gaps=(PendingGap(None, needed_tables=needed_tables),)) if needed_tables else NO_LINEAGE


def name_unnamed_columns(relation: Relation, session: SqlSession) -> Relation:
    """Give each expression without an alias the name that the platform would give it."""
    if all(column.name for column in relation.columns):
        return relation
    items: list[RelationItem] = []
    unnamed_count = 0
    for item in relation.items:
        if isinstance(item, RelationColumn) and not item.name:
            numbered = session.rules.unnamed_columns == "numbered" or item.node is None
            text = (
                f"f{unnamed_count}_"
                if numbered or item.node is None
                else session.grammar.render(item.node.copy())[:255]
            )
            item, unnamed_count = replace(item, name=session.resolver.normalise(text)), unnamed_count + 1
        items.append(item)
    return Relation(items, relation.rows)


def create_table_as(
    name: QualifiedName | None,
    relation: Relation,
    session: SqlSession,
    type: str = "table",
    temp: bool = False,
    declared: Sequence[TableField] = (),
    overwrites: bool = True,
) -> SessionTable:
    """Create a table and write a query's result to it. The query's first columns take the `declared` names."""
    names = [table_field.name for table_field in declared]
    exact = len(names) >= len(relation.items) and not session.rules.insert_may_omit_columns
    relation = name_unnamed_columns(rename_columns(relation, names, exact), session)
    table = session.create(name, [*declared, *fields_of_items(relation.items)[len(declared) :]], type, temp)
    session.write(table, relation.items, relation.rows, overwrites=overwrites)
    return table


def copy_rows(source: SessionTable, target: SessionTable, session: SqlSession) -> None:
    """Record that the rows of one table reach another with the same columns, without a query."""
    relation = session.read(source)
    session.catalog.depend_on_columns(relation)
    session.write(target, relation.items, relation.rows)
