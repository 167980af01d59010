"""Read a query into its outline.

Lineage says which fields feed a column. A comparison also needs the constants, operators and conditions, through any
CTEs and whatever their names. What is not understood here goes whole into the digest of the rows, and so counts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from headwater_parsers.changes.outlines import Lost, Outline, digest

_READ_APART = ("with_", "expressions", "from_", "joins", "laterals", "group", "distinct")
_SEE_OUTPUT_FIRST = ("having", "qualify", "order", "sort", "cluster", "distribute")
_PLAIN_TABLE = ("this", "db", "catalog", "alias", "joins")
_NOISE = {"INNER", "OUTER"}


@dataclass
class _Scope:
    outer: "_Scope | None" = None
    ctes: Mapping[str, Outline] = field(default_factory=dict)
    sources: list[tuple[str, Outline]] = field(default_factory=list)
    shared: dict[str, str] = field(default_factory=dict)  # the columns that USING merges
    output: list[tuple[str, str]] = field(default_factory=list)
    output_first: bool = False

    def inner(self) -> "_Scope":
        return _Scope(self, self.ctes)

    def outwards(self) -> Iterator["_Scope"]:
        scope: _Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def source(self, alias: str) -> Outline | None:
        return next((found for scope in self.outwards() for name, found in scope.sources if name == alias), None)

    def outline(self, columns: Sequence[tuple[str, str]], rows: str) -> Outline:
        return Outline(columns, rows, tables=frozenset().union(*(source.tables for _, source in self.sources)))


class Outliner:
    """Reads one query. `missed` then holds the lost columns that it names, whether or not it passes them on."""

    def __init__(self, table: Callable[[list[str]], Outline]) -> None:
        self._table = table
        self.missed: set[Lost] = set()

    def read(self, query: exp.Expr) -> Outline:
        return self._query(query, _Scope())

    def _query(self, node: exp.Expr, outer: _Scope) -> Outline:
        scope = outer.inner()
        if clause := node.args.get("with_"):
            scope.ctes = ctes = dict(outer.ctes)
            for cte in clause.expressions:
                ctes[cte.alias.lower()] = self._query(cte.this, scope).named(_alias_columns(cte))
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            result = self._set_operation(node, scope)
        elif isinstance(node, exp.Subquery | exp.Paren) and not node.args.get("pivots"):
            result = self._query(node.this, scope)
        else:
            return self._opaque(node, scope)
        scope.sources.append(("", result))
        clauses = self._arguments(node, scope, besides=("this", "expression", "with_", "alias", "distinct", "joins"))
        return replace(result, rows=digest(result.rows, clauses)) if clauses else result

    def _set_operation(self, node: exp.SetOperation, scope: _Scope) -> Outline:
        chain = [node]  # in a loop, since a generated union can have thousands of branches
        while isinstance(left := chain[-1].this, exp.SetOperation) and not left.args.get("with_"):
            chain.append(left)
        result = self._query(chain[-1].this, scope)
        for step in reversed(chain):
            right = self._query(step.expression, scope)
            aligned = len(result.columns) == len(right.columns) and not (result.rest or right.rest)
            if aligned and not step.args.get("by_name"):
                pairs = zip(result.columns, right.columns, strict=True)
                columns = [(name, digest(value, other)) for (name, value), (_, other) in pairs]
                compares = step.args.get("distinct") or not isinstance(step, exp.Union)
                rows = digest(step.key, result.rows, right.rows, compares and sorted(value for _, value in columns))
            else:
                columns, rows = (
                    list(result.columns),
                    digest(step.key, step.args.get("distinct"), result.whole, right.whole),
                )
            result = replace(result, columns=columns, rows=rows, tables=result.tables | right.tables)
        return result

    def _select(self, node: exp.Select, scope: _Scope) -> Outline:
        rows: list[Any] = []
        if first := node.args.get("from_"):
            self._add(first.this, scope, rows)
        self._join(node, scope, rows)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, scope, rows)
        stars = []
        plain: list[str] = []
        for item in node.expressions:
            before = len(scope.output)
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and isinstance(item.this, exp.Star)):
                stars.append(star := self._star(item, scope))
                scope.output += star.columns
            else:
                scope.output.append((item.output_name.lower(), self._value(item.unalias(), scope)))
            made = [value for _, value in scope.output[before:]]
            plain += () if item.find(exp.AggFunc, exp.Window) else made
            if isinstance(item.unalias(), exp.UDTF | exp.Explode | exp.Columns) or not item.output_name:
                rows += made  # it multiplies the rows, or no name tells which column it is
        rest = tuple(one for star in stars for one in star.rest)
        rows += self._arguments(node, scope, besides=(*_READ_APART, *_SEE_OUTPUT_FIRST))
        if group := node.args.get("group"):
            keys = plain if group.args.get("all") and not group.expressions else self._keys(group.expressions, scope)
            rows.append(("group", sorted(keys), self._arguments(group, scope, besides=("expressions", "all"))))
        scope.output_first = True
        for key in _SEE_OUTPUT_FIRST:
            if clause := node.args.get(key):
                rows.append((key, self._keys(clause.expressions or [clause], scope)))
        if distinct := node.args.get("distinct"):
            on = distinct.args.get("on")
            keys = self._keys(on.expressions or [on], scope) if on else sorted(value for _, value in scope.output)
            rows.append(("distinct", keys, () if on else rest))
        named = dict(scope.output)
        return replace(
            scope.outline(scope.output, rows[0] if len(rows) == 1 and isinstance(rows[0], str) else digest(rows)),
            rest=rest,
            without=frozenset(name for star in stars for name in star.without),
            lost={name: lost for star in stars for name, lost in star.lost.items() if name not in named},
        )

    def _join(self, node: exp.Expr, scope: _Scope, rows: list[Any]) -> None:
        for join in node.args.get("joins") or ():
            left = _Scope(sources=list(scope.sources), shared=dict(scope.shared))
            self._add(join.this, scope, rows)
            right = _Scope(sources=scope.sources[len(left.sources) :])
            names = [key.name.lower() for key in join.args.get("using") or ()]
            if join.method == "NATURAL":
                held = {name for _, source in left.sources for name in source.by_name}
                names = [name for _, source in right.sources for name in source.by_name if name in held]
            for name in names:
                sides = self._unqualified(name, left), self._unqualified(name, right)
                scope.shared[name] = sides[0] if join.side in ("", "LEFT") else digest(sides)
                rows.append(("using", sides))
            kind = [word for word in (join.method, join.side, join.kind) if word and word not in _NOISE]
            rows.append((kind, self._arguments(join, scope, besides=("this", "using", "method", "side", "kind"))))

    def _add(self, node: exp.Expr, scope: _Scope, rows: list[Any]) -> None:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table | exp.Subquery) and not node.alias:
            self._add(node.this, scope, rows)  # joins in brackets
        else:
            source = self._source(node, scope).named(_alias_columns(node))
            rows.append(source.rows)
            earlier = sum(not source.tables.isdisjoint(other.tables) for _, other in scope.sources)
            scope.sources.append((node.alias_or_name.lower(), source.again(earlier) if earlier else source))
        self._join(node, scope, rows)

    def _source(self, node: exp.Expr, scope: _Scope) -> Outline:
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and not node.args.get("pivots"):
            found = self._named_table(node, scope)
            clauses = self._arguments(node, scope, besides=_PLAIN_TABLE)
            return replace(found, rows=digest(found.rows, clauses)) if clauses else found
        if isinstance(node, exp.Subquery):
            return self._query(node, _Scope(scope.outer, scope.ctes))
        return self._opaque(node, scope)

    def _named_table(self, node: exp.Table, scope: _Scope) -> Outline:
        parts = [part.name for part in node.parts]
        return (scope.ctes.get(parts[0].lower()) if len(parts) == 1 else None) or self._table(parts)

    def _opaque(self, node: exp.Expr, outer: _Scope) -> Outline:
        """A pivot, a table function, VALUES or the like: each of its columns depends on all of it."""
        scope, besides = outer.inner(), ["alias", "joins", "with_"]
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            scope.sources.append((node.alias_or_name.lower(), self._named_table(node, scope)))
            besides += _PLAIN_TABLE
        elif isinstance(node.this, exp.Query | exp.Table):
            inner = self._source if isinstance(node.this, exp.Table) else self._query
            scope.sources.append(("", inner(node.this, outer)))
            besides.append("this")
        whole = digest(node.key, [one.whole for _, one in scope.sources], self._arguments(node, scope, besides))
        lost = {name: lost for _, source in scope.sources for name, lost in source.lost.items()}
        return replace(scope.outline((), whole), rest=(whole,), lost=lost)

    def _star(self, node: exp.Expr, scope: _Scope) -> Outline:
        star = node if isinstance(node, exp.Star) else node.this
        alias = node.text("table").lower()
        sources = [source for name, source in scope.sources if name == alias or not alias]
        if alias and not sources:  # the members of a struct
            return Outline((), "", (self._column([part.name.lower() for part in node.parts[:-1]], scope),))  # type: ignore[attr-defined]
        own = _Scope(sources=[("", source) for source in sources])
        shared = {} if alias else scope.shared
        columns = [*shared.items(), *(pair for source in sources for pair in source.columns if pair[0] not in shared)]
        dropped = {one.name.lower() for one in star.args.get("except_") or ()}
        for name in dropped:
            self._unqualified(name, own)
        made = {one.alias.lower(): self._value(one.this, scope) for one in star.args.get("replace") or ()}
        for one in star.args.get("rename") or ():
            made[one.alias.lower()] = self._unqualified(one.this.name.lower(), own)
            dropped.add(one.this.name.lower())
        hidden = frozenset((*dropped, *made))
        kept = [(name, made.pop(name, value)) for name, value in columns if name not in dropped]
        patterns = self._arguments(star, scope, besides=("except_", "replace", "rename"))
        return Outline(
            [*kept, *made.items()],
            "",
            (*(one for source in sources for one in source.rest), *([digest(patterns)] if patterns else [])),
            hidden.union(*(source.without for source in sources)),
            {name: lost for source in sources for name, lost in source.lost.items() if name not in dropped},
        )

    def _keys(self, keys: Iterable[exp.Expr], scope: _Scope) -> list[str]:
        """Keys to group or sort by, which may be numbers of output columns."""
        found = []
        for key in keys:
            inner = key.this if isinstance(key, exp.Ordered) else key
            place = int(inner.name) if isinstance(inner, exp.Literal) and inner.is_int else 0
            value = scope.output[place - 1][1] if 0 < place <= len(scope.output) else self._value(inner, scope)
            found.append(value if inner is key else digest(value, self._arguments(key, scope, besides=("this",))))
        return found

    def _value(self, node: Any, scope: _Scope) -> str:
        while isinstance(node, exp.Paren) or _is_typed_text(node):
            node = node.this
        if isinstance(node, list):
            return digest([self._value(one, scope) for one in node])
        if not isinstance(node, exp.Expr):
            return str(node).lower()
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            return self._column([part.name.lower() for part in node.parts], scope)
        if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
            return digest([source.whole for _, source in scope.sources])
        if isinstance(node, exp.Query):
            result = self._query(node, scope)
            return digest(result.rows, [value for _, value in result.columns], result.rest)
        if isinstance(node, exp.Table):
            return self._source(node, scope).whole
        if isinstance(node, exp.Literal | exp.RawString | exp.JSONPathKey | exp.National):
            return digest(node.key, node.this, node.args.get("is_string"))
        if isinstance(node, exp.Identifier):
            return node.name.lower()
        if isinstance(node, exp.And | exp.Or):
            return digest(node.key, sorted(self._value(one, scope) for one in node.flatten()))
        return digest(node.key, self._arguments(node, scope))

    def _arguments(self, node: exp.Expr, scope: _Scope, besides: Sequence[str] = ()) -> list[tuple[str, str]]:
        given = ((key, node.args[key]) for key in sorted(node.args) if key not in besides)
        return [(key, self._value(one, scope)) for key, one in given if one not in (None, []) and one is not False]

    def _column(self, parts: list[str], scope: _Scope) -> str:
        """The name may have a schema and a table before it, and a struct's members after it."""
        for at in range(len(parts) - 1):
            if source := scope.source(parts[at]):
                value, members = self._unqualified(parts[at + 1], _Scope(sources=[("", source)])), parts[at + 2 :]
                break
        else:
            value, members = self._unqualified(parts[0], scope), parts[1:]
        return digest(value, members) if members else value

    def _unqualified(self, name: str, start: _Scope) -> str:
        for scope in start.outwards():
            sources, given = [source for _, source in scope.sources], dict(scope.output).get(name)
            held = scope.shared.get(name) or next((one.by_name[name] for one in sources if name in one.by_name), None)
            if found := (given or held) if scope.output_first else held:
                return found
            if lost := next((source.lost[name] for source in sources if name in source.lost), None):
                self.missed.add(lost[0])
                return lost[1]
            possible = [value for source in sources if (value := source.get(name))]
            if given:
                return given
            if possible:
                return possible[0] if len(possible) == 1 else digest(possible)
        return whole_row.whole if (whole_row := start.source(name)) else digest(name)


def _alias_columns(node: exp.Expr) -> list[str]:
    return [name.lower() for name in node.alias_column_names]


def _is_typed_text(node: Any) -> bool:
    """Postgres stores a view's `'open'` as `'open'::text`."""
    return isinstance(node, exp.Cast) and node.this.is_string and node.to.is_type("text") and not node.to.expressions
