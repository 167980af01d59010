"""Statements that sqlglot parses whole: queries, with their INTO, and writes."""

from sqlglot import exp

from headwater_parsers.claims import Ref
from headwater_parsers.sql.query.tables import location
from headwater_parsers.sql.session.state import Session, shape_of
from headwater_parsers.sql.statements import settings, targets, transfers, variables
from headwater_parsers.sql.statements.writes import run
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.tokens import Cursor, Statement, read
from headwater_parsers.sql.values import Relation, renamed

QUERIES = frozenset({"SELECT", "WITH", "(", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT"})
WRITES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "UPSERT"})


def is_plain_read(statement: Statement) -> bool:
    words = statement.words
    return not any(
        word == "INTO"
        or (word in WRITES and statement.word(at + 1) != "(" and statement.word(at - 1) not in ("FOR", "KEY", "."))
        for at, word in enumerate(words)
    )


def query_or_write(statement: Statement, session: Session) -> None:
    first = statement.words[0]
    if first == "INSERT" and "DIRECTORY" in statement.words[2:4] and statement.word(1) == "OVERWRITE":
        transfers.export_to_directory(statement, session)
        return
    if first == "SELECT" and "SET_CONFIG" in statement.words[:4]:
        settings.set_config(statement, session)
    if first in ("REPLACE", "UPSERT"):
        statement = statement.splice(0, 1, read("INSERT", session.grammar))
    overwrite = statement.words[:2] == ["INSERT", "OVERWRITE"] and statement.word(2) in ("ALL", "FIRST")
    if overwrite:
        statement = statement.splice(1, 2)
    into = _select_into(statement)
    if into is not None:
        _into(statement, into, session)
        return
    tree = parse(statement, session.grammar)
    if overwrite:
        tree.set("overwrite", True)
    if session.rules.batches and isinstance(tree, exp.Select) and _assigns(tree):
        _assign(tree, statement, session)
    else:
        run(tree, session)


def feed_target(statement: Statement, target: Ref, fields: tuple[str, ...], session: Session) -> None:
    """A run's whole SQL is one SELECT, which defines its output."""
    relation = run(parse(statement, session.grammar), session)
    if fields and (relation.unlisted or len(fields) == len(relation.items)):
        relation = renamed(relation, fields, exact=True)
    relation = targets.named(relation, session)
    table = session.remake(session.catalog.at(target), shape_of(relation.items), None)
    session.write(table, relation.items, relation.rows)


def _select_into(statement: Statement) -> int | None:
    """Where the INTO of a SELECT or a RETURNING is."""
    if "INTO" not in statement.words:
        return None
    verb = ""
    for at in statement.outer():
        word = statement.words[at]
        if word == "INTO" and verb in ("SELECT", "RETURNING"):
            return at
        if word in ("SELECT", "RETURNING", "OUTPUT") or (word in WRITES and statement.word(at + 1) != "("):
            verb = word
    return None


def _into(statement: Statement, at: int, session: Session) -> None:
    cursor = Cursor(statement, at + 1)
    start = at - 2 if statement.word(at - 1) == "COLLECT" else at
    if cursor.take_any(("OUTFILE", "DUMPFILE")) and (path := cursor.string()):
        end = statement.find(("FROM",), at) or len(statement)
        relation = targets.named(_without(statement, start, end, session), session)
        session.write(location(path, session), relation.items, relation.rows)
        return
    if statement.word(cursor.at + 1) in ("TEMP", "TEMPORARY"):
        cursor.take_any(("LOCAL", "GLOBAL"))
    temp = statement.word(cursor.at + 1) not in ("FROM", ".", ",") and cursor.take_any(("TEMP", "TEMPORARY"))
    cursor.take("UNLOGGED")
    explicit = cursor.take("TABLE") or temp or cursor.word.startswith("#")
    to_variables = cursor.word in (":", "@") or (session.in_block and not session.rules.batches and not explicit)
    if not to_variables:
        name = session.name_at(cursor)
        relation = _without(statement, start, cursor.at, session)
        targets.create_as(name, relation, session, temp=bool(temp))
        return
    cursor.take("STRICT")
    first = cursor.at
    while True:
        cursor.take_any((":", "@"))
        cursor.at += 1
        while cursor.take("."):
            cursor.at += 1
        if not cursor.take(","):
            break
    names = variables.names_in(statement.part(first, cursor.at))
    variables.store(names, _without(statement, start, cursor.at, session), session)


def _without(statement: Statement, start: int, end: int, session: Session) -> Relation:
    return run(parse(statement.splice(start, end), session.grammar), session)


def _assigns(select: exp.Expr) -> bool:
    return all(isinstance(item, exp.EQ) and isinstance(item.this, exp.Parameter) for item in select.expressions)


def _assign(select: exp.Expr, statement: Statement, session: Session) -> None:
    """T-SQL's SELECT @a = x, @b = y."""
    if not select.args.get("from_"):
        for part in statement.part(1).split(","):
            variables.set_(part.splice(0, 0, read("SET", session.grammar)), session)
        return
    names = [item.this.name for item in select.expressions]
    select.set("expressions", [item.expression for item in select.expressions])
    variables.store(names, run(select, session), session)
