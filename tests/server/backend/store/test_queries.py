"""Every named query fits the schema, has the argument types that Postgres expects, and is used."""

import re
import subprocess
import sys
import types
import typing
from collections import abc
from datetime import date, datetime
from pathlib import Path
from uuid import UUID

import asyncpg
import pytest

import headwater
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.named_query import Keys, NamedQuery, Rows, fetch_rows

QUERIES = {
    f"{module}.{name}": query
    for module in queries.__all__
    for name, query in vars(getattr(queries, module)).items()
    if isinstance(query, NamedQuery)
}
PYTHON_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("text", "name", "jsonb"), str),
    "bytea": bytes,
    "bool": bool,
    "float8": float,
    "timestamptz": datetime,
    "date": date,
    "uuid": UUID,
}


def without_none(hint):
    is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    return next(arm for arm in typing.get_args(hint) if arm is not types.NoneType) if is_union else hint


def declared_type(query, placeholder):
    """Return the Python type of a placeholder, with `[T]` for an array."""
    name, *path = placeholder.split(".")
    if name == "as_of" and name not in query.parameters:  # The connection supplies it.
        return datetime
    hint = without_none(query.parameters[name].annotation)
    if typing.get_origin(hint) is typing.Annotated:
        hint = typing.get_args(hint)[0]
    if path and typing.get_origin(hint) is None:  # It is one named tuple.
        hint = without_none(typing.get_type_hints(hint)[path.pop()])
    if typing.get_origin(hint) not in (abc.Iterable, abc.Sequence):
        return hint
    (hint,) = typing.get_args(hint)
    for step in path:
        hint = typing.get_args(hint)[int(step)] if step.isdigit() else typing.get_type_hints(hint)[step]
    return [str if typing.get_origin(hint) is typing.Literal else without_none(hint)]


def postgres_type(parameter):
    python_type = PYTHON_TYPES[parameter.name.removesuffix("[]")]
    return [python_type] if parameter.kind == "array" else python_type


async def test_each_query_prepares_and_declares_the_types_that_postgres_infers(hw):
    connection = await asyncpg.connect(hw.database_url)
    for name, query in QUERIES.items():
        used = {placeholder.partition(".")[0] for placeholder in query.placeholders}
        assert used - {"as_of"} <= query.parameters.keys() <= used, name
        for statement in filter(str.strip, query.sql.split(";\n")):
            expected = list(map(postgres_type, (await connection.prepare(statement)).get_parameters()))
            assert [declared_type(query, placeholder) for placeholder in query.placeholders] == expected, name
    await connection.close()
    assert len(QUERIES) > 200


def test_each_query_is_used_and_documented():
    source = "".join(path.read_text() for path in Path(headwater.__file__).parent.rglob("*.py"))
    used = set(re.findall(r"\bqueries\.(\w+\.\w+)", source))
    assert [name for name, query in QUERIES.items() if name not in used or not query.__doc__] == []


async def test_arguments_are_bound_by_name_and_an_empty_list_skips_the_query(hw):
    class Pair(typing.NamedTuple):
        word: str
        number: int

    @fetch_rows
    def scaled(*, pairs: Rows[Pair], wanted: Keys[str], factor: int = 1) -> str:
        return """
            SELECT word, number * $factor FROM unnest($pairs.1::int[], $pairs.word::text[]) p (number, word)
            WHERE word = ANY ($wanted::text[]) AND $factor > 0
        """

    connection = await asyncpg.connect(hw.database_url)
    db, pairs = DbConnection(connection), [Pair("a'; --", 1), Pair("b", 2)]
    assert list(map(tuple, await scaled(db, factor=10, wanted=iter(["a'; --"]), pairs=pairs))) == [("a'; --", 10)]
    assert list(map(tuple, await scaled(db, pairs=iter(pairs), wanted={"b"}))) == [("b", 2)]
    with pytest.raises(TypeError, match="pairs, wanted, factor"):
        await scaled(db, pairs=pairs, wanted=["b"], faktor=2)
    await connection.close()
    assert await scaled(db, pairs=pairs, wanted=[]) == []  # on a closed connection, so nothing was sent


WRONG_CALLS = """
from headwater.backend.store.database import DbConnection
from headwater.backend.store.named_query import Keys, fetch_rows

@fetch_rows
def get(*, ids: Keys[int], limit: int) -> str:
    return "SELECT"

async def call(db: DbConnection) -> None:
    await get(db, ids={1}, limit=1)
    await get(db, ids=["1"], limit=1)  # wrong
    await get(db, ids=[1])  # wrong
    await get(db, [1], 1)  # wrong
    await get(db, ids=[1], limit=1, offset=1)  # wrong
"""


@pytest.mark.slow
def test_mypy_rejects_a_wrong_call(tmp_path):
    (file := tmp_path / "calls.py").write_text(WRONG_CALLS)
    command = [sys.executable, "-m", "mypy", "--cache-dir", str(tmp_path / "cache"), str(file)]
    output = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[4]).stdout
    wrong = {number for number, line in enumerate(WRONG_CALLS.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"calls\.py:(\d+): error", output))) == wrong, output
