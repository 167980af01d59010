"""Analyse the SQL of a run and of its child runs, in the namespace of the run's datasets."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from headwater_parsers.claims import Gap, Ref
from headwater_parsers.lineage import defaults_of_table
from headwater_parsers.names import is_table_name, normalise, normalise_namespace
from headwater_parsers.openlineage.child_sql import shares_session
from headwater_parsers.openlineage.merged_content import MergedContent
from headwater_parsers.openlineage.producers import dbt, spark
from headwater_parsers.parse_context import ParseContext, call_together
from headwater_parsers.platforms import platform_of, platform_of_dialect
from headwater_parsers.sql.lexical import summarise
from headwater_parsers.sql.script import Analysis, Defaults, Script, ScriptStep

_NO_NAMESPACE_GAP = Gap(
    "no_namespace",
    "The job ran SQL that writes, but named no table from which to tell the database system.",
    "Have the producer send the run's inputs and outputs, or send that system's query history.",
)


def analyse_run(merged: MergedContent, children: Sequence[MergedContent], context: ParseContext) -> list[Analysis]:
    """Return one analysis of the run's own SQL, and one for each session in which its children's SQL ran."""
    analyses = []
    if merged.job.sql and merged.job.sql.query.strip():
        target = merged.outputs[0].ref if len(merged.outputs) == 1 else None
        analyses.append(partial(_analyse, merged, [merged], target, context))
    has_work = bool(merged.inputs or merged.outputs or merged.job.sql)
    sessions: dict[str | int, list[MergedContent]] = {}
    for index, child in enumerate(children):
        if child.job.sql:
            is_shared = shares_session(merged.job_type, child.job_type, parent_has_work=has_work)
            sessions.setdefault(_external_query_namespace(child) if is_shared else index, []).append(child)
    analyses += [partial(_analyse, merged, session, None, context) for session in sessions.values()]
    return call_together(analyses)


def _analyse(
    merged: MergedContent, session: Sequence[MergedContent], target: Ref | None, context: ParseContext
) -> Analysis:
    sql_facets = [content.job.sql for content in session if content.job.sql]
    stated_dialect = platform_of_dialect(sql_facets[0].dialect).dialect
    listed = [dataset.names for dataset in (*merged.outputs, *merged.inputs)]
    mapped = {ref: other for names in listed for ref in names if (other := context.mapped(normalise(ref)))}
    # A tool's own key says nothing of the system in which the SQL ran, but the name that it is mapped to does.
    tables = [table for names in listed for ref in names if _is_sql_table(table := mapped.get(ref, ref))]
    main_table = next(
        (ref for ref in tables if stated_dialect and platform_of(ref.namespace).dialect == stated_dialect), None
    )
    main_table = main_table or next(iter(tables), None)
    namespace = main_table.namespace if main_table else _external_query_namespace(session[0])
    dialect = stated_dialect or spark.default_dialect(merged) or platform_of(namespace).dialect
    if not namespace:
        return Analysis(
            gaps=(_NO_NAMESPACE_GAP,) if any(summarise(sql.query, dialect).writes for sql in sql_facets) else ()
        )
    defaults = Defaults(defaults_of_table(main_table).database) if main_table else Defaults()
    datasets = _distinct_datasets([(*names, *filter(None, map(mapped.get, names))) for names in listed], context)
    steps = tuple(ScriptStep(sql.query, defaults) for sql in sql_facets)
    analysis = context.analyse(Script(steps, dialect, namespace, datasets, target, steps_are_consecutive=True))
    if target and not summarise(sql_facets[0].query, dialect).writes:
        # A SELECT shows what feeds the output, but not whether it replaced or appended. Only a model's SELECT is known
        # to list all of the output's columns.
        fields = analysis.created
        if not dbt.is_model(merged):
            fields = tuple(replace(listed, origin="schema", complete=False) for listed in fields)
        return replace(analysis, replaced=(), created=fields, types=())
    return analysis


def _distinct_datasets(datasets: Sequence[tuple[Ref, ...]], context: ParseContext) -> tuple[tuple[Ref, ...], ...]:
    """Merge datasets that are one asset, so that a table listed under two namespaces does not make a name ambiguous."""
    spellings: dict[str, set[Ref]] = {}
    for first, *_ in datasets:
        spellings.setdefault((context.mapped(name := normalise(first)) or name).name.lower(), set()).add(first)
    facts = context.facts_about(ref for refs in spellings.values() if len(refs) > 1 for ref in refs)
    names_by_asset: dict[object, dict[Ref, None]] = {}
    for names in datasets:
        key = facts[names[0]].asset if names[0] in facts else names[0]
        names_by_asset.setdefault(key, {}).update(dict.fromkeys(names))
    return tuple(map(tuple, names_by_asset.values()))


def _is_sql_table(ref: Ref) -> bool:
    return is_table_name(ref) and platform_of(ref.namespace).style != "topic"


def _external_query_namespace(merged: MergedContent) -> str:
    """The `source` of the externalQuery facet if it is a namespace, and otherwise an empty string."""
    source = merged.run.external_query.source if merged.run.external_query else ""
    is_namespace = platform_of(source).dialect and ("://" in source or source == "bigquery")
    return normalise_namespace(source) if is_namespace else ""
