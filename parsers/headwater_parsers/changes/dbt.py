"""Build two revisions from two publications of a dbt project, pairing their models under production's table names."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from headwater_parsers.changes.comparison import is_same_text
from headwater_parsers.changes.incremental import as_first_run, names_in_later_runs
from headwater_parsers.changes.query_digest import digest
from headwater_parsers.changes.revision import Revision, TableDefinition
from headwater_parsers.changes.revision_analyser import RevisionAnalyser
from headwater_parsers.changes.semantic_queries import names_in_unread_formulas, semantic_query
from headwater_parsers.changes.sql_text import dotted_names, normalised_tokens, with_production_names
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import scrub_sql_credentials
from headwater_parsers.inputs import DbtBuild, PublishedAsset
from headwater_parsers.names import fold_ref, is_table_name, split_name, suffix_key


class _BuiltNode(NamedTuple):
    """A published asset that came from a dbt node, with that node's build details."""

    asset: PublishedAsset
    build: DbtBuild


_NodesById = dict[str, _BuiltNode]  # Keyed by dbt's unique_id.
_COMPILE_HINT = "compile the whole project with `dbt compile`"
_VARIABLES_HINT = (
    "check the manifest in its project's target folder, and give a checkout of the base branch with --base-project, "
    "so that variables are compared"
)
# What a macro such as Fivetran's selects for a column that it does not find, up to the column's name.
_NULL_AS = re.compile(r"(?i)(?:\bcast\s*\(\s*null\s+as\s+[\w\s]+(?:\([\d,\s]*\)\s*)?\)|\bnull)\s*as\s")
_EMPTY_STAR = "/* No columns were returned."  # what `dbt_utils.star` compiles to if it finds no table
_COMMENT = re.compile(r"""('(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`)|--[^\n]*|/\*.*?\*/""", re.DOTALL)


def dbt_revisions(
    base: Sequence[PublishedAsset],
    head: Sequence[PublishedAsset],
    dialect: str | None,
    *,
    deployed: Sequence[PublishedAsset] = (),
    trust_unmodified: bool = False,
    knows_macros: bool = False,
) -> tuple[Revision, Revision]:
    """Return the base and head revisions. `head` must be in dependency order.

    Production's table names come from `deployed`, or else from `base`. A model that only one side compiled is taken to
    be unchanged if all of its code is known to be, which needs `knows_macros`. With `trust_unmodified`, it is enough
    that its own file is.
    """
    old, new, deployed_nodes = _nodes(base), _nodes(head), _nodes(deployed)
    names = {key: _ref(deployed_nodes.get(key, node)) for key, node in old.items()}
    base_revision = _revision(old, names, dialect)
    predecessors = _predecessors(old, new, base_revision, names)
    head_names = {key: names[predecessors[key]] if key in predecessors else _ref(node) for key, node in new.items()}
    # A source may name the production table of a seed or a model, which CI builds elsewhere.
    built = {fold_ref(ref) for key, ref in head_names.items() if not key.startswith("source.")}
    new = {
        key: node for key, node in new.items() if not (key.startswith("source.") and fold_ref(head_names[key]) in built)
    }
    # With dbt's --defer, the SQL uses production's names for the models that CI did not build.
    head_revision = _revision(new, head_names, dialect, base_revision.spellings)
    compilations = _Compilations(base_revision, head_revision, knows_macros, trust_unmodified)
    for key, node in new.items():
        compilations.reconcile(fold_ref(head_names[key]), old[predecessors[key]] if key in predecessors else None, node)
    return compilations.base, compilations.head


class _Compilations:
    """Removes from two revisions the differences that come from how they were compiled, and not from their code."""

    def __init__(self, base: Revision, head: Revision, knows_macros: bool, trust_unmodified: bool) -> None:
        self._before, self._after = dict(base.definitions), dict(head.definitions)
        # SQL that is copied from one revision to the other keeps its names for tables.
        self.base = replace(base, definitions=self._before, spellings={**head.spellings, **base.spellings})
        self.head = replace(head, definitions=self._after)
        self._knows_macros, self._trust_unmodified = knows_macros, trust_unmodified
        self._analysers = [RevisionAnalyser(revision, lambda _: None) for revision in (self.base, self.head)]
        self._reached: set[Ref] = set()  # the nodes whose code changed, and everything downstream of them

    def reconcile(self, key: Ref, earlier: _BuiltNode | None, node: _BuiltNode) -> None:
        """Settle both definitions of one table. Its inputs must have been settled first."""
        after = self._after[key]
        inputs = set(map(self.head.key_of, node.asset.inputs))
        is_same_code = (
            earlier is not None
            and node.build.has_same_code(earlier.build)
            and inputs == set(map(self.base.key_of, earlier.asset.inputs))
        )
        if not (is_same_code and self._reached.isdisjoint((*inputs, *after.inputs))):
            self._reached.add(key)
        if earlier is None:
            if _is_uncompiled(node):
                self._leave_unchecked(key, f"the manifest has no compiled SQL for it; {_COMPILE_HINT}")
            return
        if _has_moved(earlier, node) and not (after.is_source or after.is_exposure):
            after = self._after[key] = replace(after, moved_to=_new_name(earlier.build, node.build))
        before = self._before[key]
        knows_variables = None not in (node.build.variables, earlier.build.variables)
        is_unchanged = (is_same_code and self._knows_macros and knows_variables) or (
            self._trust_unmodified and earlier.build.checksum == node.build.checksum
        )
        hint = f"{_COMPILE_HINT}, or {_VARIABLES_HINT}" if is_same_code and not knows_variables else _COMPILE_HINT
        # A macro that inspects its inputs may have found none in CI's schema. In production it will find what it found
        # before, unless the pull request changes their columns.
        finds_the_same = not node.build.reads_environment or all(map(self._keeps_columns, inputs & self._reached))
        if _is_uncompiled(node) and is_unchanged:
            self._after[key] = _with_sql_of(after, before)
        elif _is_uncompiled(node):
            self._leave_unchecked(key, f"the manifest has no compiled SQL for it; {hint}")
        elif _is_uncompiled(earlier) and is_unchanged and finds_the_same:
            self._before[key] = _with_sql_of(before, after)
        elif _is_uncompiled(earlier):
            self._leave_unchecked(key, f"the base has no compiled SQL for it; {hint}")
        elif after.sql:
            may_differ = is_same_code and node.build.reads_environment and finds_the_same
            if may_differ and (knows_variables or self._only_lacks_columns(key)):
                self._after[key] = _with_sql_of(after, before)
            elif may_differ and self._may_hide_a_variable(key, node):
                reason = f"it compiles differently, because of CI's warehouse or of a variable; {_VARIABLES_HINT}"
                self._leave_unchecked(key, reason)
        elif before.checksum != after.checksum:
            if node.build.template:
                self._leave_unchecked(key, "it is a Python model that changed; only SQL is compared")
            elif not after.columns:
                self._leave_unchecked(key, "it is a seed that changed, and its file is not at hand")
        elif not (before.sql or before.columns):
            self._before[key] = replace(before, columns=after.columns)

    def _leave_unchecked(self, key: Ref, reason: str) -> None:
        self._after[key] = replace(self._after[key], unchecked_reason=reason)

    def _keeps_columns(self, key: Ref) -> bool:
        return len({analyser.analysis(key).columns for analyser in self._analysers}) == 1

    def _only_lacks_columns(self, key: Ref) -> bool:
        """Whether two compilations differ only in that one selects `NULL AS x` where the other selects `x`."""
        before, after = (
            replace(side[key], sql=_NULL_AS.sub("", side[key].sql or "")) for side in (self._before, self._after)
        )
        return is_same_text(before, after, self.base, self.head)

    def _may_hide_a_variable(self, key: Ref, node: _BuiltNode) -> bool:
        """Whether CI's SQL may be what an empty schema gives, and so need not show what a changed variable does."""
        before, after = self._before[key], self._after[key]
        if (before.inputs and not after.inputs) or _EMPTY_STAR in (after.sql or ""):
            return True
        # An incremental model reads the environment just by being one, and its branches are compared in their own way.
        return not node.build.template and before.inputs == after.inputs and self._keeps_columns(key)


def _with_sql_of(definition: TableDefinition, other: TableDefinition) -> TableDefinition:
    return replace(
        definition, sql=other.sql, checksum=other.checksum, inputs=other.inputs, literal_inputs=other.literal_inputs
    )


def _nodes(assets: Sequence[PublishedAsset]) -> _NodesById:
    return {asset.build.id: _BuiltNode(asset, asset.build) for asset in assets if asset.build}


def _ref(node: _BuiltNode) -> Ref:
    return Ref(node.asset.namespace, node.asset.name)


def _is_uncompiled(node: _BuiltNode) -> bool:
    asset, build = node
    return build.id.startswith(("model.", "snapshot.")) and not asset.definition and _normalised_python(build) is None


def _normalised_python(build: DbtBuild) -> str | None:
    """Return a Python model's code without its layout and comments, or None for any other node."""
    try:
        return ast.dump(ast.parse(build.template)) if build.template and "def model" in build.template else None
    except (SyntaxError, ValueError, RecursionError):
        return build.template


def _predecessors(
    old: _NodesById, new: _NodesById, base_revision: Revision, names: Mapping[str, Ref]
) -> dict[str, str]:
    """Map each new node's id to the id of the old node that it replaces.

    Nodes are matched by their table first, then by their id, and then by their content.
    """
    predecessors = {key: key for key in new if key in old and not _has_moved(old[key], new[key])}
    unmatched = {key: node for key, node in old.items() if key not in predecessors}
    spellings = dict(base_revision.spellings) | {fold_ref(_ref(new[key])): fold_ref(names[key]) for key in predecessors}
    matched_revision = replace(base_revision, spellings=spellings)

    def content(node: _BuiltNode) -> object:
        if sql := _normalised_sql(node, base_revision.dialect)[0]:
            return normalised_tokens(
                with_production_names(sql, node.asset.namespace, matched_revision), base_revision.dialect
            )
        return node.build.checksum or None

    def model_id(node: _BuiltNode) -> object:
        # A source that keeps its id but has moved is a different table, so sources are not matched by id.
        return None if node.build.id.startswith("source.") else node.build.id

    for match_key in (_table_identity, model_id, content):
        candidates = {
            (key.startswith("source."), value): key for key in unmatched if (value := match_key(unmatched[key]))
        }
        for key in (key for key in new if candidates and key not in predecessors):
            if earlier := candidates.pop((key.startswith("source."), match_key(new[key])), None):
                predecessors[key], spellings[fold_ref(_ref(new[key]))] = earlier, fold_ref(names[earlier])
                del unmatched[earlier]
    return predecessors


def _table_identity(node: _BuiltNode) -> object:
    return *node.build.place[:-1], split_name(fold_ref(_ref(node)).name)[-1]


def _has_moved(old: _BuiltNode, new: _BuiltNode) -> bool:
    """Whether the node now builds a different table.

    Comparing the built names is not enough, because a dbt target may change any part of them.
    """
    same_place = old.build.place == new.build.place and old.build.id == new.build.id
    return not (
        same_place or fold_ref(_ref(old)) == fold_ref(_ref(new)) or _table_identity(old) == _table_identity(new)
    )


def _new_name(old: DbtBuild, new: DbtBuild) -> str:
    database, schema, name = ("", "", "", *new.place)[-3:]  # A source's place may lack its first parts.
    if old.place[:-1] != new.place[:-1]:
        return ".".join(filter(None, (database, schema or "<default schema>", name)))
    return name if old.place != new.place else new.id


def _normalised_sql(node: _BuiltNode, dialect: str | None) -> tuple[str | None, str]:
    """Return the node's SQL as any target would compile it, and a digest of anything else that decides its rows."""
    asset, build = node
    if not asset.definition:
        return None, digest(_normalised_python(build) or build.checksum)
    sql = scrub_sql_credentials(asset.definition)  # A report may quote SQL that cannot be read.
    for literal in build.volatile:
        sql = sql.replace(literal, "")
    return as_first_run(sql, build.template, dialect) if build.template else (sql, "")


def _revision(
    nodes: _NodesById, names: Mapping[str, Ref], dialect: str | None, inherited: Mapping[Ref, Ref] | None = None
) -> Revision:
    spellings = dict(inherited or {}) | {fold_ref(_ref(node)): fold_ref(names[key]) for key, node in nodes.items()}
    by_ending: dict[tuple[str, ...], list[Ref]] = {}
    for spelling, key in spellings.items():
        by_ending.setdefault(suffix_key(split_name(spelling.name)), []).append(key)

    def key_of(ref: Ref) -> Ref:
        return spellings.get(fold_ref(ref), fold_ref(ref))

    definitions = {}
    for unique_id, node in nodes.items():
        asset, ref = node.asset, names[unique_id]
        sql, checksum = _normalised_sql(node, dialect)
        code = _COMMENT.sub(lambda match: match[1] or " ", sql or "")
        declared = {key_of(one) for one in asset.inputs if not sql or _may_read(code, one, node.build)}
        mentioned = {key for parts in dotted_names(code) for key in by_ending.get(suffix_key(parts), ())}
        if asset.readings:
            declared = {key_of(Ref(reading.namespace, reading.table or "")) for reading in asset.readings}
            sql, tables = semantic_query(asset, key_of, dialect)
            spellings |= {fold_ref(spelling): key for spelling, key in tables.items()}
        definitions[fold_ref(ref)] = TableDefinition(
            ref=ref,
            type=asset.type or "table",
            sql=sql,
            inputs=tuple(sorted((declared | mentioned) - {fold_ref(ref)})),
            literal_inputs=tuple(sorted(mentioned - declared)),
            columns=tuple(f.name for f in asset.fields if not f.nested) if asset.fields_complete else None,
            checksum=checksum,
            incremental_names=names_in_later_runs(node.build.template or "") | names_in_unread_formulas(asset),
            is_source=unique_id.startswith("source."),
            is_exposure=asset.namespace.startswith("dbt://") and not sql,
            tier=asset.tier,
            owners=asset.owners,
        )
    return Revision(definitions, dialect, spellings)


def _may_read(sql: str, table: Ref, build: DbtBuild) -> bool:
    """Whether a model may read an input. One that its SQL never names only decides the order of the run."""
    if table in build.branch_inputs or not is_table_name(table):
        return True
    return re.search(rf"(?<!\w){re.escape(split_name(table.name)[-1])}(?!\w)", sql, re.IGNORECASE) is not None
