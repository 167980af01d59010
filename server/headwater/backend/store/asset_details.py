"""The stored formats of an asset's details and of the field connections in a piece of evidence."""

import msgspec
from msgspec import Struct

from headwater.model.documents import Check
from headwater_parsers.claims import Field, FieldFlow, Ref
from headwater_parsers.parse_context import TableFacts


class FieldEdit(Struct, frozen=True, omit_defaults=True):
    """The value of a `field_edit` claim: the tags, the description or one stop that a person gave a field."""

    field: str
    tags: tuple[str, ...] = ()
    description: str | None = None
    stopped_tag: str | None = None
    reason: str | None = None
    stopped_by: str | None = None


class FieldTag(Struct, frozen=True, omit_defaults=True):
    """A tag that a field or a member was given or, with `stop_reason`, that ends there."""

    field: str
    tag: str
    added: bool = False  # by a person
    stop_reason: str | None = None
    stopped_by: str | None = None


class AssetDetail(Struct, frozen=True, omit_defaults=True):
    """What is known about an asset beyond its row in `asset`. It is stored in `asset_detail.detail`."""

    fields: tuple[Field, ...] = ()
    fields_complete: bool = False
    aliases: tuple[Ref, ...] = ()
    tags: tuple[str, ...] = ()
    description: str | None = None
    domain: str | None = None
    url: str | None = None
    hierarchy: tuple[tuple[str, str], ...] = ()  # pairs of a type and a name, from the top level down
    checks: tuple[Check, ...] = ()
    field_tags: tuple[FieldTag, ...] = ()


decode_asset_detail = msgspec.msgpack.Decoder(AssetDetail).decode
decode_field_edit = msgspec.json.Decoder(FieldEdit).decode
decode_field_flows = msgspec.msgpack.Decoder(tuple[FieldFlow, ...]).decode
_decode_facts = msgspec.msgpack.Decoder(TableFacts).decode


def decode_table_facts(stored: bytes, asset: int = 0) -> TableFacts:
    """Decode `asset_detail.facts`. It is empty from an upgrade until the rebuild reaches the asset."""
    return _decode_facts(stored) if stored else TableFacts(asset)
