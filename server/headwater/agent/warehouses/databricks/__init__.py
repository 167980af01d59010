"""Read a Unity Catalog metastore through one workspace's SQL warehouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from headwater.agent.listing import Listing
from headwater.agent.pace import Pace
from headwater.agent.warehouse import Feed, Warehouse
from headwater.agent.warehouses.databricks.history import Lineage, Statements, SystemTables
from headwater.agent.warehouses.databricks.inventory import take_inventory
from headwater.agent.warehouses.databricks.session import Session
from headwater.agent.warehouses.databricks.settings import Settings

__all__ = ["Settings", "connect"]


@contextmanager
def connect(settings: Settings, pace: Pace) -> Iterator[Warehouse]:
    yield _Metastore(Session(settings, pace), settings, pace)


class _Metastore:
    def __init__(self, session: Session, settings: Settings, pace: Pace) -> None:
        self._session, self._settings, self._pace = session, settings, pace

    def namespaces(self) -> Sequence[str]:
        # A wrong host, credential or warehouse is said once, and registers nothing.
        list(self._session.rows("SELECT 1 AS one"))
        return (self._session.namespace,)

    def take_inventory(self, listing: Listing) -> None:
        take_inventory(self._session, self._settings, self._pace, listing)

    def feeds(self) -> Sequence[Feed]:
        tables = SystemTables(self._session, self._settings)
        return Statements(tables), Lineage(tables)
