"""The analyser's entry point, which turns a script into its lineage and the gaps in that lineage."""

import gc

from msgspec.structs import replace

from headwater_parsers.claims import Gap, Ref
from headwater_parsers.names import fold_ref
from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.gaps import REMEDIES
from headwater_parsers.sql.replay import ScriptReplay
from headwater_parsers.sql.script import VERSION, Analysis, Script
from headwater_parsers.sql.session.analysis import build_analysis
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.text.grammar import Grammar, silence_sqlglot

__all__ = ["VERSION", "analyse"]

_MAX_UNCOLLECTED_CHARS = 20_000


def analyse(script: Script) -> Analysis:
    """Return the lineage of a script. The same script always gives the same result, and no script raises an exception.

    For example:

        CREATE TEMP TABLE t AS SELECT amount FROM orders; CREATE TABLE r AS SELECT sum(amount) AS total FROM t
        -> one flow, from orders to r, in which `total` is an AGGREGATION of `amount`
    """
    # Nearly all that an analysis allocates is in use until it ends, so collecting garbage meanwhile only wastes time.
    pauses_collector = gc.isenabled() and sum(len(step.sql) for step in script.steps) < _MAX_UNCOLLECTED_CHARS
    try:
        if pauses_collector:
            gc.disable()
        with silence_sqlglot():
            return _analyse(script)
    except Exception as error:
        # Each statement catches its own errors, so only a fault in building the final result gets here.
        detail = f"the script could not be analysed ({type(error).__name__})"
        return Analysis(gaps=(Gap("unsupported_sql", detail, REMEDIES["unsupported_sql"], script.target),))
    finally:
        if pauses_collector:
            gc.enable()


def _analyse(script: Script) -> Analysis:
    grammar = Grammar.for_analysis(script.dialect if script.dialect in DIALECTS else None)
    session = SqlSession(script, grammar)
    replay = ScriptReplay(script, session)
    undone = replay.run()
    if late := replay.routines.registry.late_definitions():
        script = replace(script, routines=(*late, *script.routines))
        session = SqlSession(script, grammar)
        undone = ScriptReplay(script, session).run()
    attempted = build_analysis(session)
    if not undone:
        return attempted
    session = SqlSession(script, grammar)
    ScriptReplay(script, session, skipped=undone).run()
    return _with_undone_tables(build_analysis(session), attempted)


def _with_undone_tables(done: Analysis, attempted: Analysis) -> Analysis:
    """Name the tables of the work that was rolled back, because a producer may still report them."""
    changed = (*done.written, *done.dropped)
    tried = (*attempted.written, *attempted.dropped)
    unused = _without((*tried, *attempted.read, *attempted.scratch), (*changed, *done.read, *done.scratch))
    return replace(done, undone=_without(tried, changed), scratch=(*done.scratch, *unused))


def _without(refs: tuple[Ref, ...], others: tuple[Ref, ...]) -> tuple[Ref, ...]:
    excluded = set(map(fold_ref, others))
    return tuple(ref for ref in dict.fromkeys(refs) if fold_ref(ref) not in excluded)
