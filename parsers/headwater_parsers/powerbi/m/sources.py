"""M's connectors, the navigation from them to a table, and native queries."""

import re
from collections.abc import Callable, Mapping, Sequence

from headwater_parsers.bi.systems import file_at, namespace_of, table_in
from headwater_parsers.bi.values import Value, doubtful, merged
from headwater_parsers.claims import Ref
from headwater_parsers.inputs import Reading
from headwater_parsers.names import split_name
from headwater_parsers.platforms import platform_of
from headwater_parsers.powerbi.m.results import Place, Result, Template, Unfollowable, text_of, value_of
from headwater_parsers.powerbi.m.tables import Table
from headwater_parsers.powerbi.names import model_named, part_of

Entities = Callable[[str, str], Ref]  # a dataflow's id and an entity's name, to its asset

# Each connector's platform, and whether its second argument is the database.
_CONNECTORS = {
    "Snowflake.Databases": ("snowflake", False),
    "GoogleBigQuery.Database": ("bigquery", False),
    "GoogleBigQueryAad.Database": ("bigquery", False),
    "Databricks.Catalogs": ("databricks", False),
    "Databricks.Contents": ("databricks", False),
    "DatabricksMultiCloud.Catalogs": ("databricks", False),
    "PostgreSQL.Database": ("postgres", True),
    "AmazonRedshift.Database": ("redshift", True),
    "Sql.Database": ("mssql", True),
    "Sql.Databases": ("mssql", False),
    "MySQL.Database": ("mysql", True),
}
_DATAFLOWS, _MODELS = "dataflows", "models"
_ENDS_IN_COMPARISON = re.compile(r"[=<>]\s*\Z")


def connect(function: str, arguments: Sequence[Result]) -> Result:
    """None for a function that is no known connector."""
    if function in ("PowerPlatform.Dataflows", "PowerBI.Dataflows"):
        return Place(_DATAFLOWS)
    match function, arguments:
        case "File.Contents", [str(path), *_] if path.strip():
            return Table.of(file_at(path))
        case "Csv.Document" | "Excel.Workbook" | "Parquet.Document", [Table() as table, *_] if is_file(table):
            return table
        case "AnalysisServices.Database", [str(server), str(model), *_] if server.startswith("powerbi://"):
            return Place(_MODELS, (server, model))
        case "Value.NativeQuery", [Place() as place, sql, *_]:
            return _native(place, sql)
        case "Value.NativeQuery", [target, _, *_]:
            raise Unfollowable("what it sends its SQL to is unknown" if value_of(target) else "it has no connection")
    if function not in _CONNECTORS:
        return None
    scheme, names_database = _CONNECTORS[function]
    host, database, *_ = *arguments, None, None
    options = next((argument for argument in arguments if isinstance(argument, dict)), {})
    if not (namespace := namespace_of(scheme, "" if scheme == "bigquery" else text_of(host))):
        raise Unfollowable("it names no server")
    place = Place(namespace, (text_of(database),) if names_database else ())
    return _native(place, options["Query"]) if options.get("Query") is not None else place


def is_file(table: Table) -> bool:
    """Whether it is a file as it stands, whose columns are named by its first row."""
    sources = [run.source for run in table.unlisted]
    return not table.columns and len(sources) == 1 and isinstance(sources[0], Ref) and sources[0].namespace == "file"


def navigate(place: Place, key: Mapping[str, Result], entities: Entities) -> Result:
    """What `place{[key]}[Data]` is."""
    if place.namespace == _DATAFLOWS:
        if "entity" in key and place.path:
            return Table.of(entities(place.path[0], text_of(key["entity"])))
        return Place(_DATAFLOWS, (text_of(key["dataflowId"]),)) if "dataflowId" in key else place
    if place.namespace == _MODELS:
        if "Item" not in key or not (model := model_named(*place.path)):
            raise Unfollowable("it reads another semantic model as a cube")
        return Table.of(part_of(model, text_of(key["Item"])))
    platform = platform_of(place.namespace)
    if "Item" in key:
        above = [text_of(key["Catalog"])] if key.get("Catalog") else place.path[: platform.depth - 2]
        schema = key.get("Schema") or (place.path[-1] if platform.depth == 2 and place.path else None)
        path = (*above, text_of(schema) if schema else platform.default_schema or "", text_of(key["Item"]))
    elif "Name" in key:
        name = text_of(key["Name"])
        flat = platform.scheme in ("postgres", "mssql") and len(place.path) == 1 and "Kind" not in key
        path = (*place.path, *(split_name(name) if flat else [name]))
    else:
        raise Unfollowable("it finds its table by something other than a name")
    if len(path) < platform.depth and "Item" not in key:
        return Place(place.namespace, path)
    if not (ref := table_in(place.namespace, path)):
        raise Unfollowable(f"it does not say which database holds {path[-1]}")
    return Table.of(ref)


def _native(place: Place, sql: Result) -> Table:
    if place.namespace in (_DATAFLOWS, _MODELS):
        raise Unfollowable("its query is not SQL")
    if (text := sql if isinstance(sql, str) else _with_placeholders(sql)) is None:
        remedy = "Build the SQL from parameters that have values, or add the connection manually."
        doubt = doubtful("dynamic_sql", "Its native query is put together when it runs.", remedy)
        return Table.opaque(merged([value_of(sql), doubt]))
    database, schema, *_ = *place.path, None, None
    table = Table.of(Reading(place.namespace, sql=text, database=database, schema=schema))
    return table.narrowed(value_of(sql).used("FILTER"))


def _with_placeholders(sql: Result) -> str | None:
    """The SQL, if all its unknown parts stand where only a literal can: within quotes, or after a comparison."""
    if not isinstance(sql, Template):
        return None
    text = ""
    for part in sql.parts:
        if not isinstance(part, Value):
            text += part
        elif text.count("'") % 2 or _ENDS_IN_COMPARISON.search(text[-80:]):
            text += "0"
        else:
            return None
    return text
