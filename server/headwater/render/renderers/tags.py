"""Render tags, and the fields to which tagged values flow."""

from collections.abc import Mapping, Sequence

from headwater.model.answers import AssetFieldRef
from headwater.model.documents import Asset, Page
from headwater.model.tags import StoppedTag, TagCount, TaggedFields
from headwater.render.layouts import Arrow, Cell, Diagram, Sheet, StyledText, TreeNode
from headwater.render.renderers import components
from headwater.render.renderers.components import describe_asset, display_name
from headwater.render.renderers.renderer import Blocks, Renderer
from headwater.render.text import format_count, format_time

_MAX_POSSIBLE = 20
_NONE_FOUND = "No tagged field was found. `headwater tag list` shows the tags in use."


def _tags_sheet(page: Page[TagCount]) -> Sheet:
    rows = [(item.tag, item.fields, item.assets) for item in page.items]
    return Sheet(("tag", "fields", "assets"), rows, components.TRUNCATED_NOTE if page.next else None)


def _tags_blocks(page: Page[TagCount]) -> Blocks:
    if not page.items:
        return [TreeNode("No field has a tag yet. Give one with `headwater tag add`.")]
    return [_tags_sheet(page), *components.caveats((), {}, truncated=bool(page.next))]


def _route(path: Sequence[AssetFieldRef], assets: Mapping[str, Asset]) -> str:
    return " > ".join(display_name(assets[step.asset], step.field) for step in path)


def _changed_note(stop: StoppedTag) -> str:
    changed_at = stop.formula_changed_at
    return f"Its formula changed at {format_time(changed_at)}, after the stop was made." if changed_at else ""


def _blocks(answer: TaggedFields) -> Blocks:
    assets, roots = components.by_id(answer.assets), TreeNode()
    nodes: dict[tuple[TreeNode, AssetFieldRef], TreeNode] = {}
    for item in answer.items:
        node = roots
        for step in item.path:
            if (node, step) not in nodes:
                nodes[node, step] = node.add(StyledText(display_name(assets[step.asset], step.field), "quiet"))
            node = nodes[node, step]
        name, *facts = describe_asset(item.asset, item.name)
        stale = [StyledText("by stale paths only", "warning")] if item.stale else []
        node.spans = [name, StyledText(", ".join(item.tags), "code"), *stale, *facts]
    holders = format_count(len({item.asset.id for item in answer.items}), "asset")
    summary = f"{format_count(len(answer.items), 'field')} in {holders}." if answer.items else _NONE_FOUND
    if answer.total > len(answer.items):
        summary = f"{format_count(answer.total, 'field')} in all. The nearest are shown: {summary}"
    blocks: Blocks = [*roots.children, TreeNode(summary)]
    if answer.stops:
        blocks.append(stops := TreeNode(StyledText("Stopped", "good")))
        for stop in answer.stops:
            line = stops.add(StyledText(display_name(stop.asset, stop.name), "strong"), StyledText(stop.tag, "code"))
            line.notes.append(StyledText(f"{stop.reason} ({stop.stopped_by})", "quiet"))
            line.notes += [StyledText(_changed_note(stop), "warning")] if stop.formula_changed_at else []
    if answer.possible:
        heading = f"{format_count(len(answer.possible), 'asset')} may hold it, as field lineage is lacking"
        blocks.append(possible := TreeNode(StyledText(heading, "warning")))
        for holder in answer.possible[:_MAX_POSSIBLE]:
            line = possible.add(*describe_asset(holder.asset), StyledText(", ".join(holder.tags), "code"))
            line.notes.append(StyledText(_route(holder.path, assets), "quiet"))
        if (more := len(answer.possible) - _MAX_POSSIBLE) > 0:
            possible.add(StyledText(f"and {more:,} more, which --json lists", "quiet"))
    return blocks + components.caveats((), assets, truncated=answer.truncated or bool(answer.next))


def _note(answer: TaggedFields) -> str | None:
    return components.TRUNCATED_NOTE if answer.truncated or answer.next else None


def _sheet(answer: TaggedFields) -> Sheet:
    assets, cells = components.by_id(answer.assets), components.asset_cells
    rows: list[list[Cell]] = []
    for item in answer.items:
        status = "stale" if item.stale else "inherited" if item.inherited else "tagged"
        rows.append([*cells(item.asset), item.name, item.tags, status, _route(item.path, assets), None])
    rows += ([*cells(one.asset), None, one.tags, "possible", _route(one.path, assets), None] for one in answer.possible)
    for stop in answer.stops:
        reason = f"{stop.reason} {_changed_note(stop)}".rstrip()
        rows.append([*cells(stop.asset), stop.name, stop.tag, "stopped", None, reason])
    return Sheet((*components.ASSET_HEADINGS, "field", "tags", "status", "path", "reason"), rows, _note(answer))


def _diagram(answer: TaggedFields) -> Diagram:
    assets, diagram = components.by_id(answer.assets), Diagram(note=_note(answer))
    for path in (*(item.path for item in answer.items), *(holder.path for holder in answer.possible)):
        keys = [f"{step.asset}.{step.field or ''}" for step in path]
        for index, (key, step) in enumerate(zip(keys, path, strict=True)):
            diagram.nodes.setdefault(
                key, components.asset_node(assets[step.asset], step.field, None if index else "focus")
            )
            if index:
                diagram.arrows.append(Arrow(keys[index - 1], key, "" if step.field else "perhaps", not step.field))
    return diagram


TAGS = Renderer(_tags_blocks, _tags_sheet)
TAGGED_FIELDS = Renderer(_blocks, _sheet, _diagram)
