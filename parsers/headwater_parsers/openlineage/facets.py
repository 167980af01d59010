"""The facets that Headwater reads, as types. Whatever else a facet holds is ignored."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct


class Named(Struct, frozen=True):
    namespace: str
    name: str
    type: str | None = None


class Transformation(Struct, frozen=True):
    type: str | None = None
    subtype: str | None = None
    description: str | None = None


class Source(Struct, frozen=True):
    """A dataset, one of its fields, or a job."""

    namespace: str | None = None
    name: str | None = None
    type: str | None = None
    field: str | None = None
    transformations: tuple[Transformation, ...] | None = None


class ColumnSources(Struct, frozen=True, rename="camel"):
    input_fields: tuple[Source, ...] | None = None
    transformation_description: str | None = None


class ColumnLineage(Struct, frozen=True):
    fields: dict[str, ColumnSources] | None = None
    dataset: tuple[Source, ...] | None = None


class FieldSources(Struct, frozen=True):
    inputs: tuple[Source, ...] | None = None


class LineageEntry(Struct, frozen=True):
    """A target and what feeds it. A dataset's own `lineage` facet is one without a name."""

    namespace: str | None = None
    name: str | None = None
    type: str | None = None
    inputs: tuple[Source, ...] | None = None
    fields: dict[str, FieldSources] | None = None


class JobLineage(Struct, frozen=True):
    entries: tuple[LineageEntry, ...]


class SchemaField(Struct, frozen=True):
    name: str
    type: str | None = None
    description: str | None = None
    ordinal_position: int | None = None
    fields: "tuple[SchemaField, ...] | None" = None


class Schema(Struct, frozen=True):
    fields: tuple[SchemaField, ...] | None = None


class Symlinks(Struct, frozen=True):
    identifiers: tuple[Named, ...] | None = None


class Lifecycle(Struct, frozen=True, rename="camel"):
    lifecycle_state_change: str
    previous_identifier: Named | None = None


class Level(Struct, frozen=True):
    type: str
    name: str


class Hierarchy(Struct, frozen=True):
    hierarchy: tuple[Level, ...]


class Owner(Struct, frozen=True):
    name: str


class Ownership(Struct, frozen=True):
    owners: tuple[Owner, ...] | None = None


class Tag(Struct, frozen=True):
    key: str
    value: str | int | float | bool | None = None
    source: str | None = None
    field: str | None = None

    @property
    def label(self) -> str:
        value = "" if self.value is None else str(self.value)
        return self.key if value.lower() in ("", "true", self.key.lower()) else f"{self.key}={value}"


class Tags(Struct, frozen=True):
    tags: tuple[Tag, ...] | None = None


class Documentation(Struct, frozen=True):
    description: str | None = None


class DatasetType(Struct, frozen=True, rename="camel"):
    dataset_type: str | None = None


class Assertion(Struct, frozen=True):
    assertion: str
    success: bool
    name: str | None = None
    column: str | None = None


class Assertions(Struct, frozen=True):
    assertions: tuple[Assertion, ...]


class Sql(Struct, frozen=True):
    query: str
    dialect: str | None = None


class JobType(Struct, frozen=True, rename="camel"):
    processing_type: str | None = None
    integration: str | None = None
    job_type: str | None = None


class TaskError(Struct, frozen=True, rename="camel"):
    error_message: str | None = None


class ExtractionError(Struct, frozen=True):
    errors: tuple[TaskError, ...] | None = None


class ExternalQuery(Struct, frozen=True):
    source: str


class DbtConfig(Struct, frozen=True):
    materialized: str | None = None


class DbtModel(Struct, frozen=True):
    config: DbtConfig | None = None


class DbtNode(Struct, frozen=True):
    unique_id: str | None = None


class DatasetFacets(Struct, frozen=True, rename="camel", omit_defaults=True):
    lineage: LineageEntry | None = None
    column_lineage: ColumnLineage | None = None
    schema: Schema | None = None
    symlinks: Symlinks | None = None
    lifecycle_state_change: Lifecycle | None = None
    hierarchy: Hierarchy | None = None
    ownership: Ownership | None = None
    tags: Tags | None = None
    documentation: Documentation | None = None
    dataset_type: DatasetType | None = None
    data_quality_assertions: Assertions | None = None
    dbt_model: DbtModel | None = msgspec.field(default=None, name="dbt_model")


class JobFacets(Struct, frozen=True, rename="camel", omit_defaults=True):
    lineage: JobLineage | None = None
    sql: Sql | None = None
    job_type: JobType | None = None
    ownership: Ownership | None = None
    tags: Tags | None = None
    documentation: Documentation | None = None
    dbt_node: DbtNode | None = msgspec.field(default=None, name="dbt_node")


class RunFacets(Struct, frozen=True, rename="camel", omit_defaults=True):
    tags: Tags | None = None
    extraction_error: ExtractionError | None = None
    external_query: ExternalQuery | None = None


F = TypeVar("F", DatasetFacets, JobFacets, RunFacets)


def read_facets(raw: dict[str, Any], kind: type[F]) -> tuple[F, list[str]]:
    """The facets that are well formed, and what is wrong with each of the others."""
    try:
        return msgspec.convert(raw, kind, strict=False), []
    except msgspec.ValidationError:
        good, faults = {}, []
        for name, facet in sorted(raw.items()):
            try:
                msgspec.convert({name: facet}, kind, strict=False)
                good[name] = facet
            except msgspec.ValidationError as error:
                faults.append(f"The {name} facet is malformed: {error}.")
        return msgspec.convert(good, kind, strict=False), faults
