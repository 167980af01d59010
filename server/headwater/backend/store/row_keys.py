"""Compute the key of a stored row from the names that identify it.

These keys are stored, so changing any of the functions needs a migration.
"""

from datetime import date, datetime
from functools import lru_cache

from headwater.backend.store.encoding import digest, digest_int64, digest_of
from headwater_parsers.claims import Ref
from headwater_parsers.openlineage.event import RunKey
from headwater_parsers.sql.lexical import StatementSummary

_FIRST_DAY = date(1970, 1, 1).toordinal()


def name_key(normalised: Ref) -> bytes:
    """Return `name.hash` for a name that is already normalised."""
    return digest_of(normalised.namespace, normalised.name)


@lru_cache(maxsize=32_768)
def job_key(job: Ref) -> bytes:
    """Return `job.key`, which is also the `origin` of the job's templates."""
    return digest_of("job", job.namespace, job.name)


def run_id_prefix(run_id: str) -> bytes:
    """Return the bytes with which the key of every run that has this run id begins."""
    return digest(run_id.encode())[:12]


def run_key(run: RunKey) -> bytes:
    """Return `run.key`. It includes the job, because two jobs may use the same run id."""
    return run_id_prefix(run.run_id) + job_key(run.job)[:8]


def event_hash(content_hash: bytes, envelope: bytes) -> int:
    """Return `event.hash`, given the hash of the masked content and the masked envelope."""
    return digest_int64(content_hash + envelope)


def statement_key(namespace: str, query_id: str) -> bytes:
    """Return `statement.key` for the first statement that came with this id from its warehouse."""
    return digest_of("statement", namespace, query_id)


def later_statement_key(first_key: bytes, time: datetime, number: int) -> bytes:
    """Return `statement.key` for a statement whose id or text already gave another statement the key `first_key`."""
    return digest_of(first_key, time, number)


def read_key(day: date | None, identity: int) -> int:
    """Return `read_receipt.key` from a hash of a read. The keys of one day lie together, after those that have none."""
    return _first_read_key(day) | identity & (2**47 - 1)


@lru_cache(maxsize=1024)
def _first_read_key(day: date | None) -> int:
    return min(max(day.toordinal() - _FIRST_DAY, 1), 2**16 - 1) << 47 if day else 0


def history_key(datastore: str) -> bytes:
    """Return the `origin` of the templates that a datastore's query history gives."""
    return digest_of("history", datastore)


# `session_ddl` records these two kinds of statement under names that no table can have. The writer then finds a
# session's last one in the same way as the last DDL on a table.
STATE_CHANGE, TEMP_TABLES_DISCARDED = "", "\0"


def session_table_hash(session: bytes, table: str) -> int:
    """Return `session_ddl.table_hash`."""
    return digest_int64(session + table.encode())


def text_hash(sql: bytes) -> int:
    """Hash a statement's words, because exports differ in line endings and in whether they keep the last semicolon."""
    return digest_int64(b" ".join(sql.rstrip(b"; \t\r\n").split()))


def session_table_hashes(session: bytes, summary: StatementSummary) -> set[int]:
    """Return the hashes under which `session_ddl` records a statement."""
    names = set(summary.ddl_tables)
    if summary.sets_context:
        names.add(STATE_CHANGE)
    if summary.discards_temp_tables:
        names.add(TEMP_TABLES_DISCARDED)
    return {session_table_hash(session, name) for name in names}
