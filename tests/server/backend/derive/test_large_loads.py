"""During a large load of history, a template whose constants keep changing is parsed again only at the end."""

SQL = "insert into d.s.b (x) select x * {} from d.s.a"


def test_a_large_load_ends_with_the_formula_of_its_last_statement(hw, me, pg):
    hw.register(me, pg)
    for start in (0, 1000):
        numbers = range(start, start + 1000)
        rows = [{"sql": SQL.format(n), "time": f"2026-03-01T10:{n // 60:02}:{n % 60:02}Z"} for n in numbers]
        hw.history(me, *rows)
        (connection,) = hw.connections(me).values()
        assert [field["expression"] for field in connection["fields"]] == [f"x * {numbers[-1]}"]
