"""Bring a database to this release's schema."""

from importlib.resources import files
from pathlib import Path

from headwater.store.database import Database

FIRST_VERSION = 1
OLDEST_POSTGRES = 15


class SchemaError(Exception):
    """The database is one that this release must not touch."""


def schema() -> str:
    packaged = Path(__file__).with_name("schema.sql")  # the build copies it there from the root of the checkout
    return (packaged if packaged.is_file() else Path(__file__).parents[3] / "schema.sql").read_text("utf-8")


def migrations() -> dict[int, str]:
    """`migrations/0002_name.sql` takes version 1 to version 2."""
    folder = files("headwater.store") / "migrations"
    return {int(f.name.partition("_")[0]): f.read_text("utf-8") for f in folder.iterdir() if f.name.endswith(".sql")}


async def migrate(database: Database) -> tuple[int | None, int]:
    """The versions before and after. All of it is one transaction, and several servers may run it at once."""
    steps = migrations()
    newest = max(steps, default=FIRST_VERSION)
    async with database.transaction() as link:
        if (major := link.connection.get_server_version().major) < OLDEST_POSTGRES:
            raise SchemaError(f"the database runs PostgreSQL {major}; Headwater needs {OLDEST_POSTGRES} or later")
        if (encoding := await link.value("installation.encoding")) != "UTF8":
            raise SchemaError(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
        await link.run("installation.lock")
        if not await link.value("installation.exists"):
            if foreign := await link.values("installation.tables"):
                raise SchemaError(f"the database holds other tables, such as {foreign[0]}; give Headwater an empty one")
            await link.connection.execute(schema())
            return None, newest
        found: int = await link.value("installation.version")
        if found > newest:
            raise SchemaError(
                f"the database has schema version {found}, from a newer release; this one knows up to {newest}. "
                "Nothing was changed. Upgrade Headwater"
            )
        for version in range(found + 1, newest + 1):
            await link.connection.execute(steps[version])
            await link.run("installation.set_version", version)
        return found, newest
