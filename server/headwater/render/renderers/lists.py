"""Render the answers that are plain lists: assets, search matches, blast radii, gaps and lookalikes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from headwater.model.answers import AssetMatch, BlastRadius, Lookalike
from headwater.model.documents import Asset, OpenGap, Page
from headwater.render.layouts import Cell, Sheet, TreeNode
from headwater.render.renderers import components
from headwater.render.renderers.components import ASSET_HEADINGS, asset_cells, display_name, tier_label
from headwater.render.renderers.renderer import Blocks, Renderer
from headwater.render.text import format_list

T = TypeVar("T")
Columns = tuple[Sequence[str], Callable[[T], Sequence[Cell]]]  # Headings, and a function that gives an item's row.

_MORE_NOTE = "There are more than these."
_COUNT_HEADINGS = ("upstream_count", "downstream_count")
_BRIEF_HEADINGS = ("Asset", "In", "Tier", "Owners")


def list_renderer(full: Columns[T], brief: Columns[T]) -> Renderer[Page[T]]:
    """CSV gets the `full` columns. A terminal has room only for the `brief` ones, and omits any that are empty."""

    def sheet(page: Page[T]) -> Sheet:
        return Sheet(full[0], list(map(full[1], page.items)), _MORE_NOTE if page.next else None)

    def blocks(page: Page[T]) -> Blocks:
        rows = list(map(brief[1], page.items))
        non_empty = [column for column in range(len(brief[0])) if any(row[column] or row[column] == 0 for row in rows)]
        shown = Sheet(
            [brief[0][column] for column in non_empty], [[row[column] for column in non_empty] for row in rows]
        )
        return [
            shown if rows else TreeNode("None."),
            *([TreeNode(f"{_MORE_NOTE} Raise --limit.")] if page.next else []),
        ]

    return Renderer(blocks, sheet)


def _brief_cells(asset: Asset) -> list[Cell]:
    name = display_name(asset) + (" (missing)" if asset.missing else "")
    return [name, asset.datastore or asset.namespace, tier_label(asset), format_list(asset.owners, 3)]


def _connection_counts(asset: Asset) -> list[Cell]:
    return [asset.upstream_count, asset.downstream_count]


def _lookalike_cells(lookalike: Lookalike) -> list[Cell]:
    return [*lookalike.namespaces, lookalike.datastores, lookalike.shared, lookalike.examples]


def _gap_cells(gap: OpenGap) -> list[Cell]:
    source = f"{gap.source.type}:{gap.source.name}" if gap.source else None
    return [gap.cause, gap.asset_name, gap.detail, gap.remedy, source, gap.last_seen]


def _gap_blocks(page: Page[OpenGap]) -> Blocks:
    causes: dict[str, list[OpenGap]] = {}
    for gap in page.items:
        causes.setdefault(gap.cause, []).append(gap)
    trees: Blocks = [
        components.gap_tree(f"{cause}: {len(gaps):,}", gaps, {}, len(gaps)) for cause, gaps in causes.items()
    ]
    return (trees or [TreeNode("None.")]) + ([TreeNode(f"{_MORE_NOTE} Raise --limit.")] if page.next else [])


ASSETS: Renderer[Page[Asset]] = list_renderer(
    ((*ASSET_HEADINGS, *_COUNT_HEADINGS), lambda asset: asset_cells(asset) + _connection_counts(asset)),
    ((*_BRIEF_HEADINGS, "Inputs", "Readers"), lambda asset: _brief_cells(asset) + _connection_counts(asset)),
)
_MATCHES: Renderer[Page[AssetMatch]] = list_renderer(
    (
        (*ASSET_HEADINGS, *_COUNT_HEADINGS, "matching_fields"),
        lambda match: [*asset_cells(match), *_connection_counts(match), match.matching_fields or []],
    ),
    (
        (*_BRIEF_HEADINGS, "Inputs", "Readers", "Fields"),
        lambda match: [*_brief_cells(match), *_connection_counts(match), format_list(match.matching_fields or [])],
    ),
)


def _match_blocks(page: Page[AssetMatch]) -> Blocks:
    corrected = page.items[0].corrected if page.items else None
    notes = [TreeNode(f"Nothing matches as typed. These match {corrected!r}.")] if corrected else []
    return [*notes, *_MATCHES.blocks(page)]


MATCHES: Renderer[Page[AssetMatch]] = Renderer(_match_blocks, _MATCHES.sheet)
RADII: Renderer[Page[BlastRadius]] = list_renderer(
    (
        (*ASSET_HEADINGS, "downstream", "tier_1"),
        lambda radius: [*asset_cells(radius.asset), radius.downstream, radius.tier_1],
    ),
    (
        ("Downstream", "Of tier 1", *_BRIEF_HEADINGS),
        lambda radius: [radius.downstream, radius.tier_1, *_brief_cells(radius.asset)],
    ),
)
LOOKALIKES: Renderer[Page[Lookalike]] = list_renderer(
    (("namespace", "other_namespace", "datastores", "shared", "examples"), _lookalike_cells),
    (("Namespace", "May also be", "Datastore", "Names shared", "Such as"), _lookalike_cells),
)
GAPS: Renderer[Page[OpenGap]] = Renderer(
    _gap_blocks,
    lambda page: Sheet(
        ("cause", "asset", "detail", "remedy", "source", "last_seen"),
        list(map(_gap_cells, page.items)),
        _MORE_NOTE if page.next else None,
    ),
)
