"""Read the header of a procedure, function, package, type, trigger, task or pipe, and find its body."""

from dataclasses import dataclass, field

from headwater_parsers.sql.dialects import DialectRules, word_set
from headwater_parsers.sql.text.parameters import Parameter, read_parameters
from headwater_parsers.sql.text.plsql import next_lone_slash
from headwater_parsers.sql.text.tokens import STRING, NamePart, TokenCursor, TokenSpan

_ROUTINE_KINDS = word_set("PROCEDURE PROC FUNCTION TRIGGER TASK PIPE EVENT MACRO RULE PACKAGE TYPE")
_MODIFIERS = word_set(
    """OR REPLACE ALTER TEMP TEMPORARY SECURE EDITIONABLE NONEDITIONABLE CONSTRAINT AGGREGATE EXTERNAL FORCE"""
)
_METHOD_MODIFIERS = word_set("MEMBER STATIC CONSTRUCTOR OVERRIDING FINAL INSTANTIABLE NOT MAP ORDER")
_STARTS_BARE_BODY = frozenset({"INSERT", "UPDATE", "DELETE", "CALL"})
SQL_LANGUAGES = frozenset({"SQL", "PLPGSQL"})
PACKAGE_KINDS = frozenset({"PACKAGE", "PACKAGE BODY", "TYPE BODY"})


@dataclass(slots=True)
class TriggerHeader:
    """What fires a trigger or a rule, and the function that it runs if it has no body of its own."""

    table: list[NamePart] | None = None
    row_names: dict[str, str] = field(default_factory=lambda: {"new": "new", "old": "old"})
    table_names: list[NamePart] = field(default_factory=list)  # these stand for all the changed rows
    function: list[NamePart] | None = None
    arguments: tuple[str, ...] = ()
    is_after: bool = False  # the row is already stored, so an assignment to NEW changes nothing


@dataclass(slots=True)
class RoutineHeader:
    """What a routine's definition says before its body, and where the body is."""

    kind: str
    name: list[NamePart] | None = None
    parameters: tuple[Parameter, ...] = ()  # for a TYPE, its columns
    language: str = "SQL"
    executes_as_caller: bool = False
    return_type: TokenSpan | None = None
    result_columns: tuple[Parameter, ...] = ()  # those of RETURNS TABLE
    result_table: str = ""  # the table variable that a T-SQL function fills and returns
    quoted_body: str | None = None  # the body, if it is a string
    expression: TokenSpan | None = None  # the body, if it is one expression or query
    body_start: int | None = None  # the index of the body's first token, if the body is statements
    end: int | None = None  # the index after the definition, if that is not the next semicolon
    trigger: TriggerHeader | None = None
    persistent: bool = True  # other sessions can call the routine
    imports_code: bool = False  # part of the code is in files outside the definition

    @property
    def has_body(self) -> bool:
        """Whether this defines the routine, and does not merely announce it as a package's specification does."""
        bodies = (self.quoted_body, self.expression, self.body_start)
        return self.language not in SQL_LANGUAGES or any(body is not None for body in bodies)


def read_routine_header(text: TokenSpan, start: int, end: int, rules: DialectRules) -> RoutineHeader | None:
    """Return the header of the routine whose definition begins at `start`, if any. `end` is the next semicolon."""
    index = _kind_index(text, start, end, rules)
    if index is None:
        return None
    tokens = text.part(start, end)
    cursor = TokenCursor(tokens, index - start + 1)
    kind = "PROCEDURE" if text.words[index] == "PROC" else text.words[index]
    if kind in ("PACKAGE", "TYPE") and cursor.match("BODY"):
        kind += " BODY"
    _ = cursor.match("IF", "NOT", "EXISTS") or cursor.match("IF", "EXISTS")
    anonymous = text.words[start] == "WITH"
    header = RoutineHeader(
        kind, TokenCursor(tokens, 1).read_name() if anonymous else cursor.read_name(rules.dashed_names)
    )
    header.persistent = not (
        anonymous
        or {"TEMP", "TEMPORARY"}.intersection(text.words[start:index])
        or (header.name and (header.name[0][0].lower() == "pg_temp" or header.name[-1][0].startswith("#")))
    )
    if kind == "TYPE":
        return _read_type(header, cursor, start, rules)
    if kind in ("TRIGGER", "RULE"):
        header.trigger = TriggerHeader()
    header.parameters = read_parameters(_parameter_list(cursor, rules), rules, typed=not _is_macro(kind, rules))
    if kind == "MACRO":
        header.kind = "PROCEDURE" if rules.execute_calls else "FUNCTION"
    if kind == "MACRO" and rules.execute_calls:
        _read_teradata_macro(header, text, start + cursor.index)
    else:
        _read_options(header, tokens, cursor.index, rules)
        header.body_start = None if header.body_start is None else start + header.body_start
    if header.language == "WRAPPED":
        header.end = next_lone_slash(text, start)
    return header


def _kind_index(text: TokenSpan, start: int, end: int, rules: DialectRules) -> int | None:
    """Return the index of the word that says what kind of routine a statement defines, if it defines one."""
    first, index = text.words[start], start
    if first == "WITH":
        return start + 3 if text.words[start + 2 : start + 4] == ["AS", "PROCEDURE"] else None
    if first not in ("CREATE", "ALTER", "REPLACE"):
        # PL/SQL has no CREATE before a nested routine, nor in the source that its catalog keeps.
        while rules.plsql and text.word(index) in _METHOD_MODIFIERS:
            index += 1
        is_header = text.word(index) in ("PROCEDURE", "FUNCTION", "PACKAGE", "TRIGGER")
        is_header = is_header or text.words[index : index + 2] == ["TYPE", "BODY"]
        return index if rules.plsql and is_header and text.word(index + 1) not in (":=", ".", "(") else None
    index += 1
    while text.word(index) in _MODIFIERS:
        index += 1
    if text.word(index) == "DEFINER":
        index = next((n for n in range(index, min(index + 9, end)) if text.words[n] in _ROUTINE_KINDS), index)
    index += text.words[index : index + 2] == ["TABLE", "FUNCTION"]
    kind = text.word(index)
    if kind not in _ROUTINE_KINDS or text.word(index + 1) == "TABLE" or (kind == "PACKAGE" and not rules.plsql):
        return None
    return None if first == "ALTER" and not rules.tsql_batches and kind not in ("TASK", "EVENT") else index


def _is_macro(kind: str, rules: DialectRules) -> bool:
    return kind in ("MACRO", "FUNCTION") and rules.files_as_tables


def _parameter_list(cursor: TokenCursor, rules: DialectRules) -> TokenSpan | None:
    tokens = cursor.statement
    if not (rules.tsql_batches and cursor.word == "@"):
        return cursor.read_parenthesised()
    start = cursor.index
    ends = (
        index
        for index in tokens.top_level_indexes(start)
        if tokens.words[index] in ("AS", "WITH", "FOR") and "@" not in (tokens.word(index - 1), tokens.word(index - 2))
    )
    cursor.index = next(ends, len(tokens))
    return tokens.part(start, cursor.index)


def _read_type(header: RoutineHeader, cursor: TokenCursor, start: int, rules: DialectRules) -> RoutineHeader | None:
    """Read a type that has columns, or any type of Oracle's. No other matters to lineage."""
    _ = cursor.match("FORCE"), cursor.match("AUTHID") and cursor.match_any(("DEFINER", "CURRENT_USER"))
    has_columns = cursor.match_any(("AS", "IS")) and cursor.word != "VARRAY"
    cursor.match_any(("TABLE", "OBJECT"))
    if not (has_columns and (group := cursor.read_parenthesised())):
        # The constructor of a collection or of a subtype takes any number of values.
        header.parameters = (Parameter("", cursor.rest(), "variadic"),)
        return header if rules.plsql else None
    others = _METHOD_MODIFIERS | {"PRIMARY KEY", "UNIQUE", "INDEX", "CHECK", "CONSTRAINT"}
    header.parameters = tuple(
        column
        for column in read_parameters(group, rules)
        if column.name and (column.quoted or column.name.upper() not in others)
    )
    if rules.tsql_batches:
        _ = cursor.statement.word(cursor.index + 1) == "(" and cursor.match("WITH") and cursor.read_parenthesised()
        header.end = start + min(cursor.index, len(cursor.statement))
    return header


def _read_teradata_macro(header: RoutineHeader, text: TokenSpan, index: int) -> None:
    """The statements of a macro are in parentheses, with their semicolons."""
    if text.words[index : index + 2] == ["AS", "("]:
        close = text.closing_bracket(index + 1)
        header.quoted_body, header.end = text.part(index + 2, close).text(), min(close + 1, len(text))


def _read_options(header: RoutineHeader, tokens: TokenSpan, start: int, rules: DialectRules) -> None:
    """Read what follows the parameters, up to the start of a body that is not quoted."""
    for index in tokens.top_level_indexes(start):
        word, before, after = tokens.words[index], tokens.words[index - 1], tokens.word(index + 1)
        if header.trigger and _read_trigger_option(header.trigger, tokens, index, header.kind):
            continue
        if word == "LANGUAGE" and after:
            header.language = tokens.tokens[index + 1].text.upper().partition(" ")[0]  # SQL SECURITY is one token
        elif word == "WRAPPED" and rules.plsql:
            header.language = word
            return
        elif word in ("IMPORTS", "USING") and header.kind in ("PROCEDURE", "FUNCTION"):
            header.imports_code = True
            header.language = "JAVA" if word == "USING" else header.language
        elif word in ("REMOTE", "LAMBDA", "API_INTEGRATION") and header.kind == "FUNCTION":
            header.language = "EXTERNAL"
            return
        elif (
            word == "AS"
            and after == STRING
            and (rules.overwrites_partitions or rules.connector_tables)
            and index == start
            and tokens.word(index - 1) != ")"
        ):
            header.language = "JAVA"  # Hive's, Spark's and Flink's `AS 'class'`
            return
        elif word == "AUTHID":
            header.executes_as_caller = after == "CURRENT_USER"
        elif word == ("RETURN" if rules.plsql else "RETURNS") and after != "NULL":
            _read_return_type(header, TokenCursor(tokens, index + 1), rules)
        elif word == "AS" and before in ("EXECUTE", "EXEC"):
            header.executes_as_caller = after in ("CALLER", "RESTRICTED")
        elif word == "AS" and after == STRING and not _is_macro(header.kind, rules):
            header.quoted_body = tokens.tokens[index + 1].text
        elif word in ("AS", "IS") and after in ("EXTERNAL", "LANGUAGE"):
            header.language = tokens.word(index + 2) if after == "LANGUAGE" else "C" if rules.plsql else "CLR"
            return
        elif header.quoted_body is None and _find_body(header, tokens, index, rules):
            return


def _read_return_type(header: RoutineHeader, cursor: TokenCursor, rules: DialectRules) -> None:
    tokens = cursor.statement
    if cursor.match("@") and cursor.word:
        header.result_table = tokens.tokens[cursor.index].text
        cursor.index += 1
    cursor.match("SETOF")
    start = cursor.index
    if not cursor.match("TABLE"):
        cursor.read_name()
        cursor.index += 2 * (cursor.word == "%")
        header.return_type = tokens.part(start, cursor.index)
    elif cursor.word == "<":
        end = next((n for n in range(start, len(tokens)) if tokens.words[n] in ("AS", "OPTIONS")), len(tokens))
        header.result_columns = read_parameters(tokens.part(start + 2, end - 1), rules)
    elif header.result_table:
        header.return_type = cursor.read_parenthesised()
    else:
        header.result_columns = read_parameters(cursor.read_parenthesised(), rules)


def _read_trigger_option(trigger: TriggerHeader, tokens: TokenSpan, index: int, kind: str) -> bool:
    """Read the part of a trigger's header that starts at an index, and return whether there was one."""
    word, before = tokens.words[index], tokens.words[index - 1]
    cursor = TokenCursor(tokens, index + 1)
    if word == ("TO" if kind == "RULE" else "ON") and trigger.table is None:
        if cursor.word not in ("DATABASE", "SCHEMA", "ALL"):
            trigger.table = cursor.read_name()
    elif word in ("AFTER", "INSTEAD") and kind == "TRIGGER":
        trigger.is_after = True
    elif word in ("NEW", "OLD") and "REFERENCING" in tokens.words[:index]:
        is_table = cursor.match_any(("TABLE", "ROW")) == "TABLE"
        cursor.match("AS")
        if name := cursor.read_name():
            if is_table:
                trigger.table_names.append(name[0])
            else:
                trigger.row_names[word.lower()] = name[0][0]
    elif word in ("FUNCTION", "PROCEDURE") and before == "EXECUTE":
        trigger.function = cursor.read_name()
        group = cursor.read_parenthesised()
        trigger.arguments = tuple(part.tokens[0].text for part in group.split(",")) if group else ()
    else:
        return word == "AS" and before in ("NEW", "OLD", "TABLE", "ROW", "PARENT") and "REFERENCING" in tokens.words
    return True


def _find_body(header: RoutineHeader, tokens: TokenSpan, index: int, rules: DialectRules) -> bool:
    """Record the body that starts at or just after an index, and return whether one does."""
    word, before, after, kind = tokens.words[index], tokens.words[index - 1], tokens.word(index + 1), header.kind
    is_procedural = rules.tsql_batches or rules.plsql
    if kind == "RULE":
        header.body_start = index + 1 + (after in ("ALSO", "INSTEAD")) if word == "DO" else None
    elif kind == "FUNCTION" and not is_procedural and word in ("AS", "RETURN") and after not in ("BEGIN", "DECLARE"):
        body = tokens.part(index + 1 + (after == "TABLE"))
        if (arrow := body.find(("->",))) is not None and not header.parameters and rules.lateral_aliases != "never":
            group = TokenCursor(body).read_parenthesised() or body.part(0, arrow)  # ClickHouse's `(x, y) -> x + y`
            header.parameters, body = read_parameters(group, rules, typed=False), body.part(arrow + 1)
        header.expression = body.part(0, body.find(("OPTIONS",)))
    elif word == "BEGIN" or (word == "RETURN" and rules.tsql_batches):
        header.body_start = index
    elif (
        (word == "AS" and before != "SELF")
        or (word == "IS" and rules.declare_sections and kind != "TRIGGER")
        or (word, kind) == ("DO", "EVENT")
    ):
        header.body_start = index + 1
    elif kind == "TRIGGER" and rules.plsql and word in ("DECLARE", "CALL", "COMPOUND"):
        header.body_start = index
    elif not is_procedural and (kind == "PROCEDURE" or before == "ROW"):
        is_statement = word in _STARTS_BARE_BODY or word == ("SELECT" if kind == "PROCEDURE" else "SET")
        header.body_start = index if is_statement else None
    return header.body_start is not None or header.expression is not None
