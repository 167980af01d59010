"""Convert rows of BigQuery's INFORMATION_SCHEMA.JOBS."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from headwater_parsers.claims import Ref
from headwater_parsers.inputs import RanBy, StatedConnection, StatedGap, Statement
from headwater_parsers.names import join_name, url_ref, without_file_glob
from headwater_parsers.warehouses import history
from headwater_parsers.warehouses.bigquery_scripts import variable_statements
from headwater_parsers.warehouses.partial_names import partial_names
from headwater_parsers.warehouses.reports import merge_connections, with_implied_defaults
from headwater_parsers.warehouses.rows import (
    Row,
    RowError,
    get_id,
    get_json,
    get_json_objects,
    get_struct,
    get_text,
    get_time,
    normalise_keys,
)

_TABLE_REFERENCE_KEYS = ("project_id", "dataset_id", "table_id")
TRANSFER_JOB_TYPES = ("LOAD", "COPY", "EXTRACT")
_MAX_FILES_PER_JOB = 20  # a job with more files is connected to their folders instead
# The datasets in which BigQuery keeps query results, and the temp tables of scripts and sessions. A leading underscore
# is not enough, because users' datasets may have one too.
_SCRATCH_DATASET = re.compile(r"_(?:script[0-9a-f]*|[0-9a-f]{32,}|SESSION)")
_RESULT_TABLE = re.compile(r"anon\w+", re.ASCII)


def statement(row: Row, namespace: str = "bigquery") -> Statement | None:
    """Convert a row of JOBS. Returns None for a running job. A script gives only its variables, because its child jobs
    have their own rows.

    The row may also have the columns that `with_job_configuration` and `with_result_sources` add.
    """
    kind = (get_text(row, "statement_type") or "").upper()
    if history.has_failed(row, "state") is None:
        return None
    project, job = get_text(row, "project_id"), get_id(row, "job_id")
    destination = _table_name(get_struct(row, "destination_table", *_TABLE_REFERENCE_KEYS))
    referenced = _table_names(row, "referenced_tables") + _table_names(row, "result_sources")
    default_dataset = get_struct(row, "default_dataset", "project_id", "dataset_id")
    base = Statement(
        "",
        id=job and statement_id(job, project),
        time=get_time(row, "start_time", "creation_time", "end_time"),
        database=get_text(default_dataset, "project_id")
        or (project if get_text(default_dataset, "dataset_id") else None),
        schema=get_text(default_dataset, "dataset_id"),
        session=_session(row),
        user=get_text(row, "user_email"),
        failed=_has_error(row),
        ran_by=_labels(row),
    )
    if kind == "SCRIPT":  # the children that ran before a script failed count, so its variables count too
        sql, time = variable_statements(get_text(row, "query") or ""), get_time(row, "creation_time", "start_time")
        script = replace(base, sql=sql, time=time, database=base.database or project, session=base.session or job)
        return replace(script, failed=False) if sql else None
    if (job_type := (get_text(row, "job_type") or "").upper()) in TRANSFER_JOB_TYPES:
        return _transfer_statement(row, base, job_type, destination, referenced, namespace)
    if not (sql := get_text(row, "query") or ""):
        if base.failed or (kind == "SELECT" and not destination):
            return None
        gap = history.redacted_sql_gap(
            "Read INFORMATION_SCHEMA.JOBS in the job's project: JOBS_BY_ORGANIZATION has no text."
        )
        asset = Ref(namespace, destination) if destination else None
        return replace(base, sql=history.REDACTED_SQL, gap=replace(gap, asset=asset))
    # DML and DDL jobs have a destination too, but their text already names it.
    is_select = kind == "SELECT" or (not kind and sql.lstrip("( \n")[:4].lower() in ("sele", "with"))
    result = replace(base, sql=sql, destination=destination if is_select else None)
    if destination:
        reported = (StatedConnection(Ref(namespace, table), Ref(namespace, destination)) for table in referenced)
        result = replace(result, reported=merge_connections(reported))
    result = with_implied_defaults(result, [*referenced, destination] if destination else referenced, "bigquery")
    return replace(result, database=result.database or project)


def rollback(row: Row) -> Statement | None:
    """Return the ROLLBACK that ends a failed script. BigQuery undoes its open transaction, but lists no job for that.

    A script in a session or in another script gets none, because its transaction may go on.
    """
    if (get_text(row, "statement_type") or "").upper() != "SCRIPT" or not _has_error(row) or _session(row):
        return None
    if not ((job := get_id(row, "job_id")) and (ended := get_time(row, "end_time"))):
        return None
    time = ended + timedelta(seconds=1)  # It must follow the script's own COMMIT, even in an export of whole seconds.
    own_id = f"{statement_id(job, get_text(row, 'project_id'))}/rollback"
    return Statement("ROLLBACK TRANSACTION", id=own_id, time=time, session=job)


def statement_id(job: str, project: str | None) -> str:
    """Return `project:job`, since a job id is unique only in its project.

    Producers give the id either bare or as `project:location.id`.
    """
    stated_project, _, job_id = job.rpartition(":")
    return f"{stated_project or project}:{job_id.rpartition('.')[2]}" if stated_project or project else job


def is_plain_read(row: Row) -> bool:
    """Whether a job is a SELECT that wrote only the usual anonymous result table."""
    destination = get_struct(row, "destination_table", *_TABLE_REFERENCE_KEYS)
    is_anonymous = (get_text(destination, "table_id") or "anon").startswith("anon") and not _table_name(destination)
    return is_anonymous and (get_text(row, "statement_type") or "").upper() == "SELECT"


def lacks_dataset(query: Statement, row: Row) -> bool:
    """Whether a query may name a permanent table without its dataset, while JOBS gives no default dataset."""
    if query.schema:
        return False
    referenced = map(normalise_keys, get_json_objects(row, "referenced_tables"))
    temporary = {(get_text(reference, "table_id") or "").lower() for reference in referenced if is_scratch(reference)}
    return any(use.role != "temp" and use.name not in temporary for use in partial_names(query.sql, "bigquery", 2))


def with_job_configuration(row: Row, job: dict[str, Any]) -> Row:
    """Add to a row of JOBS the sources, destinations and default dataset that the Jobs API gives for the job."""
    configuration = job.get("configuration") or {}
    settings: Row = next(
        (configuration[kind] for kind in ("load", "copy", "extract", "query") if configuration.get(kind)), {}
    )
    return {
        **row,
        "configured": True,
        "default_dataset": settings.get("defaultDataset"),
        "source_uris": settings.get("sourceUris"),
        "source_tables": settings.get("sourceTables") or settings.get("sourceTable"),
        "destination_uris": settings.get("destinationUris") or [settings.get("destinationUri")],
        "destination_table": settings.get("destinationTable") or row.get("destination_table"),
    }


def result_tables_read(row: Row) -> set[str]:
    """Return the ids of the anonymous result tables that a job read, copied or extracted."""
    references = [*get_json_objects(row, "referenced_tables"), *get_json_objects(row, "source_tables")]
    tables = (get_text(table, "table_id") or "" for table in map(normalise_keys, references) if is_scratch(table))
    return {table for table in tables if _RESULT_TABLE.fullmatch(table)}


def with_result_sources(row: Row, queries: Iterable[Row]) -> Row:
    """Add to a job the tables behind the result tables that it read, given the queries that may have made them."""
    read = result_tables_read(row)
    own = (query for query in queries if get_text(query, "result_table") in read)
    return {**row, "result_sources": [table for query in own for table in get_json_objects(query, "referenced_tables")]}


def _session(row: Row) -> str | None:
    """Return the session that a job ran in, or else the script."""
    session = get_text(get_struct(row, "session_info", "session_id"), "session_id")
    return session or get_id(row, "session_id", "parent_job_id")


def _labels(row: Row) -> tuple[RanBy, ...]:
    with suppress(RowError):  # some exports write a repeated field as text that is not JSON
        labels = get_json_objects(row, "labels")
        return tuple(RanBy(str(one["key"]), str(one["value"])) for one in labels if one.get("key") and one.get("value"))
    return ()


def _has_error(row: Row) -> bool:
    """Some exports write a null struct as a struct whose members are all null, so the members are checked."""
    value = row.get("error_result")
    if isinstance(value, str) and not value.lstrip().startswith("{") and get_text(row, "error_result"):
        return True
    return bool(get_text(get_struct(row, "error_result", "reason", "message"), "reason", "message"))


def _transfer_statement(
    row: Row, base: Statement, job_type: str, destination: str | None, referenced: list[str], namespace: str
) -> Statement | None:
    sources = [
        Ref(namespace, table) for table in _table_names(row, "source_tables") or referenced if table != destination
    ]
    sources += [Ref(namespace, table) for table in _table_names(row, "result_sources") if table != destination]
    sources += _file_refs(row, "source_uris")
    targets = (
        [Ref(namespace, destination)] if destination and job_type != "EXTRACT" else _file_refs(row, "destination_uris")
    )
    if reported := merge_connections(StatedConnection(source, target) for source in sources for target in targets):
        return replace(base, reported=reported)
    if base.failed or not targets:
        return None
    detail = f"A {job_type.lower()} job wrote {targets[0].name}, and JOBS does not say from where."
    if not row.get("configured"):
        remedy = "Collect with `headwater sync`, which asks the Jobs API, and then exclude this gap."
        # Use a different id. Under the job's own id, the fuller record that the agent sends later would be dropped as a
        # duplicate.
        base = replace(base, id=base.id and f"{base.id}/unsourced")
    else:
        detail = f"A {job_type.lower()} job wrote {targets[0].name} from an upload, or a source that was not recorded."
        remedy = "Add the connection manually, or have the program that sends the data report its own lineage."
    return replace(base, gap=StatedGap("unknown_source", detail, remedy, targets[0]))


def _file_refs(row: Row, column: str) -> list[Ref]:
    uris = get_json(row, column)
    paths = [uri for uri in uris if isinstance(uri, str)] if isinstance(uris, list) else []
    is_too_many = len(paths) > _MAX_FILES_PER_JOB
    return [url_ref(without_file_glob(uri.rpartition("/")[0] if is_too_many else uri)) for uri in paths]


def _table_names(row: Row, column: str) -> list[str]:
    return [table_name for entry in get_json_objects(row, column) if (table_name := _table_name(normalise_keys(entry)))]


def _table_name(reference: Row) -> str | None:
    """The full name in a table reference. Returns None for a query's anonymous result table, and for a temp table."""
    parts = [part for member in _TABLE_REFERENCE_KEYS if (part := get_text(reference, member))]
    return join_name(parts) if len(parts) == 3 and not is_scratch(reference) else None


def is_scratch(row: Row) -> bool:
    """Whether a row names a query's result or a temp table, or a dataset that holds only those."""
    dataset, table_name = (
        get_text(row, "dataset_id", "table_schema") or "",
        get_text(row, "table_id", "table_name") or "",
    )
    return bool(_SCRATCH_DATASET.fullmatch(dataset)) or (dataset.startswith("_") and table_name.startswith("anon"))
