"""Render a datastore's map, which shows the datastores upstream and downstream of it."""

from headwater.model.answers import DatastoreMap, MapCard
from headwater.render.layouts import Arrow, Cell, Diagram, DiagramNode, Sheet, StyledText, TreeNode
from headwater.render.renderers import components
from headwater.render.renderers.renderer import Blocks, Renderer
from headwater.render.text import format_count, format_list


def _sides(datastore_map: DatastoreMap) -> dict[str, list[MapCard]]:
    return {"upstream": datastore_map.upstream, "downstream": datastore_map.downstream}


def _card_summary(card: MapCard, side: str) -> str:
    share = f"{card.linked_on_side:,}{'+' if card.capped else ''} of {card.total:,} {card.holds}"
    route = f"via {format_list(card.via, 3)}" if card.via else "directly"
    return f"{share} {'send' if side == 'upstream' else 'get'} data {route}"


def _lineage_summary(datastore_map: DatastoreMap) -> str:
    return f"{datastore_map.linked:,} of {datastore_map.total:,} {datastore_map.holds} have lineage"


def _failing_checks(anomalies: int) -> StyledText | None:
    return StyledText(format_count(anomalies, "failing check"), "bad") if anomalies else None


def _note(datastore_map: DatastoreMap) -> str | None:
    return components.TRUNCATED_NOTE if datastore_map.next else None


def _blocks(datastore_map: DatastoreMap) -> Blocks:
    tree = TreeNode(
        StyledText(datastore_map.datastore, "strong"),
        _lineage_summary(datastore_map),
        _failing_checks(datastore_map.anomalies),
    )
    for side, cards in _sides(datastore_map).items():
        node = tree.add(("Fed by" if side == "upstream" else "Feeds") + ("" if cards else " nothing known"))
        for card in cards:
            node.add(
                StyledText(card.datastore or card.namespace, "strong"),
                StyledText("external", "quiet") if card.external else None,
                _card_summary(card, side),
                _failing_checks(card.anomalies),
                StyledText("anomalies at both ends of a connection", "bad") if card.red else None,
            )
    return [tree, *components.caveats((), {}, truncated=bool(datastore_map.next))]


def _sheet(datastore_map: DatastoreMap) -> Sheet:
    headings = (
        "datastore",
        "namespace",
        "distance",
        "via",
        "linked",
        "total",
        "anomalies",
        "red",
        "capped",
        "linked_on_side",
    )
    rows: list[list[Cell]] = [
        [side, *(getattr(card, name) for name in headings)]
        for side, cards in _sides(datastore_map).items()
        for card in cards
    ]
    return Sheet(("side", *headings), rows, _note(datastore_map))


def _diagram(datastore_map: DatastoreMap) -> Diagram:
    def key(side: str, card: str) -> str:
        """Give each side its own keys, so that a datastore which is both upstream and downstream is drawn twice."""
        return card if card == datastore_map.id else f"{side} {card}"

    nodes = {datastore_map.id: DiagramNode(datastore_map.datastore, _lineage_summary(datastore_map), "focus")}
    for side, cards in _sides(datastore_map).items():
        for card in cards:
            nodes[key(side, card.id)] = DiagramNode(
                card.datastore or card.namespace, _card_summary(card, side), "external" if card.external else "plain"
            )
    arrows = [
        Arrow(key(flow.side, flow.upstream), key(flow.side, flow.downstream), f"{flow.connections:,}", red=flow.red)
        for flow in datastore_map.flows
    ]
    return Diagram(nodes, arrows, _note(datastore_map))


MAP = Renderer(_blocks, _sheet, _diagram)
