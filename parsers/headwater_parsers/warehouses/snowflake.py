"""Rows of Snowflake's QUERY_HISTORY and ACCESS_HISTORY. Those of its catalog are read by `catalog`."""

from collections.abc import Iterator
from typing import Any

from headwater_parsers.claims import Ref
from headwater_parsers.inputs import FieldPair, StatedConnection, StatedGap, Statement
from headwater_parsers.names import url_ref
from headwater_parsers.warehouses import history
from headwater_parsers.warehouses.reports import Report, merged
from headwater_parsers.warehouses.rows import Row, RowError, documents, identifier, moment, objects, text

_LONGEST_TEXT = 100_000
_READS = frozenset({"SELECT", "SHOW", "DESCRIBE", "EXPLAIN", "CALL", "GRANT", "REVOKE", "LIST_FILES"})
_DATASETS = frozenset({"table", "view", "stream", "stage"})  # the last word of a domain


def statement(row: Row) -> Statement | None:
    """A row of QUERY_HISTORY. None for a statement that is still running, or a read whose text is not whole."""
    failed = history.has_failed(row, "execution_status", "status")
    if failed is None:
        return None
    sql, gap = history.sql_of(row, "query_text", "sql_text"), None
    if sql[0] == "<" and sql.lower() == history.WITHHELD:
        gap = history.withheld("Load ACCESS_HISTORY, which records what the statement moved.")
    elif len(sql) > _LONGEST_TEXT - 1000 and len(row.get("query_text") or sql) == _LONGEST_TEXT:
        gap = history.cut_short(_LONGEST_TEXT)
    if gap and (text(row, "query_type") or "").upper() in _READS:
        return None
    return Statement(
        sql,
        id=identifier(row, "query_id"),
        time=moment(row, "start_time", "end_time"),
        database=text(row, "database_name"),
        schema=text(row, "schema_name"),
        session=identifier(row, "session_id"),
        user=text(row, "user_name", "user"),
        failed=failed,
        gap=None if failed else gap,
    )


def report(row: Row, namespace: str) -> Report | None:
    """A row of ACCESS_HISTORY. None if it records no movement of data."""
    query = identifier(row, "query_id")
    if not query:
        raise RowError("query_id is empty")
    modified, read = documents(row, "objects_modified"), documents(row, "direct_objects_accessed")
    targets = [(ref, entry) for entry in modified if (ref := _ref(entry, namespace))]
    sources = {ref for entry in read if (ref := _ref(entry, namespace))}
    connections = [one for ref, entry in targets for one in _from_columns(ref, entry, namespace)]
    if len({ref for ref, _ in targets}) == 1:  # with several, which input feeds which is not recorded
        connections += (StatedConnection(source, targets[0][0]) for source in sources)
    gap = None
    if modified and any(map(_is_cut, (*modified, *read))):
        detail = "Snowflake cut a record of ACCESS_HISTORY short."
        gap = StatedGap(
            "truncated_report", detail, "Load the statement from QUERY_HISTORY too.", targets[0][0] if targets else None
        )
    found = merged(connections)
    if not found and not gap:
        return None
    return Report(query, found, moment(row, "query_start_time"), text(row, "user_name"), gap)


def _from_columns(target: Ref, entry: dict[str, Any], namespace: str) -> Iterator[StatedConnection]:
    for column in objects(entry.get("columns")):
        for source in objects(column.get("directSources")):
            if ref := _ref(source, namespace):
                names = source.get("columnName"), column.get("columnName")
                named = all(isinstance(name, str) and name and name != "TRUNCATED" for name in names)
                yield StatedConnection(ref, target, (FieldPair(str(names[0]), str(names[1])),) if named else ())


def _ref(entry: dict[str, Any], namespace: str) -> Ref | None:
    if isinstance(location := entry.get("location"), str) and "://" in location:
        return url_ref(location)
    name, domain = entry.get("objectName"), str(entry.get("objectDomain")).lower().replace("_", " ")
    # A stream is reported as a view of the system's own, and the stage of a user or a table has no name of its own.
    if (
        not isinstance(name, str)
        or "." not in name
        or "$SYS_VIEW_" in name
        or entry.get("stageKind") in ("User", "Table")
    ):
        return None
    return Ref(namespace, name) if domain.rpartition(" ")[2] in _DATASETS else None


def _is_cut(entry: dict[str, Any]) -> bool:
    columns = objects(entry.get("columns"))
    parts = (entry, *columns, *(source for column in columns for source in objects(column.get("directSources"))))
    return any(part.get("objectId") == -1 or part.get("columnId") == -1 for part in parts)
