"""Power Query: where a query's columns come from, and what it does with text that it cannot follow."""

import random

import pytest

from headwater_parsers.claims import Ref
from headwater_parsers.inputs import Reading
from headwater_parsers.powerbi.dataflows import entity_address
from headwater_parsers.powerbi.m import syntax
from headwater_parsers.powerbi.m.evaluation import Queries
from headwater_parsers.powerbi.m.parser import parse, quoted, section_members
from headwater_parsers.powerbi.tokens import Unreadable
from tests.support.bi import navigation

SHARED = {"A": navigation("a"), "B": navigation("b"), "Host": '"db" meta [IsParameterQuery=true, Type="Text"]'}


def evaluated(text, **shared):
    return Queries(SHARED | shared, entity_address).table(text)


def uses(value):
    return {f"{source.name[4:]}.{column}": link.subtype for (source, column), link in value.links.items() if column}


def steps(*keys):
    return "".join(f"{{[{key}]}}[Data]" for key in keys)


LEVELS = steps('Name="D",Kind="Database"', 'Name="S",Kind="Schema"', 'Name="T",Kind="View"')


@pytest.mark.parametrize(
    ("query", "namespace", "name"),
    [
        (
            'Snowflake.Databases("Acme-Prod.snowflakecomputing.com", "WH", [Role="R"])' + LEVELS,
            "snowflake://acme-prod",
            "D.S.T",
        ),
        (
            'GoogleBigQuery.Database([BillingProject="pays"])' + steps('Name="p-1"', 'Name="s"', 'Name="t"'),
            "bigquery",
            "p-1.s.t",
        ),
        ('Databricks.Catalogs("w.net", "/sql/1", [Catalog=null])' + LEVELS, "databricks://w.net", "D.S.T"),
        (
            'DatabricksMultiCloud.Catalogs("w.net", "/p", [])' + steps('Item="t",Schema="s",Catalog="c"'),
            "databricks://w.net",
            "c.s.t",
        ),
        ('PostgreSQL.Database(Host & ":6432", "d")' + steps('Name="s.t"'), "postgres://db:6432", "d.s.t"),
        ('AmazonRedshift.Database("r:5439", "d")' + steps('Name="s"', 'Name="t"'), "redshift://r:5439", "d.s.t"),
        ('Sql.Database("tcp:sql,1444", "d")' + steps('Schema="s",Item="a.b"'), "mssql://sql:1444", 'd.s."a.b"'),
        ('Sql.Databases("sql")' + steps('Name="d"', 'Schema="s",Item="t"'), "mssql://sql:1433", "d.s.t"),
        ('MySQL.Database("m", "d")' + steps('Schema="d",Item="t"'), "mysql://m:3306", "d.t"),
        (
            "PowerPlatform.Dataflows(null)"
            + steps('Id="Workspaces"', 'workspaceId="w"', 'dataflowId="F"', 'entity="E",version=""'),
            "urn:powerbi",
            "dataflows/f/e",
        ),
        ('Table.PromoteHeaders(Csv.Document(File.Contents("/in/a.csv"), [Delimiter=","]))', "file", "/in/a.csv"),
        ('if Host = "db" then A else B', "postgres://db:5432", "d.s.a"),
        (
            'let get = (name as text) as table => PostgreSQL.Database("db",'
            ' "d"){[Schema="s",Item=name]}[Data] in get("t")',
            "postgres://db:5432",
            "d.s.t",
        ),
        (
            'let Last = #"a ""b""", /* ] */ #"a ""b""" = A, Unused = Web.Contents("x") // in B\n in Last',
            "postgres://db:5432",
            "d.s.a",
        ),
    ],
)
def test_navigation_ends_at_the_table_under_its_ordinary_name(query, namespace, name):
    table = evaluated(query)
    assert list(table.value("x").links) == [(Ref(namespace, name), "x")]
    assert not table.rows.doubts


MERGED = 'Table.NestedJoin(A, {"k"}, B, {"id"}, "B", JoinKind.LeftOuter)'
KEYS = {"a.k": "JOIN", "b.id": "JOIN"}


@pytest.mark.parametrize(
    ("query", "x", "rows"),
    [
        ('Table.RenameColumns(A, {"y", "x"})', {"a.y": "IDENTITY"}, {}),
        ('Table.RenameColumns(A, {{"x", "y"}, {"y", "x"}})', {"a.y": "IDENTITY"}, {}),
        (
            'Table.TransformColumnTypes(Table.SelectColumns(A, "x"), {{"x", type nullable text}})',
            {"a.x": "IDENTITY"},
            {},
        ),
        (
            'Table.AddColumn(A, "x", each [Unit price] * _[2nd.qty], type number)',
            {"a.Unit price": "TRANSFORMATION", "a.2nd.qty": "TRANSFORMATION"},
            {},
        ),
        (
            'Table.AddColumn(A, "x", (r) => if r[if] > 1 then r[#"y%"] else null)',
            {"a.if": "CONDITIONAL", "a.y%": "TRANSFORMATION"},
            {},
        ),
        ('Table.AddColumn(A, "x", each try [y] otherwise [z])', {"a.y": "TRANSFORMATION", "a.z": "TRANSFORMATION"}, {}),
        ('Table.AddColumn(A, "x", each "[y] // " & Host)', {}, {}),
        ('Table.TransformColumns(A, {{"x", Text.Upper, type text}})', {"a.x": "TRANSFORMATION"}, {}),
        (
            'Table.ReplaceValue(A, null, each [y], Replacer.ReplaceValue, {"x"})',
            {"a.x": "TRANSFORMATION", "a.y": "TRANSFORMATION"},
            {},
        ),
        ('Table.SplitColumn(A, "y", Splitter.SplitTextByDelimiter(" "), {"w", "x"})', {"a.y": "TRANSFORMATION"}, {}),
        ('Table.DuplicateColumn(A, "y", "x")', {"a.y": "IDENTITY"}, {}),
        (
            'Table.Sort(Table.SelectRows(A, each [y] <> null), {{"z", Order.Descending}})',
            {"a.x": "IDENTITY"},
            {"a.y": "FILTER", "a.z": "SORT"},
        ),
        (
            "Table.SelectRows(A, each List.Contains(B[id], [k]))",
            {"a.x": "IDENTITY"},
            {"a.k": "FILTER", "b.id": "FILTER"},
        ),
        (f'Table.ExpandTableColumn({MERGED}, "B", {{"y"}}, {{"x"}})', {"b.y": "IDENTITY"}, KEYS),
        (f'Table.ExpandTableColumn({MERGED}, "B", {{"x"}}, {{"B.x"}})', {"a.x": "IDENTITY"}, KEYS),
        (f'Table.AggregateTableColumn({MERGED}, "B", {{{{"y", List.Sum, "x"}}}})', {"b.y": "AGGREGATION"}, KEYS),
        ('Table.Combine({A, Table.RenameColumns(B, {"y", "x"})})', {"a.x": "IDENTITY", "b.y": "IDENTITY"}, {}),
        ('A & Table.SelectColumns(B, {"y"})', {"a.x": "IDENTITY"}, {}),
        (
            'Table.Group(A, {"k"}, {{"x", each List.Sum([y]), type number}, {"n", each Table.RowCount(_)}})',
            {"a.y": "AGGREGATION"},
            {"a.k": "GROUP_BY"},
        ),
        ('Table.Unpivot(A, {"y", "z"}, "name", "x")', {"a.y": "TRANSFORMATION", "a.z": "TRANSFORMATION"}, {}),
        (
            'Table.FromRows(Json.Document(Binary.Decompress(Binary.FromText("i45"))),'
            " let _t = ((type nullable text) meta [Serialized.Text = true]) in type table [x = _t])",
            {},
            {},
        ),
    ],
)
def test_a_column_is_followed_through_each_step(query, x, rows):
    table = evaluated(query)
    assert (uses(table.value("x")), uses(table.rows)) == (x, rows)
    assert not (table.value("x").doubts or table.rows.doubts)


def test_a_column_that_may_be_in_either_table_is_left_to_the_server():
    def presence(query):
        return {link.presence for link in evaluated(query).value("x").links.values()}

    assert presence("A & B") == {"possible"}
    assert presence('Table.Join(A, "k", B, "id")') == {"contested"}
    assert presence('Table.Join(A, "k", Table.SelectColumns(B, "id"), "id")') == {"certain"}


@pytest.mark.parametrize(
    ("query", "sql"),
    [
        (
            'PostgreSQL.Database("db", "d", [Query="select ""x""#(cr,lf)#(tab)from " & "t#(0021)"])',
            'select "x"\r\n\tfrom t!',
        ),
        (
            'Value.NativeQuery(PostgreSQL.Database("db", "d"), "from t where a > \'" '
            '& Date.ToText(Date.From(DateTime.LocalNow())) & "\'", null, [EnableFolding=true])',
            "from t where a > '0'",
        ),
        (
            'PostgreSQL.Database("db", "d", [Query=Text.Replace(Text.Combine({"from $", "limit"}, " "), "$", Host) '
            "& Text.From(5)])",
            "from db limit5",
        ),
    ],
)
def test_a_native_query_is_handed_on_with_its_database(query, sql):
    assert list(evaluated(query).value("x").links) == [(Reading("postgres://db:5432", sql=sql, database="d"), "x")]


@pytest.mark.parametrize(
    ("query", "cause", "tables"),
    [
        ("Table.Transpose(A)", "unsupported_step", {"d.s.a"}),
        ("Table.PromoteHeaders(A)", "unsupported_step", {"d.s.a"}),
        ("Table.RenameColumns(A, Table.ToRows(B))", "unsupported_step", {"d.s.a", "d.s.b"}),
        ('Table.ExpandRecordColumn(A, "customer", {"x"})', "unsupported_step", {"d.s.a"}),
        ("Table.RenameColumns(A)", "unsupported_step", {"d.s.a"}),
        ('Table.UnpivotOtherColumns(A, {"k"}, "name", "x")', "unknown_schema", {"d.s.a"}),
        ('Table.RemoveColumns(A, "x")', "ambiguous_column", {"d.s.a"}),
        ("Tidy(A)", "unresolved_name", {"d.s.a"}),
        ('Odbc.Query("dsn=x", "select x from t")', "unsupported_source", set()),
        ('Sql.Database("h", "d", [Query="select x from t_" & Text.From(DateTime.LocalNow())])', "dynamic_sql", set()),
        ('Sql.Database("h", "d")', "unresolved_name", set()),
        ('let x = "open in x', "parse_failure", set()),
        ("(" * 5000 + "A" + ")" * 5000, "parse_failure", set()),
        ("A" + "[a]" * 5000, "parse_failure", set()),
        ("let f = (n) => @f(n) & @f(n) in f(1)", "unsupported_step", set()),
        ("Loop", "circular_calculation", set()),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_what_cannot_be_followed_is_a_doubt_and_keeps_its_tables(query, cause, tables):
    table = evaluated(query, Loop="Loop")
    assert cause in {doubt.cause for doubt in table.value("x").doubts}
    assert uses(table.value("x")) == {}
    assert {source.name for source, _ in table.rows.links} == tables


def test_length_is_not_depth():
    chain = ", ".join(f's{n + 1} = Table.RenameColumns(s{n}, {{"c{n}", "c{n + 1}"}})' for n in range(500))
    assert uses(evaluated(f"let s0 = A, {chain} in s500").value("c500")) == {"a.c0": "IDENTITY"}
    branches = " else ".join(f"if [k] = {n} then [y]" for n in range(500))
    assert uses(evaluated(f'Table.AddColumn(A, "x", each {branches} else null)').value("x")).keys() == {"a.k", "a.y"}


@pytest.mark.parametrize(
    "step",
    [
        "{0} & {0}",
        "{{{0}, {0}}}",
        'Table.NestedJoin({0}, "k", {0}, "k", "n")',
        'Table.AddColumn(Table.AddColumn({0}, "m", each _), "n", each _)',
    ],
)
@pytest.mark.parametrize("start", ['"text"', "A", "{1}"])
def test_a_value_that_doubles_with_each_step_ends(start, step):
    chain = ", ".join(f"s{n + 1} = {step.format(f's{n}')}" for n in range(60))
    table = evaluated(f"let s0 = {start}, {chain} in s60 & s60")
    assert {source.name for source, _ in table.value("n").links} <= {"d.s.a"}


def test_a_bad_query_in_a_section_costs_only_itself():
    document = '[V = "1"] section S; shared #"a;b" = ";" ; [Q = [n = 1]] shared Bad = let in in; Local = 1;'
    assert section_members(document) == {"a;b": '";"', "Bad": "let in in", "Local": "1"}


def _odd(chance):
    return "".join(
        chance.choices(
            ["a", "B", " ", '"', "#(", ")", "]", "//", "/*", "é", "売", ",", "\n", "in"], k=chance.randint(1, 5)
        )
    )


def test_any_text_survives_quoting():
    chance = random.Random(1)
    for text in (_odd(chance) for _ in range(500)):
        assert parse(quoted(text)) == syntax.Constant(text)
        assert parse(f"#{quoted(text)}") == syntax.Name(text)


def _pipeline(chance):
    """A random query, and the origins of its columns by a plain account kept beside it."""
    columns = {f"c{n}": {f"a.c{n}"} for n in range(4)}
    steps = [("s", "A")]
    for number in range(chance.randint(1, 10)):
        before, new, (one, other) = (
            f"#{quoted(steps[-1][0])}",
            f"{_odd(chance)}{number}",
            chance.choices(list(columns), k=2),
        )
        kind = chance.randrange(5)
        if kind == 0:
            step, columns[new] = f"Table.RenameColumns({before}, {{{quoted(one)}, {quoted(new)}}})", columns.pop(one)
        elif kind == 1:
            step = f"Table.AddColumn({before}, {quoted(new)}, each [#{quoted(one)}] + [#{quoted(other)}])"
            columns[new] = columns[one] | columns[other]
        elif kind == 2:
            step = f"Table.SelectColumns({before}, {{{quoted(one)}, {quoted(other)}}})"
            columns = {name: columns[name] for name in (one, other)}
        elif kind == 3:
            merge = f'Table.NestedJoin({before}, {quoted(one)}, B, "id", "merged")'
            step, columns[new] = f'Table.ExpandTableColumn({merge}, "merged", {{"v"}}, {{{quoted(new)}}})', {"b.v"}
        else:
            step = f"{before} & Table.SelectRows({before}, each [#{quoted(one)}] <> null)"
        steps.append((f"step {new}", step))
    last = steps[-1][0]
    chance.shuffle(steps)
    gap = chance.choice([" ", "\r\n\t", ' /* " */ ', " // in x\n"])
    return f"let{gap}" + f",{gap}".join(
        f"#{quoted(n)}{gap}={gap}{s}" for n, s in steps
    ) + f"{gap}in #{quoted(last)}", columns


def test_random_queries_give_what_their_steps_say_in_any_order_and_layout():
    chance = random.Random(2)
    for query, columns in (_pipeline(chance) for _ in range(200)):
        table = evaluated(query)
        assert {name: set(uses(table.value(name))) for name in columns} == columns, query
        assert not table.rows.doubts


def test_damaged_queries_are_refused_or_read_and_name_no_other_table():
    chance, refused = random.Random(3), 0
    for query, _ in (_pipeline(chance) for _ in range(300)):
        start, other = chance.randrange(len(query)), chance.randrange(len(query))
        damaged = query[:start] + query[other : other + chance.randint(0, 9)] + query[start + chance.randint(0, 9) :]
        table = evaluated(damaged)
        assert {source.name for source, _ in table.rows.links} <= {"d.s.a", "d.s.b"}
        try:
            parse(damaged)
        except Unreadable:
            refused += 1
            assert [doubt.cause for doubt in table.rows.doubts] == ["parse_failure"]
    assert 50 < refused < 275
