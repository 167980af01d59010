"""The questions put to the Metadata API, and the records of its answers.

Each is flat, with other objects by id alone, so that one page stays far below the limit on nodes.
"""

from msgspec import Struct, field

_OWNED = "id name luid description projectName vizportalUrlId owner { username email } tags { name }"
_SOURCE = "upstreamTables { id } upstreamDatasources { id }"
_DATABASE = "database { name connectionType ... on DatabaseServer { hostName port } ... on File { filePath } }"
SELECTIONS = {
    "workbooks": _OWNED,
    "publishedDatasources": f"{_OWNED} {_SOURCE}",
    "embeddedDatasources": f"id name workbook {{ id }} {_SOURCE}",
    "sheets": "id name path workbook { id } sheetFieldInstances { id }",
    "dashboards": "id name path workbook { id } sheets { id }",
    "fields": """id name description __typename datasource { id }
        ... on DataField { dataType }
        ... on FieldReferencingField { fields { id } }
        ... on CalculatedField { formula }
        ... on ColumnField { columns { name table { id } } }
        ... on DatasourceField { remoteField { id } }""",
    "databaseTables": f"id name schema fullName connectionType {_DATABASE}",
    "customSQLTables": f"id name query connectionType tables {{ id }} {_DATABASE}",
}


def query_for(kind: str) -> str:
    page = f"nodes {{ {SELECTIONS[kind]} }} pageInfo {{ hasNextPage endCursor }}"
    return (
        f"query ($first: Int, $after: String) {{ page: {kind}Connection(first: $first, after: $after) {{ {page} }} }}"
    )


class Node(Struct, frozen=True, rename="camel"):
    """What the user may not see has an id, and no name."""

    id: str = ""
    name: str = ""


class Owner(Struct, frozen=True):
    username: str = ""
    email: str = ""


class Content(Node, frozen=True):
    """A workbook or a data source."""

    luid: str = ""
    description: str = ""
    project_name: str = ""
    vizportal_url_id: str = ""
    owner: Owner = Owner()
    tags: tuple[Node, ...] = ()
    workbook: Node = Node()
    upstream_tables: tuple[Node, ...] = ()
    upstream_datasources: tuple[Node, ...] = ()


class View(Node, frozen=True):
    path: str = ""  # empty for a hidden sheet
    workbook: Node = Node()
    sheet_field_instances: tuple[Node, ...] = ()
    sheets: tuple[Node, ...] = ()


class Column(Node, frozen=True):
    table: Node = Node()


class TableauField(Node, frozen=True):
    kind: str = field(default="", name="__typename")
    description: str = ""
    datasource: Node = Node()
    data_type: str = ""
    formula: str = ""
    fields: tuple[Node, ...] = ()
    columns: tuple[Column, ...] = ()
    remote_field: Node = Node()


class Database(Node, frozen=True):
    connection_type: str = ""
    host_name: str = ""
    port: int = 0
    file_path: str = ""


class Table(Node, frozen=True):
    schema: str = ""
    full_name: str = ""
    connection_type: str = ""
    database: Database = Database()
    query: str = ""
    tables: tuple[Node, ...] = ()


class Answers(Struct, frozen=True, rename="camel"):
    workbooks: tuple[Content, ...] = ()
    published_datasources: tuple[Content, ...] = ()
    embedded_datasources: tuple[Content, ...] = ()
    sheets: tuple[View, ...] = ()
    dashboards: tuple[View, ...] = ()
    fields: tuple[TableauField, ...] = ()
    database_tables: tuple[Table, ...] = ()
    custom_sql_tables: tuple[Table, ...] = field(default=(), name="customSQLTables")
