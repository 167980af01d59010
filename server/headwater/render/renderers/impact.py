"""Render an impact analysis, which shows what is downstream of an asset or a run."""

from itertools import islice

from headwater.model.answers import AffectedAsset, Impact, RunImpact
from headwater.model.documents import Asset
from headwater.render.layouts import Arrow, Cell, Diagram, Sheet, StyledText, TreeNode
from headwater.render.renderers import components
from headwater.render.renderers.components import describe_asset, display_name
from headwater.render.renderers.reads import describe_readers
from headwater.render.renderers.renderer import Blocks, Renderer
from headwater.render.text import format_count, format_list, shorten

_MAX_NEARBY_GAPS = 5
_MAX_FORMULAS = 5
_MAX_FORMULA_CHARS = 120


def _assets(impact: Impact) -> dict[str, Asset]:
    return components.by_id([*impact.origins, *impact.filtered_out, *(item.asset for item in impact.items)])


def _blocks(impact: Impact) -> Blocks:
    assets = _assets(impact)
    blocks: Blocks = []
    if isinstance(impact, RunImpact):
        blocks.append(run := TreeNode(f"The run of {components.describe_run(impact.run)}."))
        if impact.presumed:
            run.notes.append(StyledText("It named no output, so what its job last wrote stands in.", "warning"))
        elif not impact.origins:
            run.notes.append(StyledText("Neither it nor its job is known to write anything.", "warning"))
    blocks += _trees(impact, assets, stale=False)
    blocks.append(_summary(impact))
    if any(item.stale for item in impact.items):
        blocks.append(
            TreeNode(StyledText("By stale paths only", "warning"), children=_trees(impact, assets, stale=True))
        )
    if impact.nearby_gaps:
        heading = f"{format_count(len(impact.nearby_gaps), 'gap')} nearby may hide further readers"
        blocks.append(components.gap_tree(heading, impact.nearby_gaps, assets, _MAX_NEARBY_GAPS))
    return blocks + components.caveats(impact.gaps, assets, truncated=impact.truncated)


def _trees(impact: Impact, assets: dict[str, Asset], *, stale: bool) -> list[TreeNode]:
    """Merge the items' paths into a tree for each origin.

    The items are sorted with tier 1 first, and so is the tree.
    """
    field = ", ".join(impact.fields)
    roots = {origin.id: TreeNode(*describe_asset(origin, field)) for origin in impact.origins}
    if impact.own_fields and not stale:
        for root in roots.values():
            root.add("in the same table", StyledText(format_list(impact.own_fields), "code"))
    nodes: dict[tuple[TreeNode, str], TreeNode] = {}
    hops = {(hop.upstream, hop.downstream): hop for hop in impact.hops}
    for item in impact.items:
        if item.stale == stale:
            node = roots[item.path[0]]
            for step in item.path[1:]:
                if (node, step) not in nodes:
                    nodes[node, step] = node.add(StyledText(f"through {_name(step, assets)}", "quiet"))
                node = nodes[node, step]
            jobs = components.describe_jobs(hops.get((item.path[-2], item.path[-1])))
            node.spans = _line(item, by_field=bool(field)) + ([jobs] if jobs else [])
            formulas = (f"{name} = {' '.join(text.split())}" for name, text in item.expressions.items())
            node.notes = [
                StyledText(shorten(formula, _MAX_FORMULA_CHARS), "code") for formula in islice(formulas, _MAX_FORMULAS)
            ]
    return [root for root in roots.values() if root.children or not stale]


def _line(item: AffectedAsset, *, by_field: bool) -> list[StyledText]:
    name, *facts = describe_asset(item.asset)
    if item.readers:
        facts.append(StyledText(f"read by {describe_readers(item.readers, 3)}", "quiet"))
    if not item.certain:
        reason = "field lineage is lacking" if by_field else "the connection is only inferred"
        return [name, StyledText(f"perhaps: {reason}", "warning"), *facts]
    return [name, StyledText(_fields(item), "code"), *facts] if by_field else [name, *facts]


def _parts(item: AffectedAsset) -> list[str]:
    """Return the affected fields, with its members in place of each field that is affected only in part."""
    return [part for name in item.fields for part in [m for m in item.members if m.startswith(f"{name}.")] or [name]]


def _fields(item: AffectedAsset) -> str:
    return (
        "all fields"
        if item.all_fields
        else format_list(_parts(item)) + (" and perhaps more" if item.more_fields else "")
    )


def _summary(impact: Impact) -> TreeNode:
    current = [item for item in impact.items if not item.stale]
    counts = {
        "of tier 1": sum(item.asset.tier == 1 for item in current),
        "uncertain": sum(not item.certain for item in current),
    }
    breakdown = "".join(f", {count:,} {words}" for words, count in counts.items() if count)
    nothing = "No other asset is known to be downstream." if impact.own_fields else "Nothing known is downstream."
    summary = TreeNode(f"{format_count(len(current), 'asset')} downstream{breakdown}." if current else nothing)
    owners = list(dict.fromkeys(owner for item in current for owner in item.asset.owners))
    if owners := impact.owners if isinstance(impact, RunImpact) else owners:
        summary.notes.append(StyledText(f"Owners: {format_list(owners, 20)}"))
    if impact.readers:
        summary.notes.append(
            StyledText(f"Readers since {impact.readers_since}: {describe_readers(impact.readers, 20)}")
        )
    if impact.unknown_fields:
        warning = f"Nothing shows that the asset has {format_list(impact.unknown_fields)}; check the spelling."
        summary.notes.append(StyledText(warning, "warning"))
    return summary


def _name(asset: str, assets: dict[str, Asset]) -> str:
    return display_name(assets[asset]) if asset in assets else f"asset {asset}"


def _note(impact: Impact) -> str | None:
    if impact.truncated:
        return components.TRUNCATED_NOTE
    gaps = len(impact.gaps) + len(impact.nearby_gaps)
    return f"{format_count(gaps, 'gap')} in lineage may hide more." if gaps else None


def _sheet(impact: Impact) -> Sheet:
    assets = _assets(impact)
    rows: list[list[Cell]] = [
        [
            *components.asset_cells(item.asset),
            *(item.distance, item.fields, item.certain, item.stale),
            " > ".join(_name(step, assets) for step in item.path),
        ]
        for item in impact.items
    ]
    if impact.own_fields:
        origin = impact.origins[0]
        rows.insert(0, [*components.asset_cells(origin), 0, impact.own_fields, True, False, display_name(origin)])
    headings = (*components.ASSET_HEADINGS, "distance", "fields", "certain", "stale", "path")
    return Sheet(headings, rows, components.TRUNCATED_NOTE if impact.truncated else None)


def _diagram(impact: Impact) -> Diagram:
    field = ", ".join(impact.fields)
    nodes = {origin.id: components.asset_node(origin, field, "focus") for origin in impact.origins}
    nodes |= {item.asset.id: components.asset_node(item.asset) for item in impact.items}
    nodes |= {asset.id: components.asset_node(asset) for asset in impact.filtered_out}
    uncertain = {item.asset.id for item in impact.items if not item.certain}
    arrows = []
    if impact.own_fields:
        origin = impact.origins[0]
        nodes["own fields"] = components.asset_node(origin, format_list(impact.own_fields))
        arrows.append(Arrow(origin.id, "own fields", "same table"))
    for hop in impact.hops:
        label = "stale" if hop.stale else "perhaps" if hop.downstream in uncertain else ""
        arrows.append(Arrow(hop.upstream, hop.downstream, label, dashed=bool(label)))
    return Diagram(nodes, arrows, _note(impact))


IMPACT = Renderer(_blocks, _sheet, _diagram)
