"""A semantic model, in the shape of model.bim. TMDL and scan results are brought to the same."""

from typing import Any

from msgspec import Struct

Text = str | list[str]  # whole, or line by line


def text(lines: Text) -> str:
    return lines if isinstance(lines, str) else "\n".join(lines)


class _Record(Struct, frozen=True, rename="camel"):
    pass


class Column(_Record, frozen=True):
    name: str
    data_type: str | None = None
    type: str = ""  # calculated, calculatedTableColumn or rowNumber
    source_column: str | None = None
    expression: Text = ""
    description: Text = ""


class Named(_Record, frozen=True):
    """A measure, a shared query, a calculation item or a function."""

    name: str
    expression: Text = ""
    description: Text = ""


class PartitionSource(_Record, frozen=True):
    type: str = ""
    expression: Text = ""
    query: Text = ""
    data_source: str = ""
    entity_name: str = ""
    schema_name: str = ""
    expression_source: str = ""


class Partition(_Record, frozen=True):
    source: PartitionSource = PartitionSource()


class RefreshPolicy(_Record, frozen=True):
    source_expression: Text = ""


class CalculationGroup(_Record, frozen=True):
    calculation_items: tuple[Named, ...] = ()


class Level(_Record, frozen=True):
    name: str
    column: str = ""


class Hierarchy(_Record, frozen=True):
    name: str
    levels: tuple[Level, ...] = ()


class ModelTable(_Record, frozen=True):
    name: str
    description: Text = ""
    columns: tuple[Column, ...] = ()
    measures: tuple[Named, ...] = ()
    hierarchies: tuple[Hierarchy, ...] = ()
    partitions: tuple[Partition, ...] = ()
    refresh_policy: RefreshPolicy = RefreshPolicy()
    calculation_group: CalculationGroup | None = None

    @property
    def is_automatic(self) -> bool:
        """Power BI hides one of these behind each date column."""
        return self.name.startswith(("LocalDateTable_", "DateTableTemplate_"))


class Relationship(_Record, frozen=True):
    from_table: str = ""
    from_column: str = ""
    to_table: str = ""
    to_column: str = ""
    is_active: bool = True


class DataSource(_Record, frozen=True):
    """Only models from Analysis Services keep connections apart from their queries."""

    name: str
    connection_string: str = ""
    provider: str = ""
    connection_details: dict[str, Any] = {}


class Model(_Record, frozen=True):
    description: Text = ""
    tables: tuple[ModelTable, ...] = ()
    expressions: tuple[Named, ...] = ()
    relationships: tuple[Relationship, ...] = ()
    data_sources: tuple[DataSource, ...] = ()
    functions: tuple[Named, ...] = ()


class Database(_Record, frozen=True):
    model: Model
    name: str = ""
