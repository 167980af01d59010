"""Draw a semantic model: each table, with its columns and measures traced to what they finally depend on."""

import re
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from headwater_parsers.bi.calculations import flatten
from headwater_parsers.bi.drawing import Drawing, all_of, ref_of
from headwater_parsers.bi.values import NOTHING, Origin, Source, Value, doubtful, merged
from headwater_parsers.claims import Field, Ref
from headwater_parsers.inputs import PublishedAsset
from headwater_parsers.powerbi.dax.uses import Names, uses
from headwater_parsers.powerbi.m.evaluation import Queries
from headwater_parsers.powerbi.m.sources import Entities
from headwater_parsers.powerbi.m.tables import appended
from headwater_parsers.powerbi.model import Column, Model, ModelTable, text
from headwater_parsers.powerbi.names import part_of
from headwater_parsers.powerbi.partitions import queries_of, shared_queries

EXPRESSIONS_REMEDY = "Turn on the tenant setting for DAX and mashup expressions, then refresh or republish the model."
_BRACKETED = re.compile(r"\[(.*)\]\Z")


def part_asset(
    whole: PublishedAsset, kind: str, name: str, fields: tuple[Field, ...], address: Ref | None
) -> PublishedAsset:
    """A table of a model, or an entity of a dataflow."""
    ref = part_of(ref_of(whole), name)
    aliases = (part_of(address, name),) if address else ()
    hierarchy = (*whole.hierarchy, (kind, name))
    return PublishedAsset(
        ref.namespace, ref.name, kind, fields, owners=whole.owners, hierarchy=hierarchy, aliases=aliases
    )


def names_in(model: Model, ref: Ref) -> Names:
    names = Names(ref, [function.name for function in model.functions])
    for table in model.tables:
        names.add(
            table.name, (column.name for column in _columns(table)), (one.name for one in table.measures if one.name)
        )
    return names


def join_keys(model: Model, names: Names, tables: Collection[Source]) -> Value:
    """The columns of the relationships that link these tables directly."""
    ends = (
        merged(
            names.field(*end) or NOTHING for end in ((one.from_table, one.from_column), (one.to_table, one.to_column))
        )
        for one in model.relationships
        if one.is_active
    )
    return merged(keys for keys in ends if sum(source in tables for source, _ in keys.links) == 2).used("JOIN")


def draw_model(
    drawing: Drawing, asset: PublishedAsset, model: Model, entities: Entities, address: Ref | None = None
) -> None:
    """`address` is the model's name in the service, if that is known."""
    tables = [table for table in model.tables if not table.is_automatic]
    reader = _Reader(model, ref_of(asset), entities)
    values = flatten({origin: value for table in tables for origin, value in reader.origins(table)})
    parts = []
    for table in tables:
        fields = (
            *(
                Field(c.name, c.data_type, text(c.description) or None, expression=text(c.expression).strip() or None)
                for c in _columns(table)
            ),
            *(
                Field(m.name, "measure", text(m.description) or None, expression=text(m.expression).strip() or None)
                for m in table.measures
                if m.name
            ),
        )
        parts.append(part := part_asset(asset, "table", table.name, fields, address))
        own = {field.name: values[Origin(ref_of(part), field.name)] for field in fields}
        drawing.add(replace(part, description=text(table.description) or None), own, values[Origin(ref_of(part))])
    drawing.add(replace(asset, description=asset.description or text(model.description) or None), rows=all_of(parts))


def _columns(table: ModelTable) -> list[Column]:
    return [column for column in table.columns if column.name and column.type.lower() != "rownumber"]


class _Reader:
    def __init__(self, model: Model, ref: Ref, entities: Entities) -> None:
        self._model, self._ref = model, ref
        self._names, self._queries = names_in(model, ref), Queries(shared_queries(model), entities)

    def origins(self, table: ModelTable) -> Iterator[tuple[Origin, Value]]:
        """What its rows and each of its fields use, in the warehouse or in the model."""
        ref = part_of(self._ref, table.name)
        rows, loaded = self._source(table)
        yield Origin(ref), rows
        for column in _columns(table):
            if column.expression or column.type.lower() == "calculated":
                yield Origin(ref, column.name), self._formula(table, column.name, text(column.expression), by_row=True)
            else:
                yield Origin(ref, column.name), loaded(column.source_column or column.name)
        for measure in table.measures:
            yield Origin(ref, measure.name), self._formula(table, measure.name, text(measure.expression))

    def _source(self, table: ModelTable) -> tuple[Value, Callable[[str], Value]]:
        if table.calculation_group:
            items = table.calculation_group.calculation_items
            chosen = merged(self._formula(table, item.name, text(item.expression)) for item in items)
            return NOTHING, lambda column: NOTHING if column == "Ordinal" else chosen
        if formulas := [one.source.expression for one in table.partitions if one.source.type.lower() == "calculated"]:
            return self._calculated(text(formulas[0]))
        if queries := queries_of(table):
            loaded = [self._queries.table(query) for query in queries]
            whole = loaded[0] if len(loaded) == 1 else appended(loaded)
            return whole.rows, whole.value
        unknown = doubtful("missing_privilege", "Power BI does not give the query that fills it.", EXPRESSIONS_REMEDY)
        return NOTHING, lambda _: unknown

    def _calculated(self, formula: str) -> tuple[Value, Callable[[str], Value]]:
        result = uses(formula, self._names, "Its formula")
        rows = merged([result.value, *(_rows_behind(column) for column in result.columns.values())])

        def column(source: str) -> Value:
            name = match[1] if (match := _BRACKETED.search(source)) else source
            if (found := result.columns.get(name.lower())) is not None:
                return found.computed(name, formula)
            detail = f"Which part of its formula gives the column {name} cannot be told."
            return doubtful("unsupported_step", detail) if rows.links else NOTHING

        return rows, column

    def _formula(self, table: ModelTable, name: str, formula: str, *, by_row: bool = False) -> Value:
        if by_row and not formula.strip():
            return doubtful("missing_privilege", f"Power BI does not give the formula of {name}.", EXPRESSIONS_REMEDY)
        own = Origin(part_of(self._ref, table.name))
        value = uses(formula, self._names, name, table.name, by_row=by_row).everything
        parts = [value, _rows_behind(value)]
        if "RELATED" in formula.upper():
            parts.append(join_keys(self._model, self._names, {own.source, *(source for source, _ in value.links)}))
        value = merged(parts)
        # What decides the rows of its own table is stated once, for the whole table.
        return Value({o: link for o, link in value.links.items() if o != own}, value.doubts).computed(name, formula)


def _rows_behind(value: Value) -> Value:
    return Value(value.tables().links)
