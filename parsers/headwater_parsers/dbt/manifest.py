"""Read a manifest.json of schema v9 (dbt 1.5) or later.

The parts that decide lineage must be well formed, or the manifest is refused. The parts that people write freely, such
as `meta`, may have any type.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from headwater_parsers.claims import Field, tag_label
from headwater_parsers.dbt.artifacts import Artifact, BadArtifact, open_artifact
from headwater_parsers.dbt.macros import Macro, Macros
from headwater_parsers.dbt.semantic_nodes import Metric, SavedQuery, SemanticModel, SemanticNode
from headwater_parsers.names import split_name

_MIN_SCHEMA_VERSION = 9
BUILT_RESOURCE_TYPES = ("model", "seed", "snapshot")
# The section that lists each resource type of the semantic layer.
SEMANTIC_SECTIONS = {"semantic_model": "semantic_models", "metric": "metrics", "saved_query": "saved_queries"}
_IDENTIFIER = r'(?:"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[\w$#@*-]+)'
_RELATION = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*")
_SOURCE_CALL = re.compile(r"""source\(\s*['"]([^'"]+)['"]\s*,\s*['"]([^'"]+)['"]""")
_TIER = re.compile(r"(?:tier|t)?[\s_-]*([1-9])(?:\.0)?", re.IGNORECASE)


class DataTest(Struct, frozen=True):
    """What a test node checks."""

    assertion: str  # `not_null`, or a singular test's own name
    column: str | None
    subjects: tuple[str, ...]  # the unique_ids of the nodes that it tests


class DbtNode(Struct, frozen=True, kw_only=True):
    """A model, seed, snapshot, source, exposure, test or metric, or any other node that they depend on."""

    unique_id: str
    resource_type: str
    name: str
    package: str = ""
    path: str = ""
    relation: tuple[str, ...] = ()  # the unquoted parts of its table's name; empty for an ephemeral model
    relation_name: str | None = None  # its table's name as compiled SQL spells it
    external_location: str | None = None  # the path or the call that a source compiles to, in place of a table
    event_name: tuple[str, ...] = ()  # the parts of the name that dbt's OpenLineage events use for it
    # The database, schema and table that the project configures, before a target is applied.
    place: tuple[str, ...] = ()
    checksum: str = ""
    materialized: str | None = None
    language: str = "sql"
    raw_code: str = ""
    compiled_sql: str | None = None  # None for a Python model, after `dbt parse`, and outside `--select`
    depends_on: tuple[str, ...] = ()
    is_from_other_project: bool = False  # a public model of another project; only its name is known
    columns: tuple[Field, ...] = ()  # only the documented columns
    has_enforced_contract: bool = False  # dbt enforces that `columns` lists every column
    description: str | None = None
    owners: tuple[str, ...] = ()
    tier: int | None = None
    tags: tuple[str, ...] = ()
    domain: str | None = None
    url: str | None = None
    exposure_type: str | None = None
    config: Mapping[str, Any] = {}
    test: DataTest | None = None
    semantics: SemanticNode | None = None

    @property
    def is_ephemeral(self) -> bool:
        return self.resource_type == "model" and self.materialized == "ephemeral"

    @property
    def is_asset(self) -> bool:
        """Whether the node is an asset when others depend on it. Otherwise its own inputs take its place."""
        return bool(self.relation or self.semantics)

    @property
    def is_uncompiled(self) -> bool:
        """Whether it is a SQL model or snapshot of this project that has no compiled SQL in the manifest."""
        has_sql = self.resource_type in ("model", "snapshot") and self.language == "sql"
        return has_sql and bool(self.relation) and not self.is_from_other_project and not self.compiled_sql


class Manifest(Struct, frozen=True, kw_only=True):
    """The content of a manifest.json."""

    project: str
    adapter: str
    version: int
    generated_at: datetime | None
    invocation_id: str | None
    nodes: Mapping[str, DbtNode]  # by unique_id, from every section of the manifest, without the disabled nodes
    macros: Macros = field(default_factory=Macros)
    # The values of the project's variables, as text. A manifest lacks them, so they are None without dbt_project.yml.
    variables: Mapping[str, str] | None = None

    def of_type(self, *resource_types: str) -> list[DbtNode]:
        """The nodes that have one of these resource types."""
        return [node for node in self.nodes.values() if node.resource_type in resource_types]

    def inputs(self, node: DbtNode) -> list[DbtNode]:
        """The assets that a node depends on, directly or through ephemeral models and functions."""
        return [dependency for dependency in self._walk_dependencies(node) if dependency and dependency.is_asset]

    def inlined_models(self, node: DbtNode) -> list[DbtNode]:
        """The ephemeral models whose SQL dbt puts into a node's own."""
        return [dependency for dependency in self._walk_dependencies(node) if dependency and dependency.is_ephemeral]

    def lacks_inputs(self, node: DbtNode) -> bool:
        """Whether a node depends on a node that is not in the manifest."""
        return any(dependency is None for dependency in self._walk_dependencies(node))

    def in_dependency_order(self) -> list[DbtNode]:
        """List every node after its dependencies.

        A cycle is tolerated, because dbt itself refuses one only at run time.
        """
        ordered: list[DbtNode] = []
        seen: set[str] = set()
        path: list[tuple[DbtNode | None, Iterator[str]]] = [(None, iter(sorted(self.nodes)))]
        while path:
            node, remaining = path[-1]
            if (key := next(remaining, None)) is None:
                path.pop()
                ordered += [node] if node else []
            elif key not in seen and key in self.nodes:
                seen.add(key)
                path.append((self.nodes[key], iter(self.nodes[key].depends_on)))
        return ordered

    def _walk_dependencies(self, node: DbtNode) -> Iterator[DbtNode | None]:
        seen, pending = {node.unique_id}, list(node.depends_on)
        for key in pending:
            if key not in seen:
                seen.add(key)
                yield (dependency := self.nodes.get(key))
                pending += dependency.depends_on if dependency and not dependency.is_asset else ()


class _RawDependsOn(Struct):
    nodes: list[str] | None = None


class _RawNodeColumn(Struct):
    name: Any = None
    data_type: Any = None
    description: Any = None
    tags: Any = None
    policy_tags: Any = None
    config: Any = None


class _RawTestMetadata(Struct):
    name: str | None = None
    kwargs: Any = None


class _RawNode(Struct):
    """A node as dbt writes it."""

    name: str
    resource_type: str | None = None
    package_name: str | None = None
    original_file_path: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    source_name: str | None = None
    relation_name: str | None = None
    language: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    depends_on: _RawDependsOn | None = None
    config: dict[str, Any] | None = None
    unrendered_config: Any = None
    unrendered_database: Any = None
    unrendered_schema: Any = None
    checksum: Any = None
    columns: dict[str, _RawNodeColumn] | list[_RawNodeColumn] | None = None
    test_metadata: _RawTestMetadata | None = None
    attached_node: str | None = None
    column_name: str | None = None
    description: Any = None
    meta: Any = None
    source_meta: Any = None
    label: Any = None
    tags: Any = None
    group: Any = None
    owner: Any = None
    url: Any = None
    type: Any = None


class _RawFunction(Struct):
    name: str = ""
    depends_on: _RawDependsOn | None = None


class _RawGroup(Struct):
    name: str
    owner: Any = None


def read_manifest(content: bytes | str) -> Manifest:
    """Parse a manifest.json. Raises `BadArtifact`, naming the location, if it is truncated, too old or malformed."""
    artifact = open_artifact(content, "manifest", required_section="nodes")
    metadata = artifact.metadata
    if artifact.version < _MIN_SCHEMA_VERSION:
        raise BadArtifact(
            f"metadata.dbt_schema_version is v{artifact.version}, and the oldest that can be read is "
            f"v{_MIN_SCHEMA_VERSION}; compile the project with dbt 1.5 or later"
        )
    groups = {group.name: _owners(group.owner) for group in artifact.members("groups", _RawGroup).values()}
    nodes: dict[str, DbtNode] = {}
    for section in ("nodes", "sources", "exposures"):
        nodes |= _read_section(artifact, section, groups)
    semantics: dict[str, Mapping[str, SemanticNode]] = {
        "semantic_model": artifact.members("semantic_models", SemanticModel),
        "metric": artifact.members("metrics", Metric),
        "saved_query": artifact.members("saved_queries", SavedQuery),
    }
    for kind, section in SEMANTIC_SECTIONS.items():
        for key, node in _read_section(artifact, section, groups).items():
            nodes[key] = replace(node, resource_type=kind, semantics=semantics[kind][key])
    for key, function in artifact.members("functions", _RawFunction).items():
        depends_on = _dependency_ids(function.depends_on)
        nodes[key] = DbtNode(unique_id=key, resource_type="function", name=function.name, depends_on=depends_on)
    project, adapter = _project_name(artifact, nodes.values()), (metadata.adapter_type or "").lower()
    return Manifest(
        project=project,
        adapter=adapter,
        version=artifact.version,
        generated_at=metadata.time,
        invocation_id=metadata.invocation_id,
        nodes=nodes,
        macros=Macros(artifact.members("macros", Macro).values(), project, adapter),
    )


def _project_name(artifact: Artifact, nodes: Iterable[DbtNode]) -> str:
    if artifact.metadata.project_name:
        return artifact.metadata.project_name
    # Before v10, a manifest gives only the MD5 of the project's name.
    packages = {node.package for node in nodes if node.package}
    for package in packages:
        if hashlib.md5(package.encode(), usedforsecurity=False).hexdigest() == artifact.metadata.project_id:
            return package
    if len(packages) == 1 and not artifact.metadata.project_id:
        return packages.pop()
    raise BadArtifact("metadata.project_name is absent, and project_id is that of no package; add project_name")


def _read_section(artifact: Artifact, section: str, groups: Mapping[str, tuple[str, ...]]) -> dict[str, DbtNode]:
    """Return the nodes of a section that are not disabled."""
    return {
        key: _read_node(key, raw_node, groups, section)
        for key, raw_node in artifact.members(section, _RawNode).items()
        if (raw_node.config or {}).get("enabled") is not False
    }


def _read_node(key: str, raw_node: _RawNode, groups: Mapping[str, tuple[str, ...]], section: str) -> DbtNode:
    kind = raw_node.resource_type or key.partition(".")[0]
    config = raw_node.config or {}
    meta = {
        name.lower(): value
        for layer in (raw_node.source_meta, raw_node.meta, config.get("meta"))
        for name, value in _as_mapping(layer).items()
    }
    materialized, language = _as_text(config.get("materialized")), (raw_node.language or "sql").lower()
    has_table = kind == "source" or (kind in BUILT_RESOURCE_TYPES and materialized != "ephemeral")
    relation = _relation(raw_node) if has_table else ()
    if has_table and len(relation) < 2 and not raw_node.relation_name:
        raise BadArtifact(f'{section}["{key}"] has neither a relation_name nor a schema, so its table is unknown')
    stated_owners = _owners(meta.get("owner")) + _owners(meta.get("owners"))
    group = _as_text(raw_node.group) or _as_text(config.get("group")) or ""
    tier = _TIER.fullmatch(str(meta.get("tier")).strip())
    return DbtNode(
        unique_id=key,
        resource_type=kind,
        name=raw_node.name,
        package=raw_node.package_name or "",
        path=raw_node.original_file_path or "",
        relation=relation,
        relation_name=raw_node.relation_name if has_table else None,
        external_location=raw_node.relation_name if kind == "source" and _is_external(raw_node) else None,
        event_name=_relation_parts(raw_node, raw_node.alias or raw_node.name),
        place=_configured_location(raw_node, kind, relation) if has_table else (),
        checksum=_as_text(_as_mapping(raw_node.checksum).get("checksum")) or "",
        materialized=materialized,
        language=language,
        raw_code=raw_node.raw_code or "",
        compiled_sql=raw_node.compiled_code if language == "sql" and _as_text(raw_node.compiled_code) else None,
        depends_on=_dependency_ids(raw_node.depends_on),
        is_from_other_project=kind == "model" and raw_node.original_file_path == "" and not raw_node.raw_code,
        columns=_columns(raw_node),
        has_enforced_contract=_as_mapping(config.get("contract")).get("enforced") is True,
        description=_as_text(raw_node.description) or (_as_text(raw_node.label) if kind in SEMANTIC_SECTIONS else None),
        owners=tuple(dict.fromkeys(_owners(raw_node.owner) + stated_owners)) or groups.get(group, ()),
        tier=int(tier[1]) if tier else None,
        tags=tuple(sorted({*_as_texts(raw_node.tags), *_as_texts(config.get("tags"))})),
        domain=_as_text(meta.get("domain")),
        url=_as_text(raw_node.url),
        exposure_type=_as_text(raw_node.type) if kind == "exposure" else None,
        config=config,
        test=_read_test(raw_node) if kind == "test" else None,
    )


def _is_external(raw_node: _RawNode) -> bool:
    """Whether relation_name is a quoted path, a function call or a subquery, as dbt-duckdb allows."""
    name = (raw_node.relation_name or "").strip()
    return not _RELATION.fullmatch(name) and (name.startswith("'") or "(" in name)


def _relation(raw_node: _RawNode) -> tuple[str, ...]:
    if raw_node.relation_name and _RELATION.fullmatch(raw_node.relation_name):
        return tuple(split_name(raw_node.relation_name))
    return _relation_parts(raw_node, raw_node.identifier or raw_node.alias or raw_node.name)


def _configured_location(raw_node: _RawNode, kind: str, relation: tuple[str, ...]) -> tuple[str, ...]:
    if kind == "source":
        unrendered = _as_text(raw_node.unrendered_database) or "", _as_text(raw_node.unrendered_schema) or ""
        return (*unrendered, relation[-1]) if unrendered[1] else relation
    config = (raw_node.config or {}) | _as_mapping(raw_node.unrendered_config)
    database, schema = (
        _as_text(config.get(key)) or _as_text(config.get(f"target_{key}")) for key in ("database", "schema")
    )
    return database or "", schema or "", _as_text(config.get("alias")) or raw_node.name


def _relation_parts(raw_node: _RawNode, table: str) -> tuple[str, ...]:
    parts = (raw_node.database, raw_node.schema, table)
    return tuple(part[1:-1] if part[0] + part[-1] in ('""', "``") and part[1:-1] else part for part in parts if part)


def _dependency_ids(depends_on: _RawDependsOn | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(depends_on.nodes or ())) if depends_on else ()


def _columns(raw_node: _RawNode) -> tuple[Field, ...]:
    columns = raw_node.columns or {}
    pairs = columns.items() if isinstance(columns, dict) else (("", column) for column in columns)
    named = ((_as_text(column.name) or key, column) for key, column in pairs)
    return tuple(
        Field(name, _as_text(column.data_type), _as_text(column.description), tags=_column_tags(column))
        for name, column in named
        if name
    )


def _column_tags(column: _RawNodeColumn) -> tuple[str, ...]:
    """Since dbt 1.10 a column's tags are under `config`. BigQuery's policy tags are written as its inventory does."""
    policy_tags = (tag_label("policy_tag", name) for name in _as_texts(column.policy_tags))
    return tuple(sorted({*_as_texts(column.tags), *_as_texts(_as_mapping(column.config).get("tags")), *policy_tags}))


def _read_test(raw_node: _RawNode) -> DataTest:
    generic = raw_node.test_metadata or _RawTestMetadata()
    arguments = _as_mapping(generic.kwargs)
    subjects = (raw_node.attached_node,) if raw_node.attached_node else _dependency_ids(raw_node.depends_on)
    # A test of a source has no attached_node. It may also depend on a second table that it only refers to.
    if not raw_node.attached_node and (source := _SOURCE_CALL.search(str(arguments.get("model")))):
        subjects = tuple(key for key in subjects if key.endswith(f".{source[1]}.{source[2]}")) or subjects
    return DataTest(
        generic.name or raw_node.name, _as_text(arguments.get("column_name")) or raw_node.column_name, subjects
    )


def _owners(value: Any) -> tuple[str, ...]:
    """Read owners from a name, an object with `email` or `name`, or a list of either."""
    people = value if isinstance(value, list) else [value]
    return tuple(
        owner
        for person in people
        for owner in (
            _as_texts(person.get("email")) or _as_texts(person.get("name"))
            if isinstance(person, dict)
            else _as_texts(person)
        )
    )


def _as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_text(value: Any) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def _as_texts(value: Any) -> list[str]:
    return [text for item in (value if isinstance(value, list) else [value]) if (text := _as_text(item))]
