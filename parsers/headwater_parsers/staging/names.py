"""Recognise the names that engines make up for their staging. No person would choose one of them."""

import re
from collections.abc import Collection
from functools import lru_cache

from headwater_parsers.claims import Ref
from headwater_parsers.names import fold_ref, is_table_name, normalise
from headwater_parsers.platforms import platform_of

_FOLDER = r"(?<![\w.-])\.spark-bigquery-[\w.-]+"
_STAGE = r"(?i:\bspark_connector_(?:un)?load_stage_\w+)"
# BigQuery keeps the result of a query, and the temp tables of a script or a session, in a hidden dataset.
_RESULT_TABLE = r"(?<![\w-])(?:_(?:script)?[0-9a-f]{32,}|_\w+(?=`?\.`?anon(?:ev)?[a-f_]*\d[0-9a-f_]*\b))`?\.`?[\w-]+"
# Spark's connector copies a view or a query into such a table, because BigQuery's Storage API reads only tables.
_MATERIALISED_VIEW = r"\b_bqc_[0-9a-f]{32}\b"
_STAGING = re.compile(
    rf"(?:(?P<folder>{_FOLDER})|(?P<stage>{_STAGE}))(?:/[\w./=*-]*)?|(?P<table>{_RESULT_TABLE}|{_MATERIALISED_VIEW})",
    re.ASCII,
)
# Every staging name has one of these in it. They are much quicker to look for, and most texts have none.
_MARKERS = (".spark-bigquery-", "load_stage_", "LOAD_STAGE_", ".anon", "`anon")
_HASH = re.compile(r"_(?:script)?[0-9a-f]{32}")
_NUMBERED_TABLE = re.compile(r"\b(\w+_staging_)\d+\b", re.ASCII | re.IGNORECASE)
_WORD = re.compile(r"[\w-]+", re.ASCII)


def is_staging(ref: Ref) -> bool:
    """Say whether a name is an engine's staging, or a file in it."""
    return staging_of(ref) is not None


@lru_cache(maxsize=16_384)
def staging_of(ref: Ref) -> Ref | None:
    """Return the one spelling of the staging that a name is or lies in, or None for a lasting dataset."""
    if not (match := _match(ref)):
        return None
    return fold_ref(Ref(ref.namespace, match.string[: match.end(match.lastgroup or 0)]))


def loading_platform(ref: Ref) -> str | None:
    """Return the platform that is meant to load this staging as it is. A query's result has none."""
    if not (match := _match(ref)) or match["table"] or "unload" in (match["stage"] or "").lower():
        return None
    return "bigquery" if match["folder"] else "snowflake"


def number_staging(text: str, numbers: dict[str, int] | None = None) -> str:
    """Replace each staging name in a text by its number, so that repeats of the same work have the same text.

    `numbers` gains the names in the order in which they appear.
    """
    if not _may_name_staging(text):
        return text
    known = {} if numbers is None else numbers

    def numbered(match: re.Match[str]) -> str:
        name = match[match.lastgroup or 0]
        number = known.setdefault(name.replace("`", "").lower(), len(known))
        kind = "unload" if "unload" in name.lower() else match.lastgroup
        return _WORD.sub(f"staging_{kind}_{number}", name)

    return _STAGING.sub(numbered, text)


def without_table_numbers(text: str, tables: Collection[str]) -> str:
    """Remove from a text the random number that ends each of these names, as in `ORDERS_staging_1804289383`.

    Spark's connector for Snowflake loads such a table and swaps it into place. A person may name a lasting table in the
    same way, so `tables` must be only those that the work itself creates and removes, in lower case.
    """
    return _NUMBERED_TABLE.sub(lambda match: match[1] if match[0].lower() in tables else match[0], text)


def _may_name_staging(text: str) -> bool:
    return any(map(text.__contains__, _MARKERS)) or _HASH.search(text) is not None


def _match(ref: Ref) -> re.Match[str] | None:
    if not _may_name_staging(ref.name):
        return None
    ref = normalise(ref)
    if not (match := _STAGING.search(ref.name)):
        return None
    scheme, is_path = platform_of(ref.namespace).scheme, not is_table_name(ref)
    fits = {"folder": is_path, "stage": is_path or scheme == "snowflake", "table": scheme == "bigquery"}
    return match if fits[match.lastgroup or ""] else None
