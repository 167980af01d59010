"""Draw a report from its definition, in PBIR or in the older report.json: the fields that it shows and filters on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from headwater_parsers.bi.calculations import flatten
from headwater_parsers.bi.documents import decoded
from headwater_parsers.bi.drawing import Drawing, ref_of
from headwater_parsers.bi.values import NOTHING, Origin, Value, column_of, doubtful, merged
from headwater_parsers.claims import Field, Ref
from headwater_parsers.inputs import PublishedAsset
from headwater_parsers.powerbi.dax.uses import Names, uses
from headwater_parsers.powerbi.model import Model
from headwater_parsers.powerbi.names import part_of
from headwater_parsers.powerbi.semantics import join_keys, names_in

_EMBEDDED = ("config", "filters")  # report.json keeps these as JSON within strings
_FILTERS = ("filters", "filterConfig")
# These keep the formatting and the caches of fields long after the fields are taken off the page.
_LEFTOVERS = ("selector", "bookmarks", "dataTransforms", "columnProperties", "expansionStates")


class _Use(NamedTuple):
    table: str
    name: str
    hierarchy: str = ""  # if the name is one of its levels
    filters: bool = False


class _Measure(NamedTuple):
    """One that the report defines for itself."""

    name: str
    table: str
    formula: str


def draw_report(drawing: Drawing, asset: PublishedAsset, documents: Iterable[Any], model: Model) -> None:
    """`model` is empty where only its name is known."""
    assert asset.built_on
    ref, names = ref_of(asset), names_in(model, asset.built_on)
    found = list(dict.fromkeys(one for document in documents for one in _walk(document)))
    measures = {one.name.lower(): one for one in found if isinstance(one, _Measure)}
    names.measures |= {key: column_of(ref, one.name) for key, one in measures.items()}
    own = flatten(
        {
            Origin(ref, name): uses(formula, names, name, table).everything.computed(name, formula)
            for name, table, formula in measures.values()
        }
    )
    shown: dict[tuple[str, str], Value] = {}
    filters = []
    for use in found:
        if isinstance(use, _Use):
            name, value = _resolved(use, asset.built_on, model, names)
            value = own.get(next(iter(value.links), Origin(ref)), value)
            if use.filters:
                filters.append(value.used("FILTER"))
            else:
                shown[use.table, name] = value
    counts = Counter(name.lower() for _, name in shown)
    fields = {name if counts[name.lower()] == 1 else f"{table}[{name}]": v for (table, name), v in shown.items()}
    tables = {source for value in (*filters, *fields.values()) for source, _ in value.links}
    listed = tuple(Field(name, expression=m.formula if (m := measures.get(name.lower())) else None) for name in fields)
    rows = merged([*filters, join_keys(model, names, tables)]) if tables else column_of(asset.built_on)
    drawing.add(replace(asset, fields=listed), fields, rows)


def _resolved(use: _Use, ref: Ref, model: Model, names: Names) -> tuple[str, Value]:
    name = use.name
    if use.hierarchy:
        hierarchies = (one for table in model.tables if table.name == use.table for one in table.hierarchies)
        levels = (level for one in hierarchies if one.name == use.hierarchy for level in one.levels)
        if not (name := next((level.column for level in levels if level.name == use.name), "")):
            detail = f"Which column is the level {use.name} of {use.table}[{use.hierarchy}] is unknown."
            doubt = doubtful("unresolved_name", detail, "Load the report together with its semantic model.")
            return use.name, merged([column_of(part_of(ref, use.table)), doubt])
    # A visual may still name a field that its model has lost. It is broken, and hides no lineage.
    return name, names.field(use.table, name) or NOTHING


def _walk(document: Any) -> Iterator[_Use | _Measure]:
    waiting: list[tuple[Any, Mapping[str, str], bool]] = [(document, {}, False)]
    while waiting:
        node, aliases, filters = waiting.pop()
        if isinstance(node, list):
            waiting += ((item, aliases, filters) for item in reversed(node))
        if not isinstance(node, dict):
            continue
        if isinstance(node.get("From"), list):
            aliases = {**aliases, **dict(_aliases(node["From"]))}
        if use := _use(node, aliases):
            yield use._replace(filters=filters)
            continue
        yield from _measures(node)
        for key, member in reversed(node.items()):
            is_embedded = key in _EMBEDDED and isinstance(member, str) and member.lstrip().startswith(("{", "["))
            if key not in _LEFTOVERS:
                waiting.append((decoded(member) if is_embedded else member, aliases, filters or key in _FILTERS))


def _aliases(sources: list[Any]) -> Iterator[tuple[str, str]]:
    for source in sources:
        match source:
            case {"Name": str(alias), "Entity": str(table)}:
                yield alias, table


def _use(node: Mapping[str, Any], aliases: Mapping[str, str]) -> _Use | None:
    match node:
        case {"Expression": {"SourceRef": dict(source)}, "Property": str(name)}:
            hierarchy = ""
        case {
            "Expression": {"Hierarchy": {"Expression": {"SourceRef": dict(source)}, "Hierarchy": str(hierarchy)}},
            "Level": str(name),
        }:
            pass
        case _:
            return None
    table = source.get("Entity") or aliases.get(str(source.get("Source")))
    return _Use(table, name, hierarchy) if isinstance(table, str) and name else None


def _measures(node: Mapping[str, Any]) -> Iterator[_Measure]:
    match node:
        case {"name": str(table), "measures": list(measures)}:
            for measure in measures:
                match measure:
                    case {"name": str(name), "expression": str(formula)} if name:
                        yield _Measure(name, table, formula)
