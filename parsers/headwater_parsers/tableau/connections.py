"""Name the table, or prepare the custom SQL, behind one of Tableau's connections."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from headwater_parsers.bi.systems import file_at, namespace_of, table_in, unsupported_source
from headwater_parsers.bi.values import Source, Value, doubtful
from headwater_parsers.claims import Ref
from headwater_parsers.inputs import Reading
from headwater_parsers.names import split_name
from headwater_parsers.platforms import platform_of
from headwater_parsers.tableau.formulas import names_in

_SCHEMES = {
    **{same: same for same in ("snowflake", "postgres", "redshift", "databricks", "mysql", "oracle", "teradata")},
    **dict.fromkeys(("bigquery", "googlebigquery", "bigquery_jdbc"), "bigquery"),
    **dict.fromkeys(("sqlserver", "azure_sqldb", "azure_sql_dw"), "mssql"),
    **dict.fromkeys(("greenplum", "alloydb"), "postgres"),
    **dict.fromkeys(("mariadb", "aurora", "mysql_odbc"), "mysql"),
}
_FILES = ("textscan", "excel-direct", "excel", "hyper", "dataengine", "ogrdirect", "semistructpassivestore-direct")
_PARAMETER = re.compile(r"<(?:\[Parameters\]\.\[[^\]]{1,500}\]|Parameters\.[^<>\n]{1,500})>")
_DOUBLED = re.compile(r"<<|>>")


class Connection(NamedTuple):
    kind: str
    server: str = ""
    port: str = ""
    database: str = ""
    schema: str = ""
    path: str = ""  # of a file

    def table(self, name: str, schema: str = "") -> Source | Value:
        """`name` has one to three parts. A `Value` is the reason why the table cannot be named."""
        if self.kind in _FILES and self.path:
            return file_at(self.path)
        if not (namespace := self._namespace):
            return self._unnamed()
        platform = platform_of(namespace)
        parts = names_in(name) if name.startswith("[") else split_name(name)
        if platform.scheme == "bigquery":  # its project and dataset share one pair of brackets
            parts = [piece for part in parts for piece in re.split(r"[.:]", part)]
        above = [self.database, schema or self.schema][: platform.depth - 1]
        found = table_in(namespace, [*above[: max(0, platform.depth - len(parts))], *parts])
        return found or doubtful("unresolved_name", f"Tableau does not say which database and schema hold {name}.")

    def query(self, sql: str, inputs: Sequence[Ref] = ()) -> Source | Value:
        if not (namespace := self._namespace):
            return self._unnamed()
        # A parameter can stand only for a literal. Tableau stores each < and > twice, to tell them from its own.
        sql = _DOUBLED.sub(lambda found: found[0][0], _PARAMETER.sub("0", sql))
        return Reading(
            namespace, sql=sql, database=self.database or None, schema=self.schema or None, inputs=tuple(inputs)
        )

    @property
    def _namespace(self) -> str | None:
        return namespace_of(_SCHEMES[self.kind], self.server, self.port) if self.kind in _SCHEMES else None

    def _unnamed(self) -> Value:
        if self.kind in _SCHEMES:
            remedy = "Let the Tableau user see external assets, or add the connection manually."
            return doubtful("unresolved_name", f"Tableau does not say which {self.kind} server it reads.", remedy)
        return unsupported_source(f"a connection of the type {self.kind or 'unknown'}")
