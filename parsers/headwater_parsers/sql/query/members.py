"""Recognise the expressions that take a member out of a struct or a JSON value, put one in, or pass one on whole.

    payload:customer.city      ->   takes `customer.city` out of payload
    STRUCT(price AS net)       ->   puts price in as `net`
    ANY_VALUE(payload)         ->   passes payload on with all its members

Any other expression computes its value from the whole of each operand.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from sqlglot import exp

from headwater_parsers.member_paths import COPIED, ELEMENTS, MemberPath, placed_member, taken_member
from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.query.stars import is_star

_Operands = Iterable[tuple[exp.Expr, MemberPath]]

_DOCUMENT_TYPES = word_set("JSON JSONB VARIANT SUPER OBJECT ARRAY")
_POSTGRES_PATH = re.compile(r"\{[^{}\"]*\}")
_SIMPLE_JSON_PATH = re.compile(r"(?:lax |strict )?\$((?:\.\w+|\[[\d*]+\])*)")
_FLATTEN_WIDTH = 6  # sqlglot lists the columns of FLATTEN as if they were its alias
_INDEX = re.compile(r"\[[\d*]+\]")


def operand_paths(node: exp.Expr) -> dict[int, MemberPath]:
    """Return how an expression's value is made from each operand whose members it tells apart, by the operand's id."""
    reader = _BY_FUNCTION_NAME.get(node.name.lower()) if type(node) is exp.Anonymous else _BY_TYPE.get(type(node))
    return {id(operand): path for operand, path in reader(node)} if reader else {}


def declared_column_path(column: exp.Expr) -> MemberPath:
    """Return the member that a column of OPENJSON's WITH clause reads, which is its path or else its name."""
    path = column.args.get("path")
    return taken_member(_json_path_keys(path) if path else [column.name])


def _key(node: exp.Expr) -> str | None:
    return node.name if type(node) in (exp.Literal, exp.Identifier) else None


def _arguments(node: exp.Expr) -> Sequence[exp.Expr]:
    return node.expressions if type(node) is exp.Anonymous else list(node.iter_expressions())


def _passes_on(node: exp.Expr) -> _Operands:
    return [(operand, COPIED) for operand in _arguments(node)[:1]]


def _passes_on_this(node: exp.Expr) -> _Operands:
    return [(node.this, COPIED)] if node.this else _passes_on_any(node)


def _passes_on_any(node: exp.Expr) -> _Operands:
    return _alternatives(_arguments(node))


def _alternatives(operands: Sequence[exp.Expr]) -> _Operands:
    """Pass on each of several values, unless one is plainly a scalar or they name their members differently."""
    if any(
        type(o) in (exp.Boolean, exp.Neg) or (type(o) is exp.Literal and o.name[:1] not in ("{", "[")) for o in operands
    ):
        return ()
    structs = (operand for operand in operands if type(operand) is exp.Struct)
    if len({tuple(path for _, path in _struct(struct)) for struct in structs}) > 1:  # they are matched by position
        return ()
    return [(operand, COPIED) for operand in operands]


def _case(node: exp.Expr) -> _Operands:
    results = [branch.args["true"] for branch in node.args["ifs"]]
    if not (operands := _alternatives([*results, *filter(None, [node.args.get("default")])])):
        return ()
    return [*operands, *((branch, COPIED) for branch in node.args["ifs"])]


def _if(node: exp.Expr) -> _Operands:
    return _alternatives([branch for key in ("true", "false") if (branch := node.args.get(key))])


def _cast(node: exp.Expr) -> _Operands:
    """A cast to a struct renames members by position, and a cast to a scalar ends them."""
    to = node.args.get("to")
    is_document = isinstance(to, exp.DataType) and getattr(to.this, "name", "") in _DOCUMENT_TYPES
    return [(node.this, COPIED)] if to and is_document and not to.expressions else ()


def _json_path_keys(path: exp.Expr | None) -> Iterator[str | None]:
    if type(path) is exp.JSONPath:
        for part in path.expressions:
            if type(part) in (exp.JSONPathKey, exp.JSONPathSubscript) and isinstance(part.this, str):
                yield part.this
            elif type(part) not in (exp.JSONPathRoot, exp.JSONPathSubscript):
                yield None
    elif type(path) is exp.Literal and _POSTGRES_PATH.fullmatch(path.name):
        yield from (key.strip() for key in path.name[1:-1].split(","))
    elif type(path) is exp.Literal and (match := _SIMPLE_JSON_PATH.fullmatch(path.name)):
        yield from _INDEX.sub("", match[1]).split(".")[1:]
    elif path is not None:
        yield None


def _json_extraction(node: exp.Expr) -> _Operands:
    if type(node) is exp.Anonymous:
        return [(node.expressions[0], taken_member(_json_path_keys(path))) for path in node.expressions[1:2]]
    if node.expressions and not node.args.get("variant_extract"):  # several paths, whose values make an array
        return ()
    return [(node.this, taken_member(_json_path_keys(node.args.get("expression") or node.args.get("path"))))]


def _by_keys(node: exp.Expr) -> _Operands:
    arguments = _arguments(node)
    return [(value, taken_member(map(_key, arguments[1:]))) for value in arguments[:1]]


def _subscript(node: exp.Expr) -> _Operands:
    is_index = node.args.get("offset") == 0 or all(isinstance(part, exp.Slice | exp.Neg) for part in node.expressions)
    return [(node.this, COPIED if is_index else taken_member(map(_key, node.expressions)))]


def _length(node: exp.Expr) -> _Operands:
    return [(operand, MemberPath(ELEMENTS)) for operand in _arguments(node)[:1]]


def _struct(node: exp.Expr) -> Iterator[tuple[exp.Expr, MemberPath]]:
    for part in node.expressions:
        if is_star(part):
            yield part, COPIED
        elif isinstance(part, exp.PropertyEQ | exp.JSONKeyValue):
            yield part, placed_member(_key(part.this))
        else:
            yield part, placed_member(part.alias_or_name if isinstance(part, exp.Alias | exp.Column) else None)


def _keys_and_values(node: exp.Expr) -> _Operands:
    pairs = zip(node.expressions[::2], node.expressions[1::2], strict=False)
    return [(value, placed_member(_key(key))) for key, value in pairs]


def _unnested(node: exp.Expr) -> _Operands:
    """Pass on the elements of an array, unless the query shows that these are the entries of a map or an object."""
    query = node.find_ancestor(exp.Select)
    holder = node.find_ancestor(exp.Lateral, exp.Aliases, exp.Select)
    alias = holder.args.get("alias") if type(holder) is exp.Lateral else None
    names = holder.expressions if type(holder) is exp.Aliases else alias.args.get("columns") or () if alias else ()
    is_map = 1 + isinstance(node, exp.Posexplode) < len(names) < _FLATTEN_WIDTH
    read = {column.name.lower() for column in query.find_all(exp.Column)} if query else set()
    if is_map or not read.isdisjoint(("key", "path", "this")):
        return ()
    # FLATTEN may name a path into its input, or go into every level of it.
    options = {part.this.name.lower(): part for part in node.iter_expressions() if type(part) is exp.Kwarg}
    if options.keys() - {"input", "outer", "path", "mode"}:
        return ()
    operands = [options["input"]] if "input" in options else _arguments(node)[:1]
    path = taken_member([_key(options["path"].expression)]) if "path" in options else COPIED
    # FLATTEN also goes through an object, and then the members of its value are one level further down.
    is_flatten = options or len(names) == _FLATTEN_WIDTH or node.find_ancestor(exp.TableFromRows)
    mode = options["mode"].expression.name.upper() if "mode" in options else ""
    if is_flatten and not ("index" in read or mode == "ARRAY" or all(map(_is_array, operands))):
        path = MemberPath(path.upstream)
    return [(operand, path) for operand in operands]


def _is_array(node: exp.Expr) -> bool:
    node = node.expression if type(node) is exp.Kwarg else node
    return node.to.is_type("array") if isinstance(node, exp.Cast) else node.key.startswith(("array", "toarray"))


def _open_json(node: exp.Expr) -> _Operands:
    path = taken_member(_json_path_keys(node.args.get("path")))
    return [(node.this, path if node.expressions else MemberPath(path.upstream))]


def _member_value(node: exp.Expr) -> _Operands:
    return [(node.expression, COPIED)]


def _named(names: str, reader: Callable[[exp.Expr], _Operands]) -> dict[str, Callable[[exp.Expr], _Operands]]:
    return dict.fromkeys(names.split(), reader)


_BY_TYPE: dict[type[exp.Expr], Callable[[exp.Expr], _Operands]] = {
    **dict.fromkeys(
        (
            *(exp.Alias, exp.Paren, exp.SafeFunc, exp.Window, exp.Filter, exp.WithinGroup, exp.Order, exp.Ordered),
            *(exp.Limit, exp.Distinct, exp.IgnoreNulls, exp.RespectNulls, exp.HavingMax, exp.StarMap, exp.Nullif),
            *(exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.NthValue),
            *(exp.Lag, exp.Lead, exp.ArrayAgg, exp.ArrayConcatAgg, exp.JSONArrayAgg, exp.ArrayReverse),
            *(exp.ParseJSON, exp.FromJson, exp.JSONFormat, exp.ToVariant),
        ),
        _passes_on_this,
    ),
    **dict.fromkeys((exp.Coalesce, exp.Array, exp.ArrayConcat), _passes_on_any),
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys(
        (
            *(exp.JSONExtract, exp.JSONExtractScalar, exp.JSONExtractArray, exp.JSONValue, exp.JSONValueArray),
            *(exp.JSONBExtract, exp.JSONBExtractScalar),
        ),
        _json_extraction,
    ),
    **dict.fromkeys((exp.GetExtract, exp.StructExtract), _by_keys),
    **dict.fromkeys((exp.Struct, exp.JSONObject), _struct),
    **dict.fromkeys((exp.PropertyEQ, exp.JSONKeyValue, exp.Kwarg), _member_value),
    **dict.fromkeys((exp.Explode, exp.ExplodeOuter, exp.Posexplode, exp.PosexplodeOuter), _unnested),
    exp.OpenJSON: _open_json,
    exp.Case: _case,
    exp.If: _if,
    exp.Bracket: _subscript,
    exp.ArraySize: _length,
}
_BY_FUNCTION_NAME = {
    **_named(
        "to_jsonb to_json row_to_json jsonb_agg to_object as_object as_array try_parse_json json_parse", _passes_on
    ),
    **_named("json_extract_path json_extract_path_text jsonb_extract_path jsonb_extract_path_text", _by_keys),
    **_named("variant_get try_variant_get jsonb_path_query_first json_query json_value", _json_extraction),
    **_named("json_build_object jsonb_build_object named_struct", _keys_and_values),
    **_named("json_array_elements jsonb_array_elements json_tuple", _passes_on),
    **_named("json_array_length jsonb_array_length", _length),
}
