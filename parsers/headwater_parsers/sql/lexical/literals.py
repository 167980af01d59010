"""Find the literals that cannot affect lineage, and normalise a text by replacing them with placeholders.

For example:

    insert into t select x from a where y in (1, 2, 3) and z = 'new' order by 1
    -> insert into t select x from a where y in ( ? ) and z = ? order by 1
"""

import re
from dataclasses import dataclass, field

from headwater_parsers.sql.lexical.column_names import unaliased_items
from headwater_parsers.sql.lexical.tokens import IN_LIST, NUMBER, STRING, LexedText

PLACEHOLDER = "?"

# A literal is a plain value only after one of these tokens. After any other, it may be an alias, a path or a routine's
# body.
_BEFORE_VALUE = frozenset(
    """( , = < > + - * / % | & ^ ~ ! [ select distinct all where on having qualify when then else case and or not
    like ilike rlike regexp between escape date time timestamp timestamptz datetime interval zone of limit offset top
    first next rows range div mod numeric json return""".split()  # noqa: SIM905
)
_STRING_PREFIXES = frozenset({"n", "e", "x", "b", "r"})
_BEFORE_SIGN = _BEFORE_VALUE - {"*"}
_OPENS_VALUES = frozenset({"select", "insert", "update", "delete", "merge", "values", "where", "call"})
# If a text has one of these keywords, any of its literals may become part of the SQL that is run.
_DYNAMIC_SQL_KEYWORDS = frozenset({"exec", "execute", "sp_executesql"})
_ASSIGNMENT_KEYWORDS = frozenset({"set", "declare", "let"})
_FUNCTIONS_THAT_TAKE_NAMES = re.compile(
    r"identifier|table|(?:un)?pivot|set_config|nextval|columns|options|tblproperties|named_struct|to_query"
    r"|object_id|external_query|dblink\w*|open(?:query|rowset|datasource|json)|read_\w+|system\$\w+|sp_\w+"
    r"|json_tuple|stack|get|get_path"
)
_XML_METHODS = frozenset({"value", "query", "exist", "modify"})
# The keys that these functions take name the members of a JSON value. The first kind takes keys and values in turn.
_TAKES_KEYS_AND_VALUES = re.compile(r"jsonb?_build_object|json_object|object_construct\w*")
_TAKES_PATHS = re.compile(
    r"jsonb?_(?:extract|value|query|path_query)\w*|get_json_object|(?:try_)?(?:variant_get|element_at)|struct_extract"
)
_NAME_OR_SQL = re.compile(
    r"""[a-z_#"`\[][\w.$#"`\[\]]*\Z"""
    r"|\s*(?:select|with|insert|update|delete|merge|create|alter|drop|truncate|begin)\s",
    re.IGNORECASE,
)
_SUGGESTS_NAMES = re.compile(
    r"tab|tbl|view|schema|dataset|db|database|col|object|sql|query|source|src|target|tgt|dest|from|to_|into|load|copy"
    r"|clone|merge|sync|refresh|build|archive|snapshot|backup|move|swap|stag|ingest|import|export|etl|publish|fill",
    re.IGNORECASE,
)
_VALUE_SOURCES = frozenset({"unnest", "generate_series", "values", "from", "join", "using", "lateral", "on", "as"})
_CLAUSES = {
    **dict.fromkeys(("from", "join", "using", "apply"), "from"),
    **dict.fromkeys(("select", "where", "having", "qualify", "limit", "offset", "fetch", "set", "when"), ""),
    "by": "by",
    "values": "values",
}
_CONSTANTS = frozenset({"null", "true", "false", "default"})
_ALLOWED_IN_LIST = frozenset({PLACEHOLDER, ",", "(", ")", "date", "timestamp", "%", *_CONSTANTS})

_ALLOWED_IN_ARGUMENTS = frozenset({STRING, NUMBER, ",", "=", "-", ";", "n", "out", "output", *_CONSTANTS})


@dataclass(slots=True)
class _BracketLevel:
    """The scanner's state within one pair of brackets."""

    holds_values: bool = False  # literals here are data
    may_hold_names: bool = False  # literals here, or in nested brackets, may name a table or a column
    argument: int = 0  # the number of commas so far
    clause: str = ""
    opened_by: str = ""
    start: int = 0  # the index of the opening bracket in the output
    seen_rows: set[str] = field(default_factory=set)  # the distinct rows of the current VALUES list, normalised


def find_plain_literals(tokens: LexedText) -> set[int]:
    """Return the indexes of the literals that cannot affect lineage.

    Only a literal's position decides this, never its content. The caches in `summary_cache` rely on that.
    """
    keys = tokens.keys
    if not _DYNAMIC_SQL_KEYWORDS.isdisjoint(keys):
        return {index for index, key in enumerate(keys) if key in (STRING, NUMBER)} if _is_plain_call(tokens) else set()
    plain_literals: set[int] = set()
    level, outer = _BracketLevel(), list[_BracketLevel]()
    before = ";"
    for index, key in enumerate(keys):
        if key in (STRING, NUMBER, IN_LIST):
            if (
                level.holds_values
                and not level.may_hold_names
                and _is_plain_value(tokens, index, level.clause)
                and not (key == STRING and _is_key(level))
            ):
                plain_literals.add(index)
        elif key == "(":
            outer.append(level)
            level = _BracketLevel(level.holds_values, level.may_hold_names or _takes_names(tokens, index, level.clause))
            level.opened_by = before
            if outer[-1].clause == "by" or (before == "on" and tokens.key(index - 2) == "distinct"):
                level.clause = "by"
            elif before in ("from", "join"):
                level.clause = "from"
        elif key == ")":
            level = outer.pop() if outer else level
        elif key == ",":
            level.argument += 1
        elif key == ";":
            level, outer = _BracketLevel(), []
        elif before != ".":
            level.clause = _CLAUSES.get(key, level.clause)
            level.holds_values |= key in _OPENS_VALUES
            level.may_hold_names |= before == ";" and key in _ASSIGNMENT_KEYWORDS
        before = key
    if plain_literals:
        plain_literals.difference_update(*unaliased_items(tokens))
    return plain_literals


def find_call_arguments(tokens: LexedText, plain_literals: set[int]) -> set[int]:
    """Return the plain strings in the calls of procedures. Their content decides whether they can affect lineage."""
    calls = (
        range(start, end) for start, end in tokens.statements() if tokens.keys[start] in ("call", "exec", "execute")
    )
    return {index for call in calls for index in call if tokens.keys[index] == STRING and index in plain_literals}


def may_be_name(text: str, receiver: str | None = None) -> bool:
    """Return whether a string that is passed to a procedure looks like a name or like SQL, and not like plain data.

    An application sends a call such as `EXEC login 'bob'` with a new word each time. So for a text that is only one
    call, `receiver` has the names of the procedure and the parameter, and a single word counts only if they suggest it.
    """
    if not _NAME_OR_SQL.match(text):
        return False
    return receiver is None or "." in text or len(text.split()) > 1 or _SUGGESTS_NAMES.search(receiver) is not None


def find_names_in_calls(tokens: LexedText, plain_literals: set[int]) -> list[int]:
    """Return those of `find_call_arguments` that may name a table or hold SQL."""
    if not (arguments := find_call_arguments(tokens, plain_literals)):
        return []
    is_lone_call = sum(1 for _ in tokens.statements()) == 1
    procedure = tokens.value(min(tokens.name_end(1), len(tokens.keys) - 1))

    def receiver(index: int) -> str | None:
        while tokens.key(index - 1) in ("n", "e", ">", "=", ":"):
            index -= 1
        return f"{procedure} {tokens.value(index - 1) if tokens.is_name(index - 1) else ''}" if is_lone_call else None

    return [index for index in arguments if may_be_name(tokens.value(index), receiver(index))]


def normalise_text(tokens: LexedText, plain_literals: set[int], replacements: dict[int, str]) -> str:
    """Return the text with uniform spacing, placeholders for `plain_literals`, and lists of them shortened to one item.

    `replacements` gives the text to use for other tokens, by index.
    """
    output: list[str] = []
    level, outer = _BracketLevel(), list[_BracketLevel]()
    before = ""
    for index, key in enumerate(tokens.keys):
        if index in plain_literals:
            if key == IN_LIST:
                output += ("(", PLACEHOLDER, ")")
            elif before in _STRING_PREFIXES or (before == "-" and tokens.key(index - 2) in _BEFORE_SIGN):
                output[-1] = PLACEHOLDER
            else:
                output.append(PLACEHOLDER)
        elif key == "(":
            outer.append(level)
            is_row = before == "values" or (before == "," and level.clause == "values")
            level.clause = "values" if is_row else ""
            level = _BracketLevel(opened_by="values" if is_row else before, start=len(output))
            output.append(key)
        elif key == ")" and outer:
            output.append(key)
            closed, level = level, outer.pop()
            # The bound on depth keeps the work linear however deeply lists are nested.
            if closed.opened_by in ("in", "values") and len(outer) < 32:
                _shorten_list(output, closed, level)
        else:
            if key != ",":
                level.clause = ""
            output.append(replacements.get(index) or tokens.texts[index])
        before = key
    while output and output[-1] == ";":
        output.pop()
    return " ".join(output)


def _shorten_list(output: list[str], closed: _BracketLevel, level: _BracketLevel) -> None:
    items = output[closed.start :]
    if closed.opened_by == "in":
        if all(item.lower() in _ALLOWED_IN_LIST for item in items):
            output[closed.start :] = ("(", PLACEHOLDER, ")")
        return
    row = " ".join(PLACEHOLDER if item.lower() in _CONSTANTS else item for item in items)
    if output[closed.start - 1] != ",":
        level.seen_rows.clear()
    if row in level.seen_rows:
        del output[closed.start - 1 :]
    else:
        level.seen_rows.add(row)
        output[closed.start :] = (row,)


def _is_plain_call(tokens: LexedText) -> bool:
    """Return whether the whole text is a T-SQL EXEC of a named procedure that neither runs SQL nor renames objects."""
    if tokens.dialect != "tsql" or tokens.keys[0] not in ("exec", "execute"):
        return False
    last = tokens.name_end(1)
    if not tokens.is_name(last) or tokens.value(last).lower().startswith(("@", "sp_exec", "sp_rename")):
        return False
    return all(key in _ALLOWED_IN_ARGUMENTS or key[0] == "@" for key in tokens.keys[last + 1 :])


def _takes_names(tokens: LexedText, bracket: int, clause: str) -> bool:
    """Return whether a bracket opens the arguments of a table function, or of a function that takes names or SQL."""
    function = tokens.key(bracket - 1)
    if _FUNCTIONS_THAT_TAKE_NAMES.fullmatch(function):
        return True
    if function in _XML_METHODS and tokens.key(bracket - 2) == ".":  # Their XQuery can name columns and variables.
        return True
    if clause != "from" or function in _VALUE_SOURCES or not tokens.is_name(bracket - 1):
        return False
    return tokens.key(bracket - 2) in ("from", "join", "using", "lateral", "apply", "stream", ",", ".")


def _is_key(level: _BracketLevel) -> bool:
    """Return whether the current argument is a key or a path of a JSON function."""
    if level.argument % 2 == 0 and _TAKES_KEYS_AND_VALUES.fullmatch(level.opened_by):
        return True
    return level.argument > 0 and _TAKES_PATHS.fullmatch(level.opened_by) is not None


def _is_plain_value(tokens: LexedText, index: int, clause: str) -> bool:
    kind, before, after = tokens.keys[index], tokens.key(index - 1), tokens.key(index + 1)
    if kind == IN_LIST:
        return True
    start = index - 1 if kind == STRING and before in _STRING_PREFIXES else index
    before, earlier = tokens.key(start - 1), tokens.key(start - 2)
    if before not in _BEFORE_VALUE or (clause == "from" and before in (",", "(")):
        return False
    if (earlier, before) == ("location", "=") and tokens.key(start - 3) == "(" and tokens.dialect == "teradata":
        return False  # a file in an object store
    if (earlier, before) == ("*", "ilike"):
        return False  # the pattern chooses columns
    if _is_compared_with_literal(tokens, index):
        return False  # `DELETE ... WHERE 1 = 1` empties its table, and `WHERE 1 = 0` does not
    if before == "[" and after == "]" and earlier != "array":
        return False  # a member of a struct or an array
    if kind == NUMBER:
        ordinal = clause == "by" and before in (",", "(", "all", "distinct")
        # BigQuery allows hyphens in a project's name.
        return not ordinal and not (before == "-" and tokens.dialect == "bigquery" and after in ("-", "."))
    if start != index and before in ("select", ",", "distinct") and tokens.dialect in ("tsql", "mysql", None):
        # What looks like a prefixed string may be a one-letter column and its alias.
        return tokens.keys[start] == "n" and after != "="
    json_member = (before == ">" and earlier in ("-", ">", "#")) or (after == ":" and tokens.key(index + 2) != ":")
    alias = after == "=" and before in ("select", ",", "distinct")
    return not (json_member or alias or (after == ":" and tokens.key(index + 3) in ("regclass", "")))


def _is_compared_with_literal(tokens: LexedText, index: int) -> bool:
    """Say whether a literal is one side of a comparison of two literals that starts a WHERE."""
    for left in (index, index - 2):
        if {tokens.key(left), tokens.key(left + 2)} <= {NUMBER, STRING} and tokens.key(left + 1) == "=":
            before = next((key for key in reversed(tokens.keys[max(left - 9, 0) : left]) if key != "("), "")
            return before == "where" and tokens.key(left + 3) not in ("and", "or")
    return False
