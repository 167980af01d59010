"""Pair the models of two publications of a dbt project, and put both under the names that production uses."""

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from headwater_parsers.changes.incremental import as_first_run, names_in_later_runs
from headwater_parsers.changes.outlines import digest
from headwater_parsers.changes.revision import Definition, Revision
from headwater_parsers.changes.texts import dotted_names, with_production_names, words_of
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import scrub_sql
from headwater_parsers.inputs import Build, PublishedAsset
from headwater_parsers.names import ending, folded, split_name


class Node(NamedTuple):
    asset: PublishedAsset
    build: Build


Nodes = dict[str, Node]  # by unique_id
_COMPILE = "compile the whole project with `dbt compile`"


def revisions(
    base: Sequence[PublishedAsset],
    head: Sequence[PublishedAsset],
    dialect: str | None,
    *,
    deployed: Sequence[PublishedAsset] = (),
    trust_unmodified: bool = False,
) -> tuple[Revision, Revision]:
    """Production's names are those in `deployed`, else the base's. `head` is in dependency order.

    With `trust_unmodified`, an uncompiled model whose file is unchanged is taken to be unchanged.
    """
    old, new, live = _nodes(base), _nodes(head), _nodes(deployed)
    names = {key: _ref(live.get(key, node)) for key, node in old.items()}
    first = _revision(old, names, dialect)
    predecessors = _predecessors(old, new, first, names)
    renamed = {key: names[predecessors[key]] if key in predecessors else _ref(node) for key, node in new.items()}
    # Under --defer, the SQL names the models that CI did not build as production does.
    second = _revision(new, renamed, dialect, first.spellings)
    earlier_definitions, definitions = dict(first.definitions), dict(second.definitions)
    for key, node in new.items():
        definition = definitions[folded(renamed[key])]
        earlier = old[predecessors[key]] if key in predecessors else None
        before = first.definitions[definition.key] if earlier else None
        if earlier and _has_moved(earlier, node) and not (definition.is_source or definition.is_exposure):
            definition = replace(definition, moved_to=_new_name(earlier.build, node.build))
        unmodified = bool(earlier and earlier.build.checksum == node.build.checksum)
        if _is_uncompiled(node) and before and unmodified and trust_unmodified:
            definition = replace(definition, sql=before.sql, checksum=before.checksum, inputs=before.inputs)
        elif _is_uncompiled(node):
            definition = replace(definition, obstacle=f"the manifest has no compiled SQL for it; {_COMPILE}")
        elif earlier and _is_uncompiled(earlier):
            definition = replace(definition, obstacle=f"the base has no compiled SQL for it; {_COMPILE}")
        elif before and not definition.sql and before.checksum != definition.checksum:
            if node.build.template:
                definition = replace(definition, obstacle="it is a Python model that changed; only SQL is compared")
            elif not definition.columns:
                definition = replace(definition, obstacle="it is a seed that changed, and its file is not at hand")
        elif before and not (before.sql or before.columns):
            earlier_definitions[before.key] = replace(before, columns=definition.columns)
        definitions[definition.key] = definition
    return replace(first, definitions=earlier_definitions), replace(second, definitions=definitions)


def _nodes(assets: Sequence[PublishedAsset]) -> Nodes:
    return {asset.build.id: Node(asset, asset.build) for asset in assets if asset.build}


def _ref(node: Node) -> Ref:
    return Ref(node.asset.namespace, node.asset.name)


def _is_uncompiled(node: Node) -> bool:
    asset, build = node
    return build.id.startswith(("model.", "snapshot.")) and not asset.definition and _python(build) is None


def _python(build: Build) -> str | None:
    """A Python model's code, less its layout and comments."""
    try:
        return ast.dump(ast.parse(build.template)) if build.template and "def model" in build.template else None
    except (SyntaxError, ValueError, RecursionError):
        return build.template


def _predecessors(old: Nodes, new: Nodes, first: Revision, names: Mapping[str, Ref]) -> dict[str, str]:
    """A node continues the one that had its table, else the one that had its id, else one with the same content."""
    found = {key: key for key in new if key in old and not _has_moved(old[key], new[key])}
    gone = {key: node for key, node in old.items() if key not in found}
    spellings = dict(first.spellings) | {folded(_ref(new[key])): folded(names[key]) for key in found}
    so_far = replace(first, spellings=spellings)

    def content(node: Node) -> object:
        if sql := _sql(node, first.dialect)[0]:
            return words_of(with_production_names(sql, node.asset.namespace, so_far), first.dialect)
        return node.build.checksum or None

    def own_id(node: Node) -> object:
        return None if node.build.id.startswith("source.") else node.build.id  # a moved source is another table

    for trait in (_table, own_id, content):
        candidates = {(key.startswith("source."), value): key for key in gone if (value := trait(gone[key]))}
        for key in (key for key in new if candidates and key not in found):
            if earlier := candidates.pop((key.startswith("source."), trait(new[key])), None):
                found[key], spellings[folded(_ref(new[key]))] = earlier, folded(names[earlier])
                del gone[earlier]
    return found


def _table(node: Node) -> object:
    return *node.build.place[:-1], split_name(folded(_ref(node)).name)[-1]


def _has_moved(old: Node, new: Node) -> bool:
    """The built names alone cannot tell, since a target may change any part of them."""
    same_place = old.build.place == new.build.place and old.build.id == new.build.id
    return not (same_place or folded(_ref(old)) == folded(_ref(new)) or _table(old) == _table(new))


def _new_name(old: Build, new: Build) -> str:
    if old.place[:-1] != new.place[:-1]:
        return ".".join(filter(None, (new.place[0], new.place[1] or "<default schema>", new.place[2])))
    return new.place[-1] if old.place != new.place else new.id


def _sql(node: Node, dialect: str | None) -> tuple[str | None, str]:
    """Its SQL as any target would compile it, and a digest of whatever else decides its rows."""
    asset, build = node
    if not asset.definition:
        return None, digest(_python(build) or build.checksum)
    sql = scrub_sql(asset.definition)  # as the server's copy is
    for literal in build.volatile:
        sql = sql.replace(literal, "")
    return as_first_run(sql, build.template, dialect) if build.template else (sql, "")


def _revision(
    nodes: Nodes, names: Mapping[str, Ref], dialect: str | None, inherited: Mapping[Ref, Ref] | None = None
) -> Revision:
    spellings = dict(inherited or {}) | {folded(_ref(node)): folded(names[key]) for key, node in nodes.items()}
    by_ending: dict[tuple[str, ...], list[Ref]] = {}
    for spelling, key in spellings.items():
        by_ending.setdefault(ending(split_name(spelling.name)), []).append(key)
    definitions = {}
    for unique_id, node in nodes.items():
        asset, ref = node.asset, names[unique_id]
        sql, checksum = _sql(node, dialect)
        declared = {spellings.get(folded(one), folded(one)) for one in asset.inputs}
        named = {key for parts in dotted_names(sql or "") for key in by_ending.get(ending(parts), ())}
        definitions[folded(ref)] = Definition(
            ref=ref,
            type=asset.type or "table",
            sql=sql,
            inputs=tuple(sorted((declared | named) - {folded(ref)})),
            literal_inputs=tuple(sorted(named - declared)),
            columns=tuple(f.name for f in asset.fields if not f.nested) if asset.fields_complete else None,
            checksum=checksum,
            unseen_names=names_in_later_runs(node.build.template or ""),
            is_source=unique_id.startswith("source."),
            is_exposure=unique_id.startswith("exposure."),
            tier=asset.tier,
            owners=asset.owners,
        )
    return Revision(definitions, dialect, spellings)
