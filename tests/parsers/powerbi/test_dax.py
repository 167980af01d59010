"""DAX: which columns and measures a formula uses."""

import random

import pytest

from headwater_parsers.claims import Ref
from headwater_parsers.powerbi.dax.uses import Names, uses

TABLES = {"Sales": ["Qty", "Price", "Day", "Key"], "Bob's Shop": ["Key", "a]b", "Größe"], "Month": ["Day"]}


def read(formula, **options):
    names = Names(Ref("powerbi", "m"), ["Mine.Twice"])
    for table, columns in TABLES.items():
        names.add(table, columns, ["Total"] if table == "Sales" else [])
    return uses(formula, names, "It", "Sales", **options)


def used(value):
    return {f"{source.name[2:]}.{column}": link.subtype for (source, column), link in value.links.items() if column}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(SALES[qty])", {"Sales.Qty": "AGGREGATION"}),
        ("MAX('Bob''s Shop'[a]]b], 0)", {"Bob's Shop.a]b": "TRANSFORMATION"}),
        ("[Total]", {"Sales.Total": "IDENTITY"}),
        ("-Sales[Total]", {"Sales.Total": "TRANSFORMATION"}),
        ("SUMX('Bob''s Shop', [Key])", {"Bob's Shop.Key": "AGGREGATION"}),
        ("SUM([Key])", {"Sales.Key": "AGGREGATION"}),
        ("COUNTROWS(FILTER(Sales, [Qty] > 1))", {"Sales.Qty": "FILTER"}),
        ("CALCULATE([Total], ALL(Sales), Sales[Key] IN {1, 2})", {"Sales.Total": "IDENTITY", "Sales.Key": "FILTER"}),
        ("IF(NOT Sales[Key] = 1 && TRUE, [Total])", {"Sales.Key": "CONDITIONAL", "Sales.Total": "TRANSFORMATION"}),
        (
            "SWITCH(TRUE(), [Key] = 1, [Qty], [Price])",
            {"Sales.Key": "CONDITIONAL", "Sales.Qty": "TRANSFORMATION", "Sales.Price": "TRANSFORMATION"},
        ),
        ("var a = SUM(Sales[Qty]) VAR idle = [Total] Return A", {"Sales.Qty": "AGGREGATION"}),
        (
            'MAXX(ADDCOLUMNS(VALUES(Sales[Key]), "@t", [Total], "idle", [Qty]), [@t])',
            {"Sales.Key": "FILTER", "Sales.Total": "AGGREGATION"},
        ),
        ("RANKX(ALL(Sales), [Total], , DESC, Dense)", {"Sales.Total": "AGGREGATION"}),
        ('"[Qty] ""x"" " & Sales[Day].[Year] -- [Price]\n// [Key]\n/* [Total] */', {"Sales.Day": "TRANSFORMATION"}),
        ("TOTALYTD([Total], DATEADD('Month'[Day], -1, YEAR))", {"Sales.Total": "IDENTITY", "Month.Day": "FILTER"}),
        (
            "LOOKUPVALUE('Bob''s Shop'[Größe], 'Bob''s Shop'[Key], [Key])",
            {"Bob's Shop.Größe": "IDENTITY", "Bob's Shop.Key": "FILTER", "Sales.Key": "FILTER"},
        ),
        ('PERCENTILE.INC(Sales[Qty], .5) + dt"2026-01-01"', {"Sales.Qty": "AGGREGATION"}),
        (" + ".join(["[Total]"] * 3000), {"Sales.Total": "TRANSFORMATION"}),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_a_formula_uses_these_fields_in_these_ways(formula, expected):
    value = read(formula).everything
    assert (used(value), value.doubts) == (expected, frozenset())


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ('SUMMARIZE(Sales, Sales[Key], "Sum", SUM(Sales[Qty]))', {"key": {"Sales.Key"}, "sum": {"Sales.Qty"}}),
        (
            'ADDCOLUMNS(CALENDAR(MIN(Sales[Day]), TODAY()), "Year", YEAR([Date]))',
            {"date": {"Sales.Day"}, "year": {"Sales.Day"}},
        ),
        ("UNION(SELECTCOLUMNS(Sales, \"k\", [Qty]), VALUES('Month'[Day]))", {"k": {"Sales.Qty", "Month.Day"}}),
        ("TOPN(5, 'Month', [Total])", {"day": {"Month.Day"}}),
        ('{("Total", NAMEOF(Sales[Total]), 0)}', {"value1": set(), "value2": {"Sales.Total"}, "value3": set()}),
    ],
)
def test_each_column_of_a_calculated_table_has_its_own_sources(formula, columns):
    assert {name: set(used(value)) for name, value in read(formula).columns.items()} == columns


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("[Gone]", "unresolved_name"),
        ("COUNTROWS(Gone)", "unresolved_name"),
        ("Mine.Twice(1)", "unsupported_step"),
        ("UNION(Sales, Sales)", "unknown_schema"),
        ("SUM(Sales[Qty]", "parse_failure"),
        ("VAR a = 1", "parse_failure"),
        ("1 /* open", "parse_failure"),
        ("ABS(" * 5000 + "1" + ")" * 5000, "parse_failure"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_a_doubt(formula, cause):
    assert [doubt.cause for doubt in read(formula).everything.doubts] == [cause]


def _formula(chance, depth=4):
    """A random formula, and the fields that were put into it."""
    if not depth or chance.random() < 0.2:
        table = chance.choice(list(TABLES))
        column = chance.choice(TABLES[table])
        text = "'{}'[{}]".format(table.replace("'", "''"), column.replace("]", "]]"))
        return chance.choice(
            [
                (text, {f"{table}.{column}"}),
                (text.lower(), {f"{table}.{column}"}),
                ('"[Total] "" --"', set()),
                ("1.5e3", set()),
            ]
        )
    (one, first), (other, second) = _formula(chance, depth - 1), _formula(chance, depth - 1)
    form = chance.choice(
        [
            "({0}){2}<>({1})",
            "DIVIDE({0},{2}{1})",
            "if({0}, {1},{2})",
            "CALCULATE({0},{2}{1})",
            "(VAR v = {0}{2}RETURN v & {1})",
            "SUMX(FILTER(Sales,{2}{0}), {1})",
            "({0}) IN {{{1}}}",
        ]
    )
    return form.format(one, other, chance.choice([" ", "\r\n", " /* [Total] ' */ ", " -- [Total]\n"])), first | second


def test_random_formulas_use_exactly_the_fields_put_into_them():
    chance = random.Random(1)
    for formula, fields in (_formula(chance) for _ in range(400)):
        value = read(formula).everything
        assert (set(used(value)), value.doubts) == (fields, frozenset()), formula


def test_damaged_formulas_are_doubts_or_use_only_fields_of_the_model():
    chance, known, doubted = (
        random.Random(2),
        {f"{t}.{c}" for t, own in TABLES.items() for c in own} | {"Sales.Total"},
        0,
    )
    for formula, _ in (_formula(chance) for _ in range(800)):
        start, other = chance.randrange(len(formula)), chance.randrange(len(formula))
        value = read(formula[:start] + formula[other : other + chance.randint(0, 9)] + formula[start + 3 :]).everything
        assert set(used(value)) <= known
        doubted += bool(value.doubts)
    assert 400 < doubted < 800
