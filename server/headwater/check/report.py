"""Render a verdict as a short Markdown report."""

from collections.abc import Iterator, Sequence

from headwater.check.verdict import ACCEPT_PREFIX, Finding, TaggedValue, Verdict
from headwater.render.layouts import Arrow, Diagram, DiagramNode, NodeStyle
from headwater.render.markdown import code, fenced, table, text
from headwater.render.mermaid import render_mermaid
from headwater.render.text import format_count, format_list, shorten
from headwater_parsers.changes.comparison import DefinitionChange
from headwater_parsers.claims import Ref
from headwater_parsers.names import fold_ref

# The maximum rows in each list. The limits are tried in turn until the report fits.
_ROW_LIMITS = (40, 20, 10, 5, 2, 1)
_MAX_DIAGRAM_NODES = 20
_MAX_NAME_CHARS, _MAX_DETAIL_CHARS = 160, 400


def render_report(verdict: Verdict, max_bytes: int = 60_000, *, with_diagram: bool = True) -> str:
    """Render the report, shortening its lists until it fits in `max_bytes`."""
    for max_rows in _ROW_LIMITS:
        markdown = "\n\n".join(_sections(verdict, max_rows, with_diagram)) + "\n"
        if len(markdown.encode()) <= max_bytes:
            return markdown
    return f"### Headwater: {_headline(verdict)}\n\nThe names are too long to list. `--json` gives them all.\n"


def _headline(verdict: Verdict) -> str:
    parts: list[str] = []
    for effect, singular, plural in (
        ("breaks", "breaks", "break"),
        ("may_break", "may break", "may break"),
        ("changes", "changes", "change"),
    ):
        if number := sum(finding.effect == effect for finding in verdict.findings):
            parts.append(f"{format_count(number, 'asset')} {singular if number == 1 else plural}")
    tier_1_count = sum(finding.tier == 1 for finding in verdict.findings)
    sentence = f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
    summary = sentence + (f" ({tier_1_count:,} in tier 1)" if tier_1_count else "")
    if exposed := {value.asset for value in verdict.tagged if not value.accepted}:
        summary += f"{'; ' if summary else ''}tagged values reach {format_count(len(exposed), 'new table')}"
    if verdict.unchecked:
        return f"could not check everything; {summary}" if summary else "could not check"
    if verdict.accepted:
        accepted = f"the effect on {format_count(len(verdict.accepted), 'asset')} is accepted"
        return f"{summary}; {accepted}" if summary else accepted
    return summary or "nothing downstream is affected"


def _sections(verdict: Verdict, max_rows: int, with_diagram: bool) -> Iterator[str]:
    yield f"### Headwater: {_headline(verdict)}"
    if verdict.changes and not verdict.has_nothing_to_report:
        ordered = sorted(verdict.changes, key=lambda change: change.inherited)
        yield _list([_change(change) for change in ordered[:max_rows]], len(ordered))
    if verdict.unchecked:
        by_reason: dict[str, list[str]] = {}
        for unchecked in verdict.unchecked:
            by_reason.setdefault(unchecked.reason, []).append(unchecked.subject)
        lines = [f"{_names(names)}: {_prose(reason)}" for reason, names in list(by_reason.items())[:max_rows]]
        yield f"#### Could not check\n\n{_list(lines, len(by_reason))}"
    if breaking := [finding for finding in verdict.findings if finding.effect != "changes"]:
        yield f"#### Breaks\n\n{_table(breaking, max_rows)}"
    if verdict.tagged:
        yield f"#### Tagged values in new tables\n\n{_tagged_table(verdict.tagged, max_rows)}"
    if changing := [finding for finding in verdict.findings if finding.effect == "changes"]:
        yield f"#### Only changes\n\n{_table(changing, max_rows)}"
    if verdict.accepted:
        yield f"#### Accepted\n\n{_table(verdict.accepted, max_rows)}"
    if verdict.notes:
        yield _list([_prose(note) for note in verdict.notes[:max_rows]], len(verdict.notes))
    if with_diagram and (diagram := _diagram(verdict, min(_MAX_DIAGRAM_NODES, 2 * max_rows))).arrows:
        yield fenced(render_mermaid(diagram), "mermaid")
    if formulas := [(finding.asset, *expression) for finding in verdict.findings for expression in finding.expressions]:
        lines = [
            f"{_name(name)} in {_name(_display_name(ref))}: {_name(' '.join(formula.split()))}"
            for ref, name, formula in formulas[:max_rows]
        ]
        yield _collapsible(f"{format_count(len(formulas), 'BI calculation')} affected", _list(lines, len(formulas)))
    if verdict.stale:
        summary = f"{format_count(len(verdict.stale), 'asset')} on stale paths or no longer there, which fail no check"
        yield _collapsible(summary, _table(verdict.stale, max_rows))
    if verdict.gaps:
        lines = [
            f"{_name(gap.subject) + ': ' if gap.subject else ''}{_prose(gap.detail)}" for gap in verdict.gaps[:max_rows]
        ]
        yield _collapsible(
            f"{format_count(len(verdict.gaps), 'gap')} that might hide more", _list(lines, len(verdict.gaps))
        )
    if breaking or not all(value.accepted for value in verdict.tagged):
        subject = "a break" if breaking else "this"
        yield f"If {subject} is intended, add the line `{ACCEPT_PREFIX} NAME` to the pull request's description."
    if verdict.failed_work:
        yield (
            f"**The server could not apply {format_count(verdict.failed_work, 'piece')} of its input**, which might "
            "hide more. `headwater status` lists the failed work."
        )
    if verdict.changes and not verdict.asked_server:
        yield "No server was asked, so this covers only the project's own models and exposures."


def _change(change: DefinitionChange) -> str:
    parts = ["dropped"] if change.dropped else []
    parts += [f"renamed to {_name(change.moved_to)}"] if change.moved_to else []
    parts += [f"{_names(change.removed)} removed"] if change.removed else []
    renames = [f"{_name(old)} renamed to {_name(new)}" for old, new in change.renamed.items()]
    parts += [format_list(renames, 5)] if renames else []
    parts += [f"{_names(change.added)} added"] if change.added else []
    retyped = [f"{_name(name)} becomes {_name(new_type)}" for name, new_type in change.retyped.items()]
    parts += [format_list(retyped, 5)] if retyped else []
    parts += ["its columns are reordered"] if change.reordered else []
    parts += [f"{_names(change.changed)} changed"] if change.changed else []
    parts += ["its rows may differ"] if change.rows else []
    parts += [f"only its column names were compared, as {_prose(change.not_compared)}"] if change.not_compared else []
    cause = ", as upstream" if len(parts) == 1 and retyped else ", through `*`"
    return f"{_name(change.table.name)}: {'; '.join(parts)}{cause if change.inherited else ''}"


def _table(findings: Sequence[Finding], max_rows: int) -> str:
    cells = [
        (
            f"{_name(_display_name(finding.asset), True)} {text(shorten(finding.type.replace('_', ' '), 40))}",
            "" if finding.tier is None else "**1**" if finding.tier == 1 else str(finding.tier),
            _names(finding.owners, True, 3),
            _explanation(finding) + (f" ({text(shorten(finding.source, _MAX_NAME_CHARS))})" if finding.source else ""),
            _names(finding.fields, True, 4),
        )
        for finding in findings[:max_rows]
    ]
    return table(("Asset", "Tier", "Owners", "Why", "Its fields"), cells) + _more(len(findings) - max_rows)


def _tagged_table(values: Sequence[TaggedValue], max_rows: int) -> str:
    cells = [
        (
            _name(_display_name(value.asset), True) + (" accepted" if value.accepted else ""),
            _name(value.tag, True),
            _names(value.fields, True, 4),
            _names(value.origins, True, 3),
            _names(value.owners, True, 3),
        )
        for value in values[:max_rows]
    ]
    return table(("Asset", "Tag", "Its fields", "From", "Owners"), cells) + _more(len(values) - max_rows)


def _explanation(finding: Finding) -> str:
    via = _name(_display_name(finding.via), True)
    verb = "writes" if fold_ref(finding.via) == fold_ref(finding.asset) else "reads"
    doubt = "may break: " if finding.effect == "may_break" else ""
    if finding.detail:
        return doubt + _prose(finding.detail, in_table=True) + (f", through {via}" if _needs_via(finding) else "")
    match finding.reason:
        case "names" if finding.uses:
            return f"uses {_names(finding.uses, True, 4)} of {via}"
        case "names":
            return f"{verb} {via}, which goes away"
        case "opaque":
            return f"may break: {verb} {via}, and which columns is unknown"
        case "edited":
            return "its own definition changes"
    return f"{doubt}is fed by {via}"


def _needs_via(finding: Finding) -> bool:
    return fold_ref(finding.via) != fold_ref(finding.asset) and finding.via.name.lower() not in finding.detail.lower()


def _diagram(verdict: Verdict, max_nodes: int) -> Diagram:
    """Draw the most severe findings, each with the path that leads to it from the change."""
    findings = {fold_ref(finding.asset): finding for finding in verdict.findings}
    changed = {fold_ref(change.table) for change in verdict.changes}
    diagram = Diagram()
    for finding in verdict.findings:
        path = {fold_ref(finding.asset): finding.asset}
        step: Finding | None = finding
        while step and fold_ref(step.via) not in path:
            path[fold_ref(step.via)] = step.via
            step = findings.get(fold_ref(step.via))
        if len(diagram.nodes.keys() | set(map(repr, path))) > max_nodes:
            diagram.note = "and more"
            continue
        for key, ref in path.items():
            node_finding = findings.get(key)
            look: NodeStyle = (
                "trouble"
                if node_finding and node_finding.effect != "changes"
                else "focus"
                if key in changed
                else "plain"
            )
            diagram.nodes[repr(key)] = DiagramNode(
                _display_name(ref), "tier 1" if node_finding and node_finding.tier == 1 else "", look
            )
            if node_finding and fold_ref(node_finding.via) != key:
                is_uncertain, names = node_finding.effect == "may_break", format_list(node_finding.uses, 2)
                diagram.arrows.append(
                    Arrow(
                        repr(fold_ref(node_finding.via)), repr(key), names, is_uncertain, node_finding.reason == "names"
                    )
                )
    return diagram


def _display_name(ref: Ref) -> str:
    is_file = ref.namespace.startswith(("s3:", "gs:", "abfss:", "wasbs:", "hdfs:"))
    return f"{ref.namespace}/{ref.name.lstrip('/')}" if is_file else ref.name


def _name(name: str, in_table: bool = False) -> str:
    return code(shorten(name, _MAX_NAME_CHARS), in_table=in_table)


def _names(names: Sequence[str], in_table: bool = False, max_names: int = 8) -> str:
    return format_list([_name(name, in_table) for name in names], max_names)


def _prose(detail: str, in_table: bool = False) -> str:
    """Escape a message as Markdown. Text in backticks stays code, because messages quote commands and SQL that way."""
    pieces = shorten(" ".join(detail.split()), _MAX_DETAIL_CHARS).split("`")
    if len(pieces) % 2 == 0:
        return text("`".join(pieces))
    prose = ""
    for position, piece in enumerate(pieces):
        if piece.strip():
            is_attached = not prose or prose.endswith("(") or (not position % 2 and piece[0] in ",.;:)")
            prose += ("" if is_attached else " ") + (code(piece, in_table=in_table) if position % 2 else text(piece))
    return prose


def _list(lines: Sequence[str], total: int) -> str:
    return "\n".join(f"- {line}" for line in lines) + _more(total - len(lines))


def _more(number: int) -> str:
    return f"\n\nAnd {number:,} more, which `--json` lists." if number > 0 else ""


def _collapsible(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
