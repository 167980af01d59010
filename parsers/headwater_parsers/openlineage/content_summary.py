"""Summarise an event's content, so that runs with the same lineage can share a template without being parsed."""

import re
from operator import attrgetter
from typing import NamedTuple

import msgspec
import orjson
import xxhash
from cachetools import LRUCache
from msgspec import Struct
from msgspec.structs import replace

from headwater_parsers.claims import Ref
from headwater_parsers.folding import Folding
from headwater_parsers.openlineage.event import split_sql
from headwater_parsers.openlineage.folded_content import fold_job, fold_sql, folded_names, with_folded_names
from headwater_parsers.openlineage.merged_content import MergedContent, merge_contents
from headwater_parsers.openlineage.producers import producer_of
from headwater_parsers.openlineage.staging_use import staging_use
from headwater_parsers.platforms import platform_of, platform_of_dialect
from headwater_parsers.sql.lexical import Constants, StatementSummary, constants_of, summarise
from headwater_parsers.sql.lexical.constants import without_dates
from headwater_parsers.staging.names import number_staging
from headwater_parsers.staging.pairing import StagingUse

# A word that begins with a digit, as each part of a date does, or a long number in a name, as in orders_20260301. Both
# patterns begin with something that is quick to find.
_NUMBER = re.compile(r"[0-9](?:(?<!\w[0-9])\w*+|[0-9]{3}[0-9_]*+)")
_UUID_MIDDLE = re.compile(r"-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-", re.IGNORECASE)
_CACHED_OUTPUTS, _CACHED_SQL_KB = 20_000, 5000


class ContentSummary(Struct, frozen=True):
    """The facts about an event's content that are needed to choose its run's template."""

    fingerprint: bytes  # equal for contents that differ only in ways that cannot affect lineage
    job: Ref | None  # its job's folded name, as are those of its outputs; a dataset event has no job
    outputs: tuple[Ref, ...]
    names_datasets: bool
    has_inputs: bool
    bare_sql: StatementSummary | None  # the SQL of an event that names no dataset
    queried: str | None  # the `source` of its externalQuery facet
    job_type: str
    streaming: bool
    dbt_node: str | None
    constants: Constants  # those in the formulas of its SQL, which the fingerprint leaves out
    staging: StagingUse | None = None
    sql_version: int = 0  # equal for contents that have the same version of their SQL; 0 if it has none


class _Outline(NamedTuple):
    """The summary of a content whose SQL has been taken out, and what is needed to add that of the SQL."""

    summary: ContentSummary
    has_sql: bool
    dialect: str | None
    renamed: dict[Ref, Ref] | None


class _SqlSummary(NamedTuple):
    statement: StatementSummary
    constants: Constants
    version: int
    weight: int


class ContentSummariser:
    """Summarises the stored contents of events.

    A job's SQL often has a new date or number in every run, while its datasets stay as they were. The two are therefore
    summarised apart, and the recent results for each are remembered.
    """

    def __init__(self, folding: Folding) -> None:
        self._folding = folding
        self._outlines: LRUCache[bytes, _Outline] = LRUCache(_CACHED_OUTPUTS, lambda one: 1 + len(one.summary.outputs))
        self._sql: LRUCache[bytes, _SqlSummary] = LRUCache(_CACHED_SQL_KB, attrgetter("weight"))

    def summarise(self, content: bytes) -> ContentSummary:
        """Summarise one content."""
        summary = self._summarise(content)
        if not (summary.staging and (summary.staging.reads or summary.staging.writes)):
            return summary
        ids: dict[str, int] = {}
        numbered = self._summarise(number_staging(content.decode(), ids).encode())
        staging = replace(summary.staging, ids=tuple(ids))
        return replace(summary, fingerprint=numbered.fingerprint, sql_version=numbered.sql_version, staging=staging)

    def _summarise(self, content: bytes) -> ContentSummary:
        rest, query = split_sql(content)
        if (outline := self._outlines.get(key := xxhash.xxh3_128_digest(rest))) is None:
            outline = _outline(rest, self._folding)
            if len(outline.summary.outputs) < _CACHED_OUTPUTS:
                self._outlines[key] = outline
        if query is None or not outline.has_sql:
            return outline.summary
        query = fold_sql(query, outline.renamed) if outline.renamed else query
        if (sql := self._sql.get(key := _hash((query, outline.dialect)))) is None:
            constants = constants_of(query, outline.dialect, statement := summarise(query, outline.dialect))
            weight = min(1 + len(query) // 1000, _CACHED_SQL_KB)
            sql = self._sql[key] = _SqlSummary(statement, constants, _sql_version(query, constants), weight)
        return replace(
            outline.summary,
            fingerprint=xxhash.xxh3_128_digest(outline.summary.fingerprint + sql.statement.fingerprint),
            bare_sql=None if outline.summary.names_datasets else sql.statement,
            constants=sql.constants,
            sql_version=sql.version,
        )


def _outline(content: bytes, folding: Folding) -> _Outline:
    sent = orjson.loads(content)
    renamed = folded_names([sent], folding)
    merged = merge_contents([sent if renamed is None else with_folded_names(sent, renamed, folding)])
    job = merged.job
    fingerprinted = replace(merged, producer=producer_of(merged).name, job=replace(job, documentation=None))
    processing = ((job.job_type and job.job_type.processing_type) or "").upper()
    summary = ContentSummary(
        fingerprint=_hash((fingerprinted, _deleted_facets_hash(content))),
        job=fold_job(sent, folding),
        outputs=tuple(dataset.ref for dataset in merged.outputs),
        names_datasets=bool(merged.inputs or merged.outputs or job.lineage),
        has_inputs=bool(merged.inputs),
        bare_sql=None,
        queried=merged.run.external_query.source if merged.run.external_query else None,
        job_type=merged.job_type,
        streaming=processing in ("STREAMING", "SERVICE"),
        dbt_node=job.dbt_node.unique_id if job.dbt_node else None,
        constants=Constants(),
        staging=staging_use(merged),
    )
    return _Outline(summary, job.sql is not None, _dialect(merged), renamed)


def _sql_version(sql: str, constants: Constants) -> int:
    """Hash SQL without what often changes with each run. A number outside a formula is often a watermark."""
    text = " ".join(_NUMBER.sub("0", without_dates(sql) if _UUID_MIDDLE.search(sql) else sql).split())
    return xxhash.xxh3_64_intdigest(f"{constants.undated} {text}".encode(errors="replace")) - 2**63


def _hash(value: object) -> bytes:
    try:
        return xxhash.xxh3_128_digest(msgspec.msgpack.encode(value))
    except OverflowError:  # MessagePack has no integers beyond 64 bits, but a facet may give one
        return xxhash.xxh3_128_digest(msgspec.json.encode(value))


def _dialect(merged: MergedContent) -> str | None:
    dialects = (platform_of(dataset.ref.namespace).dialect for dataset in (*merged.outputs, *merged.inputs))
    return platform_of_dialect(merged.job.sql.dialect if merged.job.sql else None).dialect or next(
        filter(None, dialects), None
    )


def _deleted_facets_hash(content: bytes) -> bytes:
    """Hash content that deletes a facet.

    The deletion is invisible in the event alone, but it changes the merged run.
    """
    return xxhash.xxh3_128_digest(content) if b'"_deleted":true' in content else b""
