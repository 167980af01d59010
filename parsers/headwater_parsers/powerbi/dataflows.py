"""Draw a dataflow from its model.json: each entity, with its attributes traced through its query."""

from msgspec import Struct, field

from headwater_parsers.bi.addresses import power_bi_address
from headwater_parsers.bi.drawing import Drawing, all_of
from headwater_parsers.bi.values import Value, doubtful
from headwater_parsers.claims import Field, Ref
from headwater_parsers.inputs import PublishedAsset
from headwater_parsers.powerbi.m.evaluation import Queries
from headwater_parsers.powerbi.m.parser import quoted, section_members
from headwater_parsers.powerbi.m.sources import Entities
from headwater_parsers.powerbi.m.tables import Table
from headwater_parsers.powerbi.names import part_of
from headwater_parsers.powerbi.semantics import part_asset
from headwater_parsers.powerbi.tokens import Unreadable


class Attribute(Struct, frozen=True, rename="camel"):
    name: str
    data_type: str | None = None


class Entity(Struct, frozen=True, rename="camel"):
    name: str
    attributes: tuple[Attribute, ...] = ()  # a linked entity lists none


class Mashup(Struct, frozen=True):
    document: str = ""


class Dataflow(Struct, frozen=True):
    name: str
    entities: tuple[Entity, ...] = ()
    mashup: Mashup = field(default=Mashup(), name="pbi:mashup")


def entity_address(dataflow: str, entity: str) -> Ref:
    return part_of(power_bi_address("dataflow", dataflow), entity)


def draw_dataflow(
    drawing: Drawing, asset: PublishedAsset, dataflow: Dataflow, entities: Entities, address: Ref | None = None
) -> None:
    unread: Value | None = None
    try:
        shared = section_members(dataflow.mashup.document)
    except Unreadable as error:
        shared, unread = {}, doubtful("parse_failure", f"The dataflow's queries are not readable M: {error}.")
    queries, parts = Queries(shared, entities), []
    for entity in dataflow.entities:
        table = Table.opaque(unread) if unread else queries.table(f"#{quoted(entity.name)}")
        fields = tuple(Field(one.name, one.data_type) for one in entity.attributes if one.name)
        parts.append(part_asset(asset, "entity", entity.name, fields, address))
        drawing.add(parts[-1], {one.name: table.value(one.name) for one in fields}, table.rows)
    drawing.add(asset, rows=all_of(parts))
