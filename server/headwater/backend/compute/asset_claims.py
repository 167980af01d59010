"""The claims about one asset, and the rule that decides between claims that disagree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
import orjson
from msgspec import Struct

from headwater_parsers.claims import Field, Ref

FieldLists = Mapping[bytes, tuple[Field, ...]]  # by hash


class AssetName(Struct, frozen=True):
    """One spelling of an asset's name."""

    id: int
    ref: Ref
    excluded: bool
    is_symlink_target: bool


class FieldListNotes(Struct, frozen=True, omit_defaults=True):
    """The value of a claim that gives a list of fields. The attributes are those of `claims.Fields`."""

    complete: bool = True
    via: tuple[Ref, ...] = ()
    after: float | None = None
    until: float | None = None


def encode_field_list_notes(notes: FieldListNotes) -> str | None:
    """Return the text for `claim.value`."""
    stored = msgspec.to_builtins(notes) | {"via": [(table.namespace, table.name) for table in notes.via]}
    return None if notes == FieldListNotes() else orjson.dumps(stored).decode()


@lru_cache(maxsize=1024)
def _decode_field_list_notes(value: str | None) -> FieldListNotes:
    stored = orjson.loads(value or "{}")
    via = tuple(Ref(*ref) for ref in stored.pop("via", ()))
    return FieldListNotes(via=via, **stored)


def column_names(fields: Iterable[Field]) -> tuple[str, ...]:
    """Return the names of the fields that are not members of a struct."""
    return tuple(one.name for one in fields if not one.nested)


class ClaimAggregate(Struct, frozen=True):
    """One distinct claim, with the latest dates of all the templates that make it."""

    name: int
    key: str
    value: str | None  # JSON
    fields: bytes | None  # the hash of a field list
    other: Ref | None
    other_asset: int | None
    source: str
    live: bool
    origin: bytes | None  # given only for `checks` and `field_tags`, which are kept apart for each job
    last_seen: datetime
    effective_at: datetime | None  # None if only runs that never completed make the claim

    @property
    def observed(self) -> bool:
        """Whether runs or statements make the claim, and not declarations."""
        return self.source in ("openlineage", "scan", "history")

    @property
    def notes(self) -> FieldListNotes:
        """The decoded value of a claim that gives a list of fields."""
        return _decode_field_list_notes(self.value)

    @property
    def identity(self) -> tuple[bytes, str]:
        """What it says, as a sort key that settles ties in the same way on every server."""
        return self.fields or b"", self.value or ""


@dataclass
class AssetClaims:
    """Everything from which one asset is computed."""

    id: int
    names: list[AssetName]
    claims: list[ClaimAggregate]
    # The claims that had ceased to tag a column before it was dropped, each with that column in lower case.
    withdrawn_tags: set[tuple[ClaimAggregate, str]] = field(default_factory=set)

    def live_claims(self, *keys: str) -> list[ClaimAggregate]:
        """Return the claims with any of these keys that have not been retired."""
        return [claim for claim in self.claims if claim.live and claim.key in keys]

    def best_claim(self, key: str) -> ClaimAggregate | None:
        """Return the claim that wins. A person beats every source, an inventory beats the rest, and then newer wins."""
        return max(self.live_claims(key), key=_precedence, default=None)

    def best_value(self, key: str) -> Any:
        """Return the decoded value of the claim that wins, or None."""
        claim = self.best_claim(key)
        return orjson.loads(claim.value) if claim and claim.value else None

    def split_off_inventory(self) -> tuple["AssetClaims", "AssetClaims"]:
        """Return the asset with only the claims of its inventory, and with only all the others."""
        of_inventory = [claim for claim in self.claims if claim.source == "view"]
        others = [claim for claim in self.claims if claim.source != "view"]
        return AssetClaims(self.id, self.names, of_inventory), AssetClaims(self.id, self.names, others)


def _precedence(claim: ClaimAggregate) -> tuple[bool, bool, bool, datetime, str, bytes]:
    # A report may also be a dbt exposure. The BI tool knows best what it is, and dbt knows best who owns it.
    knows_best = claim.key in ("type", "url", "hierarchy") if claim.source == "bi" else claim.key == "owners"
    is_manual, is_inventory = claim.source == "manual", claim.source == "view"
    return is_manual, is_inventory, knows_best, claim.last_seen, claim.value or "", claim.fields or b""
