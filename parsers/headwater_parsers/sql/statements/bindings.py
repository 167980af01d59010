"""Pass values to dynamic SQL: the USING of EXECUTE and OPEN, and the parameters of sp_executesql."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from headwater_parsers.sql.session.calls import Argument
from headwater_parsers.sql.session.declarations import NestedScope
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements.evaluation import evaluate_argument, store, without_parentheses
from headwater_parsers.sql.text.tokens import TokenSpan, tokenise_sql

Bindings = Mapping[str, tuple[Argument, TokenSpan]]  # by the name of the placeholder, with the tokens of the value


def read_using(sql: str, using: TokenSpan | None, session: SqlSession) -> tuple[str, Bindings]:
    """Return the values of a USING clause, and the SQL with a name for each placeholder that goes by position."""
    if not using:
        return sql, {}
    bindings = {}
    for number, part in enumerate(without_parentheses(using).split(","), 1):
        while len(part) > 1 and part.words[0] in ("IN", "OUT"):
            part = part.part(1)
        name = str(number) if session.rules.execute_is_dynamic else f"_{number}"
        if len(part) > 2 and part.words[-2] == "AS":
            name, part = part.tokens[-1].text.lower(), part.part(0, len(part) - 2)
        bindings[name] = evaluate_argument(part, session), part
    return (sql if session.rules.execute_is_dynamic else _with_numbered_placeholders(sql, session)), bindings


def _with_numbered_placeholders(sql: str, session: SqlSession) -> str:
    text = tokenise_sql(sql.replace(UNKNOWN_TEXT, "_"), session.grammar)
    prefix = "@" if session.rules.dashed_names else ":"
    # Oracle binds each placeholder of a statement in turn, but each distinct name of a block.
    is_block = text.word(0) in ("BEGIN", "DECLARE")
    numbers: dict[object, int] = {}
    pieces, copied = [], 0
    for index, word in enumerate(text.words):
        after = text.word(index + 1)
        is_named = word == ":" and text.is_adjacent(index + 1) and (after.isdigit() or session.rules.plsql)
        if word == "?" or is_named:
            number = numbers.setdefault(after if is_named and is_block else index, len(numbers) + 1)
            number = int(after) if is_named and not session.rules.plsql else number
            pieces += [sql[copied : text.tokens[index].start], f"{prefix}_{number}"]
            copied = text.tokens[index + is_named].end + 1
    return "".join((*pieces, sql[copied:]))


@contextmanager
def bound(bindings: Bindings, session: SqlSession) -> Iterator[None]:
    """Run dynamic SQL with these values, and then pass back those that it assigned to."""
    passed = {
        name: SessionVariable(value.value, value.rows, UNKNOWN_TEXT if value.text is None else value.text)
        for name, (value, _) in bindings.items()
    }
    outer, inner = session.variables, dict(passed)
    # Only where variables belong to the session or the script can dynamic SQL see them.
    is_isolated = session.rules.plsql or session.rules.execute_is_dynamic or session.rules.tsql_batches
    if is_isolated or passed:
        session.variables = inner if is_isolated else NestedScope(inner, outer)
    try:
        yield
    finally:
        session.variables = outer
    for name, (_, target) in bindings.items():
        if (variable := inner.get(name)) and variable.value is not passed[name].value:
            store(target, variable.value, variable.rows, session)
