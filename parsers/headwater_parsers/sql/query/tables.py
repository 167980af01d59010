"""Say which table a node of the syntax tree names: by name, by IDENTIFIER(), as a stage or as a file."""

import re

from sqlglot import exp

from headwater_parsers.sql.query.expressions import name_of, text_of
from headwater_parsers.sql.query.scopes import Scope
from headwater_parsers.sql.session.naming import Name
from headwater_parsers.sql.session.state import Session
from headwater_parsers.sql.session.tables import Table

_FILE_FORMATS = frozenset({"parquet", "delta", "csv", "json", "orc", "avro", "text", "binaryfile", "iceberg", "xml"})
_FILE = re.compile(r"\w+://.*|.*\.(?:parquet|csv|tsv|json|jsonl|ndjson)(?:\.gz|\.zst)?", re.IGNORECASE | re.DOTALL)


def table_name(node: exp.Expr, scope: Scope) -> Name | None:
    """None if some of the name is only known at run time."""
    this = node.this
    if isinstance(this, exp.Anonymous) and this.name.upper() == "IDENTIFIER" and this.expressions:
        return scope.session.name_in(text_of(this.expressions[0], scope) or "")
    if isinstance(this, exp.DynamicIdentifier):
        return scope.session.name_in(text_of(this.this, scope) or "")
    if isinstance(this, exp.Parameter) and scope.session.rules.batches:
        return ("@" + this.name,)
    parts = [part for key in ("catalog", "db") if (part := node.args.get(key)) is not None]
    parts += this.flatten() if isinstance(this, exp.Dot) else [this]
    if not all(isinstance(part, exp.Identifier | str) for part in parts):
        return None
    name = [part if isinstance(part, str) else name_of(part, scope) for part in parts]
    if any("${" in part or "{{" in part for part in name):
        return None
    if scope.session.rules.dashed_names:
        return tuple(piece for part in name for piece in part.split("."))
    hashes = "##" if this.args.get("global_") else "#" if this.args.get("temporary") else ""
    return (*name[:-1], hashes + name[-1].lstrip("#") if hashes else name[-1])


def table_of(node: exp.Expr, scope: Scope) -> Table:
    session, this = scope.session, node.this
    if isinstance(this, exp.Var | exp.Literal) and (this.name.startswith("@") or "://" in this.name):
        return location(this.name, session)
    if isinstance(this, exp.Identifier):
        if node.text("db").lower() in _FILE_FORMATS and "/" in this.name:
            return session.catalog.file(this.name)
        if session.rules.files_as_tables and not node.args.get("db") and _FILE.fullmatch(this.name):
            return session.catalog.file(this.name)
    return session.table(table_name(node, scope))


def location(text: str, session: Session) -> Table:
    """A file's URL or path, or a Snowflake stage, whose folders are not told apart."""
    if not text.startswith("@"):
        return session.catalog.file(text)
    name = text[1:].partition("/")[0]
    if name == "~" or "%" in name:
        return Table("a private stage", type="stage", system=True)
    table = session.table(session.name_in(name))
    table.type = "stage"
    return table
