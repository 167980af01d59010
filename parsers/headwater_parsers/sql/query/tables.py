"""Resolve a table node of the syntax tree, which may be a name, an IDENTIFIER() call, a stage or a file."""

import re

from sqlglot import exp

from headwater_parsers.sql.query.expressions import constant_text, identifier_name
from headwater_parsers.sql.query.scopes import QueryScope
from headwater_parsers.sql.relations import SessionTable
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession

_FILE = re.compile(r"\w+://.*|.*\.(?:parquet|csv|tsv|json|jsonl|ndjson)(?:\.gz|\.zst)?", re.IGNORECASE | re.DOTALL)


def table_name(node: exp.Expr, scope: QueryScope) -> QualifiedName | None:
    """Return the parts of a table node's name, or None if any part is only known at run time."""
    args, session = node.args, scope.session
    this = node.this
    if type(this) is exp.Identifier and len(this.args) <= 2 and not (args.get("db") or args.get("catalog")):
        text = this.args["this"]
        if text.isidentifier() and "quoted" in this.args:  # the usual case, a single plain word
            return (session.resolver.normalise(text, this.args["quoted"]),)
    if isinstance(this, exp.Anonymous) and this.name.upper() == "IDENTIFIER" and this.expressions:
        return scope.session.parse_name(constant_text(this.expressions[0], scope) or "")
    if isinstance(this, exp.DynamicIdentifier):
        return scope.session.parse_name(constant_text(this.this, scope) or "")
    if isinstance(this, exp.Parameter) and scope.session.rules.tsql_batches:
        return ("@" + this.name,)
    parts = [part for key in ("catalog", "db") if (part := node.args.get(key)) is not None]
    parts += this.flatten() if isinstance(this, exp.Dot) else [this]
    name: list[str] = []
    for part in parts:
        if type(part) not in (exp.Identifier, str):
            return None
        name.append(text := part if type(part) is str else identifier_name(part, scope))
        if "${" in text or "{{" in text:
            return None
    if scope.session.rules.dashed_names:
        return tuple(piece for part in name for piece in part.split("."))
    hashes = "##" if this.args.get("global_") else "#" if this.args.get("temporary") else ""
    return (*name[:-1], hashes + name[-1].lstrip("#") if hashes else name[-1])


def resolve_table(node: exp.Expr, scope: QueryScope, name: QualifiedName | None = None) -> SessionTable:
    """Return the table, stage or file that a node refers to. Pass its `table_name`, if that is at hand."""
    session, this = scope.session, node.this
    if type(this) in (exp.Var, exp.Literal) and (this.name.startswith("@") or "://" in this.name):
        return file_or_stage(this.name, session)
    may_be_file = session.rules.files_as_tables and isinstance(this, exp.Identifier) and not node.args.get("db")
    if may_be_file and _FILE.fullmatch(this.name):
        return session.catalog.file(this.name)
    return session.table(name or table_name(node, scope))


def file_or_stage(text: str, session: SqlSession) -> SessionTable:
    """Return the table for a file's URL or path, or for a Snowflake stage.

    All folders of a stage count as the stage.
    """
    if not text.startswith("@"):
        return session.catalog.file(text)
    name = text[1:].partition("/")[0]
    if name == "~" or "%" in name:
        return SessionTable("a private stage", type="stage", system=True)
    table = session.table(session.parse_name(name))
    table.type = "stage"
    return table
