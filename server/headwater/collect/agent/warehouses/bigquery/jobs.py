"""Read query history from INFORMATION_SCHEMA.JOBS, and ask the Jobs API for the details that this view lacks."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, ClassVar

from headwater.collect.agent.daily_batches import daily_batches
from headwater.collect.agent.protocols import HistoryBatch, HistoryRange, StatementOrError
from headwater.collect.agent.result import TimeWindow
from headwater.collect.agent.warehouses.bigquery.session import (
    AGENT_LABEL,
    MAX_CONCURRENT_CALLS,
    BigQueryNotFound,
    BigQuerySession,
)
from headwater.collect.agent.warehouses.bigquery.settings import Settings
from headwater.collect.errors import AccessDenied
from headwater_parsers.inputs import StatedGap, Statement
from headwater_parsers.warehouses import bigquery
from headwater_parsers.warehouses.rows import Row, RowError

_LATENESS = timedelta(minutes=15)
_MAX_JOB_DURATION = timedelta(days=2)  # a day in the queue, and three tries of six hours
_ROWS_PER_CHUNK = 100

# A job belongs to the window in which it ended. The filter on creation_time lets BigQuery prune the view's partitions.
_FROM_SUCCEEDED_JOBS = """
FROM `{project}`.`region-{region}`.INFORMATION_SCHEMA.JOBS
WHERE creation_time >= @created AND creation_time < @until AND end_time >= @since AND end_time < @until
    AND state = 'DONE' AND (error_result IS NULL OR statement_type = 'SCRIPT') AND {condition}
"""
# A SELECT that wrote only the usual anonymous result table.
_IS_PLAIN_READ = """
COALESCE(statement_type, '') = 'SELECT' AND STARTS_WITH(COALESCE(destination_table.dataset_id, '_'), '_')
    AND STARTS_WITH(COALESCE(destination_table.table_id, 'anon'), 'anon')
"""
_COLUMNS = """
SELECT project_id, job_id, parent_job_id, session_info.session_id AS session_id, job_type, statement_type, user_email,
    creation_time, start_time, end_time, error_result, query, destination_table, referenced_tables, labels
"""
_RESULT_LIFETIME = timedelta(days=2)  # BigQuery deletes a query's result table after about one day
_RESULT_COLUMNS = "SELECT destination_table.table_id AS result_table, referenced_tables"
# The ids of a script's child jobs end in a sequence number. Sorting by length first puts 9 before 10.
_ORDER = "ORDER BY start_time, creation_time, LENGTH(job_id), job_id"


class _JobSource:
    """The history source for one kind of job in one project and region."""

    kind: ClassVar[str]
    condition: ClassVar[str]
    missed: str

    def __init__(self, session: BigQuerySession, settings: Settings, project: str, region: str) -> None:
        self._session, self._settings, self._project, self._region = session, settings, project, region
        self._from_clause = _FROM_SUCCEEDED_JOBS.format(project=project, region=region, condition=self.condition)

    @property
    def name(self) -> str:
        return f"{self.kind} of {self._project} in {self._region}"

    def check_access(self) -> StatedGap | None:
        try:
            self._probe(datetime.now(UTC))
        except AccessDenied as error:
            remedy = self._session.grant("resourceViewer", self._project)
            return error.gap(f"the {self.name}", remedy)
        return None

    def batches(self, bookmark: Any, history_range: HistoryRange) -> Iterator[HistoryBatch]:
        lateness = _LATENESS if self._settings.lateness is None else self._settings.lateness
        return daily_batches(bookmark, history_range, lateness, partial(self._read, reads=history_range.reads))

    def _probe(self, now: datetime) -> None:
        """Raise `AccessDenied` if the agent may not read these jobs."""
        list(self._rows(f"SELECT job_id {self._from_clause} LIMIT 0", TimeWindow(now, now)))

    def _completed(self, row: Row) -> Row:
        """Return the row with whatever must be known before the result tables that it read can be listed."""
        return row

    def _statement(self, row: Row) -> Statement | None:
        return bigquery.statement(row)

    def _read(self, window: TimeWindow, *, reads: bool) -> Iterator[StatementOrError]:
        def parse_row(row: Row, queries: list[Row]) -> list[StatementOrError | None]:
            try:
                return [self._statement(bigquery.with_result_sources(row, queries)), bigquery.rollback(row)]
            except RowError as error:
                return [RowError(f"the job {row['job_id']}: {error}")]

        rows = self._rows(
            _COLUMNS + self._from_clause + ("" if reads else f"AND NOT ({_IS_PLAIN_READ}) ") + _ORDER, window
        )
        with ThreadPoolExecutor(MAX_CONCURRENT_CALLS) as executor:
            while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
                chunk = list(executor.map(self._completed, chunk))
                parsed = executor.map(parse_row, chunk, repeat(self._result_queries(chunk, window)))
                yield from filter(None, chain.from_iterable(parsed))

    def _result_queries(self, rows: list[Row], window: TimeWindow) -> list[Row]:
        """Look up the queries whose anonymous result tables these jobs read. They are not otherwise collected."""
        read: set[str] = set()
        for row in rows:
            with suppress(RowError):  # it is reported when the row is converted
                read |= set() if bigquery.is_plain_read(row) else bigquery.result_tables_read(row)
        if not read:
            return []
        tables = ", ".join(f"'{table}'" for table in sorted(read))  # they hold only letters, digits and underscores
        condition = f"job_type = 'QUERY' AND destination_table.table_id IN ({tables})"
        sql = _FROM_SUCCEEDED_JOBS.format(project=self._project, region=self._region, condition=condition)
        return list(self._rows(_RESULT_COLUMNS + sql, TimeWindow(window.since - _RESULT_LIFETIME, window.until)))

    def _rows(self, sql: str, window: TimeWindow) -> Iterator[Row]:
        created = window.since - _MAX_JOB_DURATION
        return self._session.rows(sql, self._region, created=created, since=window.since, until=window.until)

    def _with_configuration(self, row: Row) -> Row:
        """Return the row with the job's configuration from the Jobs API added."""
        try:
            return bigquery.with_job_configuration(row, self._session.job(self._project, self._region, row["job_id"]))
        except BigQueryNotFound:  # a job's metadata can be deleted
            return bigquery.with_job_configuration(row, {})


class QueryJobs(_JobSource):
    """The query jobs.

    A script is read only for its variables and its failure, because each of its statements is listed as a child job.
    Plain reads are many, so none causes a further query or a call of the Jobs API.
    """

    kind = "query jobs"
    missed = "The connections that queries make. Those of views and procedures are still found."
    condition = r"""job_type = 'QUERY' AND (
        COALESCE(statement_type, '') != 'SCRIPT' OR error_result IS NOT NULL
        OR REGEXP_CONTAINS(query, r'(?i)\b(declare|set|for)\b')
    )"""
    _can_fetch_jobs = True

    def _statement(self, row: Row) -> Statement | None:
        statement = bigquery.statement(row)
        if statement and bigquery.is_plain_read(row):
            return None if AGENT_LABEL in statement.ran_by else statement
        if statement and self._can_fetch_jobs and bigquery.lacks_dataset(statement, row):
            try:
                return bigquery.statement(self._with_configuration(row))
            except AccessDenied:  # without the default dataset, the SQL analyser records the unresolved name as a gap
                self._can_fetch_jobs = False
        return statement


class TransferJobs(_JobSource):
    """The load, copy and extract jobs.

    They are a separate source because they need a further grant. With their own bookmark, none is lost while that grant
    is missing.
    """

    kind = "load, copy and extract jobs"
    missed = "The connections that these jobs make, and the default dataset of some queries."
    condition = f"job_type IN {bigquery.TRANSFER_JOB_TYPES}"

    def _probe(self, now: datetime) -> None:
        # Probe with another user's job, because anyone may fetch their own jobs without the grant.
        condition = "user_email != SESSION_USER()"
        jobs = _FROM_SUCCEEDED_JOBS.format(project=self._project, region=self._region, condition=condition)
        sql = f"SELECT job_id {jobs} LIMIT 1"
        for row in self._rows(sql, TimeWindow(now - self._settings.lookback, now)):
            with suppress(BigQueryNotFound):
                self._session.job(self._project, self._region, row["job_id"])

    def _completed(self, row: Row) -> Row:
        return self._with_configuration(row)
