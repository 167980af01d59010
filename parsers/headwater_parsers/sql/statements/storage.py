"""Connect stages and tables to the files that they are stored in, or that they read."""

import re

from headwater_parsers.claims import Ref
from headwater_parsers.names import url_ref
from headwater_parsers.sql.query.tables import file_or_stage
from headwater_parsers.sql.relations import NO_LINEAGE, SessionTable, ValueLineage, value_with_gap
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements.create_header import CreateHeader, query_start
from headwater_parsers.sql.text.spellings import object_store_url
from headwater_parsers.sql.text.table_options import table_options
from headwater_parsers.sql.text.tokens import STRING, TokenCursor, TokenSpan
from headwater_parsers.staging.names import is_staging

_NAME_SYSTEMS = frozenset({"USING", "ENGINE", "STORED"})
# Hive's storage handlers, Spark's data sources, and the engines of ClickHouse and MySQL.
_OTHER_SYSTEM = re.compile(
    r"""(?:=|BY)?\s*['"`]?[\w.]*?(?:hbase|jdbc|odbc|kafka|kudu|druid|elasticsearch|mongo|cassandra|dynamodb|bigquery"""
    r"|snowflake|redshift|sqlserver|postgresql|mysql|rabbitmq|federated|distributed|s3|hdfs|mrg_|merge\b)",
    re.IGNORECASE,
)


def create_stage(statement: TokenSpan, header: CreateHeader, session: SqlSession) -> None:
    """Create a Snowflake stage, which an external one fills from its URL."""
    index = statement.find(("URL",), header.end)
    url = TokenCursor(statement, index + 2).read_string() if index is not None else None
    # Spark fills its stage from outside the session, and the stage's URL is only a scratch folder. It is kept in the
    # analysis, so that `staging.collapse` can report that the source is unknown.
    is_sparks = header.name is not None and is_staging(Ref("snowflake", header.name[-1]))
    table = session.create(header.name, [], "stage", header.temp and not is_sparks)
    table.fields = None
    if url and not is_sparks:
        session.write(table, rows=session.read(file_or_stage(url, session)).rows, overwrites=not header.if_not_exists)


def storage_path(url: str | None, session: SqlSession) -> Ref | None:
    """Return the path that a table's LOCATION names, on a platform where a table is the same dataset as its path."""
    if not url or session.resolver.platform.scheme != "databricks":
        return None
    return url_ref(f"dbfs:{url}" if url.startswith("/") else url) if url.startswith("/") or ":/" in url else None


def own_location(statement: TokenSpan, header: CreateHeader, session: SqlSession) -> Ref | None:
    """Return the path that a CREATE TABLE places its table at, if the two are one dataset."""
    if header.kind != "TABLE" or session.resolver.platform.scheme != "databricks":
        return None
    options = statement.part(0, query_start(statement, header.end))
    for index in options.top_level_indexes(header.end):
        if options.words[index] == "LOCATION":
            return storage_path(TokenCursor(options, index + 1).read_string(), session)
        if options.words[index] == "OPTIONS" and (group := TokenCursor(options, index + 1).read_parenthesised()):
            for option in group.split(","):
                if len(option) > 1 and option.tokens[0].text.lower() == "path" and option.words[-1] == STRING:
                    return storage_path(option.tokens[-1].text, session)
    return None


def external_files(options: TokenSpan, header: CreateHeader, session: SqlSession) -> list[SessionTable]:
    """Return the files that an external table reads. An ordinary table that is stored at a location reads none."""
    if "FOREIGN" in header.modifiers and (path := table_options(options, header.end).get("filename")):
        return [file_or_stage(path, session)]
    if "FOREIGN" in header.modifiers and session.rules.client == "bteq":
        found = (n + 2 for n in options.indexes_from_last(("LOCATION",)) if options.word(n + 2) == STRING)
        return [file_or_stage(object_store_url(options.tokens[n].text), session) for n in found]
    if session.rules.plsql and "ORGANIZATION" in options.words and "LOCATION" in options.words:
        group = TokenCursor(options, options.words.index("LOCATION") + 1).read_parenthesised()
        return [file_or_stage(part.tokens[-1].text, session) for part in group.split(",")] if group else []
    if "EXTERNAL" not in header.modifiers or own_location(options, header, session):
        return []
    urls = []
    for index, word in enumerate(options.words):
        if word in ("LOCATION", "URIS") and index >= header.end:
            index += 1 + (options.word(index + 1) == "=")
            end = options.closing_bracket(index) if options.word(index) == "[" else index
            urls += [
                options.tokens[n].text for n in range(index, min(end + 1, len(options))) if options.words[n] == STRING
            ]
            if options.word(index) == "@":
                urls.append(options.part(index).text().split()[0])
    return [file_or_stage(url, session) for url in urls if _is_whole_path(url, session)]


def other_system_gap(options: TokenSpan, header: CreateHeader) -> ValueLineage:
    """Return a gap if a table only shows rows that are kept elsewhere, for a table that names no files."""
    words = options.words
    systems = (
        options.part(index + 1, index + 12).text()
        for index in options.top_level_indexes(header.end)
        if words[index] in ("USING", "ENGINE") or words[index : index + 2] == ["STORED", "BY"]
    )
    is_external = "FOREIGN" in header.modifiers or ("EXTERNAL" in header.modifiers and "DATA_SOURCE" in words)
    is_external |= "CATALOG_TABLE_NAME" in words or "METADATA_FILE_PATH" in words
    if is_external or (not _NAME_SYSTEMS.isdisjoint(words) and any(map(_OTHER_SYSTEM.match, systems))):
        return value_with_gap("unsupported_sql", "the table shows rows that are kept elsewhere")
    return NO_LINEAGE


def partition_files(actions: TokenSpan, session: SqlSession) -> list[SessionTable]:
    """Return the folders that the `ADD PARTITION ... LOCATION` of an ALTER TABLE makes part of its table."""
    urls = (TokenCursor(actions, index + 1).read_string() for index in actions.indexes_from_last(("LOCATION",)))
    return [file_or_stage(url, session) for url in urls if url and _is_whole_path(url, session)]


def _is_whole_path(url: str, session: SqlSession) -> bool:
    """Elsewhere than in Hive and Spark, a path with no scheme is relative to a data source that is not known."""
    return url.startswith("@") or "://" in url or (url.startswith("/") and session.rules.overwrites_partitions)
