"""Render who reads an asset, and the tables that nobody reads."""

from collections.abc import Sequence

from headwater.model.reads import AssetReads, ReadCoverage, Reader, TableWriter, UnusedTables
from headwater.render.layouts import Cell, Sheet, StyledText, TreeNode
from headwater.render.renderers import components
from headwater.render.renderers.components import describe_asset, display_name
from headwater.render.renderers.renderer import Blocks, Renderer
from headwater.render.text import format_count, format_list

_MORE_NOTE = "There are more tables than these."
_NO_USER = "(unknown user)"


def describe_readers(readers: Sequence[Reader], limit: int) -> str:
    """List users with their numbers of reads, as in `bi (120), ana (3)`."""
    return format_list([f"{reader.user or _NO_USER} ({reader.reads:,})" for reader in readers], limit)


def _usage_blocks(usage: AssetReads) -> Blocks:
    blocks: Blocks = [head := TreeNode(*describe_asset(usage.asset))]
    if usage.known_since or usage.reads:
        through = f", {indirect:,} of them only through views" if (indirect := usage.reads - usage.direct_reads) else ""
        head.notes.append(
            StyledText(f"{format_count(usage.reads, 'read')}{f' since {usage.since}' if usage.since else ''}{through}.")
        )
    if usage.known_since:
        head.notes.append(StyledText(f"Reads are known from {usage.known_since} to {usage.known_until}.", "quiet"))
    else:
        head.notes.append(
            StyledText("Reads are not collected for its datastore, so it may have unseen readers.", "warning")
        )
    sheets = (
        Sheet(("user", "reads", "last read"), [[r.user or _NO_USER, r.reads, str(r.last_read)] for r in usage.readers]),
        Sheet(("field", "reads"), list(usage.fields.items())),
        Sheet(("through the view", "reads"), [[display_name(view.asset), view.reads] for view in usage.views]),
    )
    blocks += (sheet for sheet in sheets if sheet.rows)
    if usage.reads and usage.unread_fields:
        blocks.append(TreeNode(f"No query read {format_list(usage.unread_fields, 50)}."))
    return blocks


def _usage_sheet(usage: AssetReads) -> Sheet:
    rows: list[list[Cell]] = [["user", reader.user, reader.reads, str(reader.last_read)] for reader in usage.readers]
    rows += (
        ["field", name, reads, None] for name, reads in (usage.fields | dict.fromkeys(usage.unread_fields, 0)).items()
    )
    rows += (["view", display_name(view.asset), view.reads, None] for view in usage.views)
    rows += (["day", str(day.day), day.reads, None] for day in usage.days)
    return Sheet(("by", "name", "reads", "last_read"), rows)


def _writers(writers: Sequence[TableWriter]) -> list[str]:
    names = {"history": "SQL in query history", "dbt": "the dbt project {name}"}
    return [
        f"SQL by {one.user}" if one.user else names.get(one.type, "{name}").format(name=one.name) for one in writers
    ]


def _coverage_line(coverage: ReadCoverage) -> TreeNode:
    if coverage.reason:
        return TreeNode(coverage.datastore, StyledText(f"no claim. {coverage.reason}", "warning"))
    period = f"reads are known from {coverage.known_since} to {coverage.known_until}"
    return TreeNode(
        coverage.datastore, StyledText(f"{period}, on {format_count(coverage.days_with_reads, 'day')}", "quiet")
    )


def _unused_blocks(unused: UnusedTables) -> Blocks:
    rows = [
        [display_name(item.asset), item.asset.owners, str(item.last_read or ""), format_list(_writers(item.jobs))]
        for item in unused.items
    ]
    summary = TreeNode(
        f"{format_count(len(rows), 'table')} unread for {format_count(unused.days, 'day')}."
        if rows
        else f"No table is known to be unread for {format_count(unused.days, 'day')}.",
        children=map(_coverage_line, unused.coverage),
    )
    if unused.undecided:
        note = f"Left out: {format_count(unused.undecided, 'table')} with no known read, whose readers may be unseen."
        summary.notes.append(StyledText(note, "quiet"))
    if rows and unused.gaps:
        note = f"Gaps in {format_count(unused.gaps, 'asset')} in use may hide readers of these tables."
        summary.notes.append(StyledText(note, "warning"))
    if note := unused.incomplete or (f"{_MORE_NOTE} Raise --limit." if unused.next else ""):
        summary.notes.append(StyledText(note, "warning"))
    return [Sheet(("table", "owners", "last read", "still written by"), rows), summary] if rows else [summary]


def _unused_sheet(unused: UnusedTables) -> Sheet:
    rows: list[list[Cell]] = [
        [*components.asset_cells(item.asset), str(item.last_read or ""), _writers(item.jobs)] for item in unused.items
    ]
    return Sheet((*components.ASSET_HEADINGS, "last_read", "written_by"), rows, _MORE_NOTE if unused.next else None)


USAGE = Renderer(_usage_blocks, _usage_sheet)
UNUSED = Renderer(_unused_blocks, _unused_sheet)
