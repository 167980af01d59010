"""The reasons why SQL lineage can be incomplete, and the remedy for each."""

from typing import NamedTuple

from headwater_parsers.claims import Gap, Ref

REMEDIES = {
    "unknown_schema": "Supply the table's current columns, in an inventory or a CREATE, or name the columns in the SQL",
    "ambiguous_column": "Qualify the column with its table, or supply the columns of the tables that it may come from",
    "ambiguous_table": "Write the table's full name in the SQL",
    "unresolved_name": "Give the default database and schema, or write the full name in the SQL",
    "dynamic_sql": "Load the query history, which holds the statements that really ran",
    "unknown_routine": "Supply the routine's definition, in an inventory or as its CREATE statement",
    "ambiguous_routine": "Cast the arguments to the types of the overload that is meant",
    "unsupported_language": "Load the query history, which holds the statements that the procedure ran",
    "truncated_sql": "Raise the limit on the length of recorded SQL, or send the whole text",
    "redacted_sql": "Read the history with a role that may see the text of statements",
    "parse_failure": "Check the dialect; if the SQL is valid, add the connection manually",
    "unsupported_sql": "Add the connection manually, or have the job report its own lineage",
}

# The advice to load the query history is of no use for a gap that was found in it.
_ALREADY_IN_HISTORY = "If the history also has the statements that it ran, exclude this gap. Otherwise"
HISTORY_REMEDIES = {
    "dynamic_sql": f"{_ALREADY_IN_HISTORY} add its connections manually, or write the tables' names in the SQL",
    "unsupported_language": f"{_ALREADY_IN_HISTORY} add its connections manually, or have it report its own lineage",
}

IN_ROUTINE = ", in "  # separates the line from the routine in a location, as in "line 3, in procedure p"
THROUGH_CALL = ", through a call"  # follows the line of a call, where the location is in the routine that it calls


class PendingGap(NamedTuple):
    """A possible gap. It travels with a column's lineage, and is reported only if it reaches a permanent table.

    A pending gap without a cause is never reported. It marks a guess, and lists the tables whose columns could correct
    that guess. The BI parsers have their own `PendingGap`, in bi/field_lineage.py.
    """

    cause: str | None
    detail: str = ""
    needed_tables: tuple[Ref, ...] = ()  # tables whose columns could close the gap; they end up in `Analysis.asked`
    location: str = ""  # where the gap arose, such as "statement 2, line 7"


def is_unknown_scalar_function(gap: Gap) -> bool:
    """Return whether all that a gap hides is what a scalar function reads besides its arguments."""
    return gap.cause == "unknown_routine" and gap.ref is not None and "the body of function " in gap.detail


class SqlAnalysisError(Exception):
    """Raised when a statement cannot be analysed. `gap` says why."""

    def __init__(self, cause: str, detail: str, needed_tables: tuple[Ref, ...] = ()) -> None:
        super().__init__(detail)
        self.gap = PendingGap(cause, detail, needed_tables)
