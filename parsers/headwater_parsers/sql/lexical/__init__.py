"""Summarise and group SQL statements without parsing them, which is cheap enough to do for every statement."""

from headwater_parsers.sql.lexical.comments import dbt_node
from headwater_parsers.sql.lexical.constants import Constants, combine_constants
from headwater_parsers.sql.lexical.sessions import group_statements
from headwater_parsers.sql.lexical.summaries import StatementSummary, group_fingerprint
from headwater_parsers.sql.lexical.summary_cache import constants_of, summarise

__all__ = [
    "Constants",
    "StatementSummary",
    "combine_constants",
    "constants_of",
    "dbt_node",
    "group_fingerprint",
    "group_statements",
    "summarise",
]
