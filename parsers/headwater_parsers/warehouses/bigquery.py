"""Rows of BigQuery's INFORMATION_SCHEMA.JOBS. Those of its catalog are read by `catalog`."""

from msgspec.structs import replace

from headwater_parsers.claims import Ref
from headwater_parsers.inputs import StatedConnection, StatedGap, Statement
from headwater_parsers.names import join_name, url_ref
from headwater_parsers.warehouses import history
from headwater_parsers.warehouses.reports import merged, with_implied_defaults
from headwater_parsers.warehouses.rows import Row, document, documents, identifier, moment, normalised, record, text

_TABLE = ("project_id", "dataset_id", "table_id")
_TRANSFERS = ("LOAD", "COPY", "EXTRACT")


def statement(row: Row, namespace: str = "bigquery") -> Statement | None:
    """None for a job that is still running, and for a script, whose children are rows of their own.

    A row may also hold what only the Jobs API knows: `default_dataset`, `source_uris`, `source_tables` and
    `destination_uris`.
    """
    kind = (text(row, "statement_type") or "").upper()
    if kind == "SCRIPT" or history.has_failed(row, "state") is None:
        return None
    project, job = text(row, "project_id"), identifier(row, "job_id")
    destination = _table(record(row, "destination_table", *_TABLE))
    referenced = _tables(row, "referenced_tables")
    default = record(row, "default_dataset", "project_id", "dataset_id")
    session = text(record(row, "session_info", "session_id"), "session_id")
    base = Statement(
        "",
        id=f"{project}:{job}" if project and job else job,
        time=moment(row, "start_time", "creation_time", "end_time"),
        database=text(default, "project_id") or project,
        schema=text(default, "dataset_id"),
        session=session or identifier(row, "session_id", "parent_job_id"),
        user=text(row, "user_email"),
        failed=_has_error(row),
    )
    if (job_type := (text(row, "job_type") or "").upper()) in _TRANSFERS:
        return _transfer(row, base, job_type, destination, referenced, namespace)
    if not (sql := text(row, "query")):
        if base.failed or (kind == "SELECT" and not destination):
            return None
        gap = history.withheld("Read INFORMATION_SCHEMA.JOBS in the job's project: JOBS_BY_ORGANIZATION has no text.")
        asset = Ref(namespace, destination) if destination else None
        return replace(base, sql=history.WITHHELD, gap=replace(gap, asset=asset))
    # DML and DDL have a destination too, but name it in their text.
    is_select = kind == "SELECT" or (not kind and sql.lstrip("( \n")[:4].lower() in ("sele", "with"))
    found = replace(base, sql=sql, destination=destination if is_select else None)
    return with_implied_defaults(found, [*referenced, destination] if destination else referenced, "bigquery")


def _has_error(row: Row) -> bool:
    """Some exports write a null struct as one whose members are all null."""
    value = row.get("error_result")
    if isinstance(value, str) and not value.lstrip().startswith("{") and text(row, "error_result"):
        return True
    return bool(text(record(row, "error_result", "reason", "message"), "reason", "message"))


def _transfer(
    row: Row, base: Statement, job_type: str, destination: str | None, referenced: list[str], namespace: str
) -> Statement | None:
    sources = [Ref(namespace, table) for table in _tables(row, "source_tables") or referenced if table != destination]
    sources += _files(row, "source_uris")
    targets = (
        [Ref(namespace, destination)] if destination and job_type != "EXTRACT" else _files(row, "destination_uris")
    )
    if reported := merged(StatedConnection(source, target) for source in sources for target in targets):
        return replace(base, reported=reported)
    if base.failed or not targets:
        return None
    detail = f"A {job_type.lower()} job wrote {targets[0].name}, and JOBS does not say from where."
    return replace(
        base,
        gap=StatedGap("unknown_source", detail, "Collect with `headwater sync`, which asks the Jobs API.", targets[0]),
    )


def _files(row: Row, column: str) -> list[Ref]:
    uris = document(row, column)
    # A pattern stands for the folder that it lists.
    named = (uri for uri in uris if isinstance(uri, str)) if isinstance(uris, list) else ()
    return [url_ref(uri.partition("*")[0].rpartition("/")[0] if "*" in uri else uri) for uri in named]


def _tables(row: Row, column: str) -> list[str]:
    return [table for entry in documents(row, column) if (table := _table(normalised(entry)))]


def _table(reference: Row) -> str | None:
    """None for a table in a hidden dataset, where BigQuery keeps results and a script's temp tables."""
    parts = [part for member in _TABLE if (part := text(reference, member))]
    return join_name(parts) if len(parts) == 3 and not parts[1].startswith("_") else None
