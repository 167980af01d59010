"""Create, revoke and recognise API keys. Only a hash of each key is stored."""

import asyncio
import hashlib
import secrets
import time
import unicodedata
from datetime import datetime

import msgspec
from msgspec import Struct

from headwater.backend.ingest.scopes import check_key, validate_scope
from headwater.backend.store import queries
from headwater.backend.store.audit import audit
from headwater.backend.store.database import Database, DbConnection, Row, with_deadline
from headwater.model.actors import PERSON_SUFFIX, Actor, Role
from headwater.model.errors import Conflict, Invalid, NotFound
from headwater.model.scopes import Scope

_LOAD_TIMEOUT_SECONDS = 2
_CACHE_SECONDS = 1.0  # this is also how long a revocation takes to reach every server
_UNKNOWN_KEY_CACHE_SECONDS = 0.05  # shorter, because another server may have just created the key


class Key(Struct, frozen=True):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    scope: Scope | None  # null if only its role limits what it may write


class NewKey(Key, frozen=True):
    key: str  # the secret itself, which cannot be shown again


class Keyring:
    """One server's cache of the API keys."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._actors: dict[bytes, Actor] = {}
        self._revoked: dict[bytes, int] = {}
        self._has_keys = False
        self._loaded_at = -_CACHE_SECONDS
        self._loading = asyncio.Lock()

    def invalidate(self) -> None:
        """Make the next request load the keys again."""
        self._loaded_at = -_CACHE_SECONDS

    async def identify(self, key: str | None) -> tuple[Actor | None, bool]:
        """Return who holds a key, or None, and whether this database has ever had any key."""
        await self._refresh(_CACHE_SECONDS)
        if key and self._has_keys and _hash(key) not in self._actors:
            await self._refresh(_UNKNOWN_KEY_CACHE_SECONDS)
        return self._actors.get(_hash(key)) if key and self._has_keys else None, self._has_keys

    def find(self, key: str) -> tuple[int | None, Actor | None]:
        """Return the id of a key that `identify` was just given, even if it is revoked, and who holds it."""
        actor = self._actors.get(_hash(key))
        return actor.key if actor else self._revoked.get(_hash(key)), actor

    async def _refresh(self, max_age_seconds: float) -> None:
        if time.monotonic() - self._loaded_at >= max_age_seconds:
            await with_deadline(_LOAD_TIMEOUT_SECONDS, self._load(max_age_seconds))

    async def _load(self, max_age_seconds: float) -> None:
        async with self._loading:
            if (now := time.monotonic()) - self._loaded_at < max_age_seconds:  # another request has just loaded them
                return
            async with self._database.connect() as db:
                rows = await queries.api_keys.list_all(db)
            self._actors = {
                row["hash"]: Actor(row["name"], row["role"], row["id"], scope=_scope(row))
                for row in rows
                if row["revoked_at"] is None
            }
            self._revoked = {row["hash"]: row["id"] for row in rows if row["revoked_at"]}
            self._has_keys, self._loaded_at = bool(rows), now


async def list_keys(db: DbConnection) -> list[Key]:
    """List every key, including those that were revoked."""
    return [Key(*_columns(row)) for row in await queries.api_keys.list_all(db)]


async def create_key(db: DbConnection, name: str, role: Role, actor: Actor, scope: Scope | None = None) -> NewKey:
    """Create a key. Raises `Conflict` if a key in use has that name."""
    if scope:
        validate_scope(scope)
    check_key(actor, name, scope)
    if PERSON_SUFFIX.strip() in unicodedata.normalize("NFKC", name).upper():
        raise Invalid(
            f"a key's name cannot contain {PERSON_SUFFIX.strip()}, which marks a person in the audit trail",
            field="name",
        )
    key = "hw_" + secrets.token_urlsafe(32)
    row = await queries.api_keys.add(
        db, name=name, role=role, hash=_hash(key), scope=msgspec.json.encode(scope).decode() if scope else None
    )
    if row is None:
        raise Conflict(f"a key named {name!r} exists already; revoke it or choose another name", field="name")
    await audit(db, actor, "key.create", name, {"role": role} | ({"scope": scope} if scope else {}))
    return NewKey(*_columns(row), key)


async def create_first_key(db: DbConnection, actor: Actor) -> NewKey | None:
    """Create an admin's key if the database has never had any key, and otherwise return None."""
    await queries.datastores.lock_registrations(db)  # so that two servers that start at once create only one
    return None if await queries.api_keys.list_all(db) else await create_key(db, "admin", "admin", actor)


async def revoke_key(db: DbConnection, name: str, actor: Actor) -> None:
    """Revoke the key in use that has this name."""
    if not (row := await queries.api_keys.revoke(db, name=name)):
        raise NotFound(f"no key in use is named {name!r}")
    check_key(actor, name, _scope(row))  # an error rolls the revocation back
    await audit(db, actor, "key.revoke", name)


def _columns(row: Row) -> tuple[str, Role, datetime, datetime | None, Scope | None]:
    return row["name"], row["role"], row["created_at"], row["revoked_at"], _scope(row)


def _scope(row: Row) -> Scope | None:
    return msgspec.json.decode(row["scope"], type=Scope) if row["scope"] else None


def _hash(key: str) -> bytes:
    # A key is 256 random bits, so a slow hash would add no protection.
    return hashlib.sha256(key.encode(errors="replace")).digest()
