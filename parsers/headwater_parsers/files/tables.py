"""Read rows by column name, from either delimited text or JSON."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC
from itertools import islice

from headwater_parsers.file import File
from headwater_parsers.files import delimited
from headwater_parsers.files.json_values import is_json, json_values
from headwater_parsers.files.records import BadRow, LoadContext, NumberedRecord, Record
from headwater_parsers.times import parse_time
from headwater_parsers.warehouses.postgres import CSVLOG_COLUMNS
from headwater_parsers.warehouses.rows import Row, RowError, column_name, normalise_keys

_SAMPLE_ROWS = 20
_POSTGRES_SESSION = re.compile(r"[0-9a-f]{6,16}\.[0-9a-f]{1,8}")
_TIME_COLUMN = re.compile(r"(?:.*_)?(?:time|timestamp|date|at)|starttime")


@dataclass(frozen=True, slots=True)
class TableFormat:
    """The column names of a tabular file, and its layout if it is delimited text."""

    columns: frozenset[str]
    layout: delimited.Layout | None = None


def find_table(file: File, is_known: Callable[[Collection[str]], bool]) -> TableFormat | None:
    """Find a file's columns. In delimited text, the header is the first row that `is_known` accepts."""
    if is_json(file):
        names: set[str] = set()
        with closing(json_values(file)) as values:
            for _, value in islice(values, _SAMPLE_ROWS):
                names.update(map(column_name, value) if isinstance(value, dict) else ())
        return TableFormat(frozenset(names))

    def header(cells: Sequence[str]) -> list[str] | None:
        names = [column_name(cell) if len(cell) < 200 else "" for cell in cells]
        return names if is_known(names) else None

    layouts = (delimited.find_layout(file, header), delimited.find_layout(file, _csvlog_columns, has_header=False))
    layout = min(
        filter(None, layouts),
        key=lambda candidate: (len(candidate.columns) == 1, candidate.skipped_lines),
        default=None,
    )
    return TableFormat(frozenset(layout.columns), layout) if layout else None


def table_rows(file: File, table: TableFormat, context: LoadContext) -> Iterator[tuple[int, Row | BadRow]]:
    """Yield each row with its line. If the user gave a date order or a time zone, times are parsed with it."""
    rows = delimited.read_rows(file, table.layout) if table.layout else _json_rows(file)
    if context.day_first is None and context.zone is UTC:
        return rows
    time_columns = [column for column in table.columns if _TIME_COLUMN.fullmatch(column)]
    return (
        (line, row if isinstance(row, BadRow) else _parse_time_columns(row, time_columns, context))
        for line, row in rows
    )


Converted = Record | list[Record] | None


def convert_rows(
    file: File, table: TableFormat, context: LoadContext, convert: Callable[[Row], Converted]
) -> Iterator[NumberedRecord]:
    """Convert each row to its records. A row that `convert` refuses becomes a `BadRow`."""
    for line, row in table_rows(file, table, context):
        try:
            converted = row if isinstance(row, BadRow) else convert(row)
        except RowError as error:
            converted = BadRow(str(error))
        for record in converted if isinstance(converted, list) else (converted,):
            yield line, record


def _csvlog_columns(cells: Sequence[str]) -> list[str] | None:
    if len(cells) < len(CSVLOG_COLUMNS) or not _POSTGRES_SESSION.fullmatch(cells[5].strip()):
        return None
    return [*CSVLOG_COLUMNS, *[""] * (len(cells) - len(CSVLOG_COLUMNS))]


def _json_rows(file: File) -> Iterator[tuple[int, Row | BadRow]]:
    for line, value in json_values(file):
        if isinstance(value, dict):
            yield line, normalise_keys(value)
        else:
            yield line, value if isinstance(value, BadRow) else BadRow("it is not a JSON object")


def _parse_time_columns(row: Row, columns: Sequence[str], context: LoadContext) -> Row:
    parsed = dict(row)
    for column in columns:
        if isinstance(value := row.get(column), str):
            with suppress(ValueError):  # the error is reported later, if the column is needed
                parsed[column] = parse_time(value, day_first=context.day_first, zone=context.zone)
    return parsed
