"""Read one <datasource> of a workbook or a .tds file: its fields, and what each is made from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from headwater_parsers.bi.values import NOTHING, Presence, Source, Value, column_of, doubtful, merged
from headwater_parsers.claims import Ref
from headwater_parsers.tableau.connections import Connection
from headwater_parsers.tableau.formulas import names_in

Published = Callable[[Element, Element], Ref]  # the asset that a data source's sqlproxy connection stands for


@dataclass(slots=True)
class Definition:
    """One field. `value` is for a column, `formula` for a calculation, and `members` for a group, bin or set."""

    caption: str
    type: str | None = None
    description: str | None = None
    value: Value = NOTHING
    formula: str | None = None
    members: tuple[str, ...] = ()


@dataclass(slots=True)
class Datasource:
    fields: dict[str, Definition]  # by internal name
    rows: Value
    keys: list[str]  # the fields that relate its tables
    filters: list[str]


def read_datasource(element: Element, published: Published) -> Datasource:
    # The connection of an extract is left out: it holds a copy of what this one reads.
    connection = element.find("connection")
    connection = Element("connection") if connection is None else connection
    fields = defined_in(element)
    if connection.get("class") == "sqlproxy":
        rows = _through_proxy(connection, published(element, connection), fields)
    else:
        rows = _from_tables(element, connection, fields)
    fields = dict(sorted(fields.items(), key=lambda entry: not _is_stored(entry[1])))  # columns first
    keys = [last(one.get("op", "")) for one in element.iterfind("object-graph/relationships//expression")]
    filters = [
        last(one.get("column", "")) for one in (*element.iterfind("filter"), *element.iterfind("extract/filter"))
    ]
    return Datasource(fields, rows, [key for key in keys if key in fields], [one for one in filters if one in fields])


def defined_in(element: Element) -> dict[str, Definition]:
    fields = {}
    for column in (*element.iterfind("column"), *element.iterfind("group")):
        name = last(column.get("name", ""))
        if not name or name.startswith(":") or column.get("datatype") == "table":  # such as [:Measure Names]
            continue
        described = "".join(run.text or "" for run in column.iterfind("desc//run")).strip()
        own = fields[name] = Definition(column.get("caption") or name, column.get("datatype"), described or None)
        if (calculation := column.find("calculation")) is not None:
            own.formula = calculation.get("formula") or ("" if calculation.get("column") is None else None)
            own.members = tuple(last(one) for one in [calculation.get("column")] if one)
        elif column.tag == "group":
            levels = (one.get(key) for one in column.iter("groupfilter") for key in ("level", "field"))
            own.members = tuple(dict.fromkeys(last(level) for level in levels if level))
            own.formula = " ".join(one.get("expression", "") for one in column.iter("groupfilter")).strip()
    return fields


def last(name: str) -> str:
    return names_in(name)[-1]


def _is_stored(field: Definition) -> bool:
    return field.formula is None and not field.members


def _through_proxy(connection: Element, source: Ref, fields: dict[str, Definition]) -> Value:
    """The workbook has a copy of each published field, and may show it under a caption of its own."""
    remote = {last(one.get("column", "")): "" for one in connection.iterfind("calculations/calculation")}
    for record in connection.iterfind("metadata-records/metadata-record"):
        if name := last(record.findtext("local-name", "")):
            remote[name] = record.findtext("caption", "")
            fields.setdefault(name, Definition(remote[name] or name, record.findtext("local-type")))
    for name, field in fields.items():
        if name in remote or _is_stored(field):
            spellings = dict.fromkeys([remote[name]] if remote.get(name) else [field.caption, name])
            presence: Presence = "certain" if len(spellings) == 1 else "contested"
            field.value = merged(column_of(source, spelling, presence) for spelling in spellings)
            field.formula, field.members = None, ()
    return column_of(source)


def _from_tables(element: Element, connection: Element, fields: dict[str, Definition]) -> Value:
    named = {one.get("name"): one for one in connection.iterfind("named-connections/named-connection")}
    relations: dict[str, list[Source | Value]] = {}
    for relation in (
        *connection.iter("relation"),
        *element.iterfind("object-graph//properties[@context='']//relation"),
    ):
        if relation.get("type") not in ("join", "collection"):
            relations.setdefault(relation.get("name", ""), list(_sources(relation, connection, named)))

    def column(relation: str, name: str) -> Value:
        sources = relations.get(relation) or (next(iter(relations.values())) if len(relations) == 1 else None)
        if not sources:
            return doubtful("ambiguous_column", f"The file does not say which table holds {name}.")
        presence: Presence = "certain" if len(sources) == 1 else "possible"
        return merged(one if isinstance(one, Value) else column_of(one, name, presence) for one in sources)

    places = {last(one.get("key", "")): names_in(one.get("value", "")) for one in connection.iterfind("cols/map")}
    records = connection.findall("metadata-records/metadata-record[@class='column']")
    for record in records:
        if name := last(record.findtext("local-name", "")):
            places[name] = [last(record.findtext("parent-name", "")), record.findtext("remote-name") or name]
            fields.setdefault(name, Definition(name, record.findtext("local-type")))
    for name, place in places.items():
        fields.setdefault(name, Definition(name)).value = column("".join(place[-2:-1]), place[-1]) if name else NOTHING
    # Where the columns are listed, any other is one that the table has lost. Tableau shows it as broken.
    for name, field in fields.items():
        if _is_stored(field) and name not in places and not records:
            field.value = column("", name)
    fields.pop("", None)
    operands = (names_in(one.get("op", "")) for one in connection.iterfind(".//clause//expression"))
    keys = merged(column(*operand) for operand in operands if len(operand) == 2).used("JOIN")
    tables = (one if isinstance(one, Value) else column_of(one) for own in relations.values() for one in own)
    return merged([*tables, keys])


def _sources(relation: Element, outer: Element, named: Mapping[str | None, Element]) -> Iterator[Source | Value]:
    """A union has several."""
    kind = relation.get("type", "table")
    if kind == "union":
        for member in relation.iterfind("relation"):
            yield from _sources(member, outer, named)
        return
    holder = named.get(relation.get("connection")) if len(named) != 1 else next(iter(named.values()))
    inner = None if holder is None else holder.find("connection")
    connection = _connection((outer if inner is None else inner).attrib)
    if kind == "table":
        yield connection.table(relation.get("table", ""))
    elif kind == "text":
        yield connection.query(relation.text or "")
    else:
        yield doubtful(
            "unsupported_step", f"Its relation {relation.get('name', '')} is a {kind}, which is not followed."
        )


def _connection(given: Mapping[str, str]) -> Connection:
    kind = given.get("class", "")
    # BigQuery's `project` is the one that pays, and CATALOG the one that holds the data.
    database = given.get("dbname") or given.get("CATALOG") or given.get("catalog") or ""
    if kind == "oracle":
        database = given.get("service", "")
    path = "/".join(filter(None, (given.get("directory"), given.get("filename")))) or given.get("dbname", "")
    return Connection(kind, given.get("server", ""), given.get("port", ""), database, given.get("schema", ""), path)
