"""Tell the literals that can affect lineage from those that cannot, by where they stand."""

import re
from dataclasses import dataclass, field

from headwater_parsers.sql.lexical.tokens import LIST, NUMBER, STRING, Tokens

BLANK = "?"

# A literal is a plain value only after one of these. After anything else it may be an alias, a path or a body.
_BEFORE_VALUE = frozenset(
    """( , = < > + - * / % | & ^ ~ ! [ select distinct all where on having qualify when then else case and or not
    like ilike rlike regexp between escape date time timestamp timestamptz datetime interval zone of limit offset top
    first next rows range div mod numeric json return""".split()  # noqa: SIM905
)
_PREFIXES = frozenset({"n", "e", "x", "b", "r"})
_BEFORE_SIGN = _BEFORE_VALUE - {"*"}
_OPENS_VALUES = frozenset({"select", "insert", "update", "delete", "merge", "values", "where", "call"})
# Any literal of the text may end up in SQL that one of these runs.
_DYNAMIC = frozenset({"exec", "execute", "sp_executesql"})
_ASSIGNS = frozenset({"set", "declare", "let"})
_NAMING_CALL = re.compile(
    r"identifier|table|(?:un)?pivot|set_config|nextval|columns|options|tblproperties|named_struct|to_query"
    r"|object_id|external_query|dblink\w*|open(?:query|rowset|datasource|json)|read_\w+|system\$\w+|sp_\w+"
    r"|json_tuple|stack|get|get_path"
)
_VALUE_SOURCES = frozenset({"unnest", "generate_series", "values", "from", "join", "using", "lateral", "on", "as"})
_CLAUSES = {
    **dict.fromkeys(("from", "join", "using", "apply"), "from"),
    **dict.fromkeys(("select", "where", "having", "qualify", "limit", "offset", "fetch", "set", "when"), ""),
    "by": "by",
    "values": "values",
}
_CONSTANTS = frozenset({"null", "true", "false", "default"})
_IN_LIST = frozenset({BLANK, ",", "(", ")", "date", "timestamp", "%", *_CONSTANTS})

_IN_ARGUMENTS = frozenset({STRING, NUMBER, ",", "=", "-", ";", "n", "out", "output", *_CONSTANTS})


@dataclass(slots=True)
class _Level:
    """The state within one pair of brackets."""

    values: bool = False  # literals here are data
    naming: bool = False  # literals here, at any depth, may name something
    clause: str = ""
    opened_by: str = ""
    start: int = 0  # of its output
    rows: set[str] = field(default_factory=set)


def blank_literals(tokens: Tokens) -> set[int]:
    """The tokens that are literals with no bearing on lineage. Their content plays no part in the decision."""
    keys = tokens.keys
    if not _DYNAMIC.isdisjoint(keys):
        return {at for at, key in enumerate(keys) if key in (STRING, NUMBER)} if _is_plain_call(tokens) else set()
    blank: set[int] = set()
    level, outer = _Level(), list[_Level]()
    before = ";"
    for at, key in enumerate(keys):
        if key in (STRING, NUMBER, LIST):
            if level.values and not level.naming and _is_value(tokens, at, level.clause):
                blank.add(at)
        elif key == "(":
            outer.append(level)
            level = _Level(level.values, level.naming or _names_things(tokens, at, level.clause))
            if outer[-1].clause == "by" or (before == "on" and tokens.key(at - 2) == "distinct"):
                level.clause = "by"
            elif before in ("from", "join"):
                level.clause = "from"
        elif key == ")":
            level = outer.pop() if outer else level
        elif key == ";":
            level, outer = _Level(), []
        elif before != ".":
            level.clause = _CLAUSES.get(key, level.clause)
            level.values |= key in _OPENS_VALUES
            level.naming |= before == ";" and key in _ASSIGNS
        before = key
    return blank


def outline(tokens: Tokens, blank: set[int], replaced: dict[int, str]) -> str:
    """The text with one spacing, blanks for plain values, and lists of them cut to one item."""
    out: list[str] = []
    level, outer = _Level(), list[_Level]()
    before = ""
    for at, key in enumerate(tokens.keys):
        if at in blank:
            if key == LIST:
                out += ("(", BLANK, ")")
            elif before in _PREFIXES or (before == "-" and tokens.key(at - 2) in _BEFORE_SIGN):
                out[-1] = BLANK
            else:
                out.append(BLANK)
        elif key == "(":
            outer.append(level)
            is_row = before == "values" or (before == "," and level.clause == "values")
            level.clause = "values" if is_row else ""
            level = _Level(opened_by="values" if is_row else before, start=len(out))
            out.append(key)
        elif key == ")" and outer:
            out.append(key)
            closed, level = level, outer.pop()
            # The bound on depth keeps the work linear however deeply lists are nested.
            if closed.opened_by in ("in", "values") and len(outer) < 32:
                _shorten(out, closed, level)
        else:
            if key != ",":
                level.clause = ""
            out.append(replaced.get(at) or tokens.texts[at])
        before = key
    while out and out[-1] == ";":
        out.pop()
    return " ".join(out)


def _shorten(out: list[str], closed: _Level, level: _Level) -> None:
    items = out[closed.start :]
    if closed.opened_by == "in":
        if all(item.lower() in _IN_LIST for item in items):
            out[closed.start :] = ("(", BLANK, ")")
        return
    row = " ".join(BLANK if item.lower() in _CONSTANTS else item for item in items)
    if out[closed.start - 1] != ",":
        level.rows.clear()
    if row in level.rows:
        del out[closed.start - 1 :]
    else:
        level.rows.add(row)
        out[closed.start :] = (row,)


def _is_plain_call(tokens: Tokens) -> bool:
    """Whether the whole text is T-SQL's EXEC of a named procedure that does not run or rename what it is given."""
    if tokens.dialect != "tsql" or tokens.keys[0] not in ("exec", "execute"):
        return False
    last = tokens.name_end(1)
    if not tokens.is_name(last) or tokens.value(last).lower().startswith(("@", "sp_exec", "sp_rename")):
        return False
    return all(key in _IN_ARGUMENTS or key[0] == "@" for key in tokens.keys[last + 1 :])


def _names_things(tokens: Tokens, bracket: int, clause: str) -> bool:
    """Whether a bracket opens the arguments of a table function, or of another that takes names or SQL."""
    called = tokens.key(bracket - 1)
    if _NAMING_CALL.fullmatch(called):
        return True
    if clause != "from" or called in _VALUE_SOURCES or not tokens.is_name(bracket - 1):
        return False
    return tokens.key(bracket - 2) in ("from", "join", "using", "lateral", "apply", "stream", ",", ".")


def _is_value(tokens: Tokens, at: int, clause: str) -> bool:
    kind, before, after = tokens.keys[at], tokens.key(at - 1), tokens.key(at + 1)
    if kind == LIST:
        return True
    start = at - 1 if kind == STRING and before in _PREFIXES else at
    before, earlier = tokens.key(start - 1), tokens.key(start - 2)
    if before not in _BEFORE_VALUE or (clause == "from" and before in (",", "(")):
        return False
    if before == "[" and after == "]" and earlier != "array":
        return False  # a member of a struct or an array
    if kind == NUMBER:
        ordinal = clause == "by" and before in (",", "(", "all", "distinct")
        # BigQuery allows hyphens in a project's name.
        return not ordinal and not (before == "-" and tokens.dialect == "bigquery" and after in ("-", "."))
    if start != at and before in ("select", ",", "distinct") and tokens.dialect in ("tsql", "mysql", None):
        return tokens.keys[start] == "n" and after != "="  # it may be a one-letter column and its alias
    json_member = before == ">" and earlier in ("-", ">", "#")
    alias = after == "=" and before in ("select", ",", "distinct")
    return not (json_member or alias or (after == ":" and tokens.key(at + 3) in ("regclass", "")))
