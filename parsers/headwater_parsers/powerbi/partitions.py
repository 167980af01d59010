"""Say in M where each table of a model gets its rows, whichever way the model says it."""

import re

from headwater_parsers.powerbi.connection_strings import settings_in
from headwater_parsers.powerbi.m.parser import quoted
from headwater_parsers.powerbi.model import DataSource, Model, ModelTable, PartitionSource, text

_PROTOCOLS = {"tds": "Sql.Database", "postgresql": "PostgreSQL.Database", "mysql": "MySQL.Database"}
_SQL_SERVER = re.compile(r"(?i)sqlncli|sqloledb|msoledbsql|sqlclient")


def queries_of(table: ModelTable) -> list[str]:
    found = [text(table.refresh_policy.source_expression), *(_query(one.source) for one in table.partitions)]
    return [query for query in dict.fromkeys(found) if query.strip()]


def shared_queries(model: Model) -> dict[str, str]:
    """A table's own query goes by the table's name."""
    return {
        **{source.name: _connector(source) for source in model.data_sources},
        **{table.name: own[0] for table in model.tables if len(own := queries_of(table)) == 1},
        **{shared.name: text(shared.expression) for shared in model.expressions},
    }


def _query(source: PartitionSource) -> str:
    if source.type.lower() == "calculated":
        return ""
    if source.entity_name:  # Direct Lake, or DirectQuery to another model
        key = f"Schema = {quoted(source.schema_name)}, Item = {quoted(source.entity_name)}"
        return f"#{quoted(source.expression_source)}{{[{key}]}}[Data]"
    if source.query:
        return f"Value.NativeQuery(#{quoted(source.data_source)}, {quoted(text(source.query))})"
    return text(source.expression)


def _connector(source: DataSource) -> str:
    match source.connection_details:
        case {"protocol": str(protocol), "address": {"server": str(server), "database": str(database)}} if server:
            if protocol in _PROTOCOLS:
                return f"{_PROTOCOLS[protocol]}({quoted(server)}, {quoted(database)})"
    settings = settings_in(source.connection_string)
    if _SQL_SERVER.search(source.provider + settings.get("provider", "")):
        host = settings.get("data source") or settings.get("server", "")
        return (
            f"Sql.Database({quoted(host)}, {quoted(settings.get('initial catalog') or settings.get('database', ''))})"
        )
    return "OleDb.DataSource()"
