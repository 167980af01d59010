"""Go through a client's script, keeping track of quotes, comments and where statements start and end."""

import re
from functools import lru_cache
from typing import ClassVar

from headwater_parsers.sql.lexical.clients.query_values import QueryValues, result_names
from headwater_parsers.sql.lexical.clients.unset_variables import as_word
from headwater_parsers.sql.lexical.tokens import QUOTED, STRING, lexer_for

# Shells, Flyway and many schedulers fill in `${name}`, whatever the client.
BRACED_VARIABLE = r"\$\{[\w.:-]{1,200}\}"
_VARIABLE_NAME = re.compile(r"\w(?:[\w.:-]*\w)?")
_NAME_GOES_ON = re.compile(r"[\w.]")
_INDENT = re.compile(r"[ \t]*")
_MAX_SUBSTITUTED_CHARS = 4 * 2**20  # variables that are defined by each other can double in length on every line

# The reader writes this word and a command's name in place of a command that moves data in a way that it cannot follow.
UNFOLLOWED_COMMAND = "CLIENT_COMMAND"

_SHELL_PREFIX = re.compile(
    r"(?::?!!|\\!|!(?:system|sh)\b|!|\.[ \t]?(?:os|shell|system)\b|host?\b|ho\b|system\b)?", re.I
)
_SHELL_QUOTES = re.compile(r"""'[^']*'|"[^"]*"|\d?>&\d""")
# These shell commands print or look after files. The last are Beeline's own, which also start with `!`.
_HOUSEKEEPING = re.compile(
    r"""\s*(?:\S*/)?(?:$|(?:(?:hadoop\s+|hdfs\s+)?d?fs\s+-(?:mkdir|rm\w*|ls\w*|du|ch\w+|test|touchz?|count|stat|cat)
    |echo|printf|date|time|pwd|cd|ls|dir|cls|clear|cat|type|head|tail|wc|grep|sleep|pause|hostname|whoami|true|exit|less|more
    |mkdir|md|rm|rmdir|del|touch|chmod|chown|mv|move|ren|cp|copy|g?(?:un)?zip|tar|mailx?|export|set
    |connect|reconnect|close\w*|quit|q|tables?|columns|describe|outputformat|verbose|brief|help|history|autocommit
    |commit|properties)(?![\w.-]))""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_REPORT = re.compile(r"/dev/.*|off|out|nul|stdout|stderr|", re.IGNORECASE)
_QUERY = re.compile(r"[\s(]*(?:select|with(?!\s+(?:function|procedure)\b))\b(?!.*\binto\b)", re.IGNORECASE | re.DOTALL)
_FILE_ARGUMENT = re.compile(r"""\s*(?:'([^'\n]*)'|"([^"\n]*)"|([^\s;]*))""")


class ScriptReader:
    """Reads a script whose client has no commands. A subclass adds the commands and variables of one client."""

    # A script needs reading only if it has one of these strings, or matches this pattern after a line break.
    hints: ClassVar[tuple[str, ...]] = ()
    line_hint: ClassVar[re.Pattern[str] | None] = None
    variable: ClassVar[str] = BRACED_VARIABLE
    inline_command: ClassVar[str] = "(?!)"  # the start of a command that can be anywhere in a line
    substitutes_in_quotes: ClassVar[bool] = True

    def __init__(self, script: str, dialect: str | None, variables: dict[str, str]) -> None:
        self.script, self.variables = script.removeprefix("\ufeff"), variables
        self.delimiter = ";"
        self.statement_start: int | None = None  # the offset of the statement that has begun and not ended
        self.column_variables: dict[str, str] = {}  # the variable that each column of a query's result is put in
        self.reports_once = False  # only the next query's result goes to the report's file
        self._dialect = dialect
        self._report_file = ""  # where the client writes the results of queries
        self._query_values = QueryValues()
        self._first_piece = 0  # the index in `_output` at which the current statement starts
        self._output: list[str] = []
        self._substituted_chars = 0

    @classmethod
    def may_apply(cls, script: str) -> bool:
        """Say whether a text may be more than plain SQL. This runs for every statement of history, so it is quick."""
        for hint in cls.hints:
            if hint in script:
                return True
        return "${" in script or bool(cls.line_hint and cls.line_hint.search("\n" + script.removeprefix("\ufeff")))

    def read(self) -> str:
        """Return the SQL that the client would send."""
        script, position = self.script, 0
        while position < len(script):
            if self.statement_start is None or script[position - 1] == "\n":
                start = _INDENT.match(script, position).end()  # type: ignore[union-attr]
                if (end := self.read_command(start)) is not None:
                    position = end
                    continue
            pattern = _next_mark(self._dialect, self.delimiter, self.variable, self.inline_command)
            match = pattern.search(script, position)
            self._copy(position, match.start() if match else len(script))
            position = self._read_mark(match) if match else len(script)
        self.export_query("\n")
        return "".join(self._output)

    def _read_mark(self, match: re.Match[str]) -> int:
        start, end = match.span()
        if match["delimiter"]:
            self.export_query()
            self._output.append(";")
            return self.after_delimiter(end)
        if match["command"]:
            return self.read_inline_command(start, end)
        if match["line"]:
            self._output.append("\n")
        elif match["variable"]:
            self.begin_statement(start)
            value = self.value_of(match[0])
            value = self._value_from_query(match[0], match) if value is None else value
            self._output.append(self.unset_variable(match) if value is None else value)
        elif kind := lexer_for(self._dialect).kind_of(match[0]):
            self.begin_statement(start)
            substitutes = self.substitutes_in_quotes or "${" in match[0]
            text = self.substitute(match[0], in_name=kind == QUOTED) if substitutes else match[0]
            if substitutes and kind == STRING and self._query_values.subqueries:
                values = [self._value_from_query(one[0], match) for one in re.finditer(self.variable, text)]
                text = f"({' || '.join([text, *filter(None, values)])})" if any(values) else text
            self._output.append(text)
        else:
            self._output.append(match[0])
        return end

    def _value_from_query(self, reference: str, place: re.Match[str]) -> str | None:
        if not self._query_values.subqueries or _NAME_GOES_ON.match(self.script, place.end()):
            return None
        start = self.statement_start or 0
        return self._query_values.value(
            self.name_of(reference), self.script[start : start + 2000], self.preceding_sql()
        )

    def _copy(self, start: int, end: int) -> None:
        code = self.script[start:end]
        if self.statement_start is None and code.strip():
            self.begin_statement(end - len(code.lstrip()))
        self._output.append(code)

    def begin_statement(self, start: int) -> None:
        if self.statement_start is None:
            self.statement_start, self._first_piece = start, len(self._output)

    def report_to(self, path: str, *, is_data: bool = False) -> None:
        """Send the results of later queries to a file, or to a program after `|`. An empty path takes them back.

        A `.log` is the record of a run and no dataset, unless the command or a setting shows that it `is_data`.
        """
        path = unquoted(path.strip().rstrip(";")).replace("\\", "/")
        is_log = path.lower().endswith(".log") and not is_data
        is_shown = path.startswith("|") and _is_housekeeping(path)
        self._report_file = "" if is_log or is_shown or _NO_REPORT.fullmatch(path) else path

    def export_query(self, separator: str = "") -> None:
        """If the statement that is ending is a query whose result goes to variables or a file, make it write there."""
        if self.statement_start is None or not (self._report_file or self.column_variables):
            return
        query = "".join(self._output[self._first_piece :])
        if not _QUERY.match(query):
            return
        statements, names = [], result_names(query) if self.column_variables else set()
        if columns := {variable: column for column, variable in self.column_variables.items() if column in names}:
            for variable in columns:
                self.define(variable, None)
            table = self._query_values.keep(columns)
            statements, query = [f"CREATE TEMP TABLE {table} AS {query}{separator}"], f"SELECT * FROM {table}"
        if self._report_file:
            target = "PROGRAM ''" if self._report_file[0] == "|" else as_string(self._report_file)
            statements.append(f"COPY ({query}{separator}) TO {target}")
            self._report_file = "" if self.reports_once else self._report_file
        if statements:
            self._output[self._first_piece :] = ["; ".join(statements)]

    def read_command(self, start: int) -> int | None:
        """Read the command at the start of a line or statement, if there is one, and return where it ends."""
        return None

    def read_inline_command(self, start: int, end: int) -> int:
        """Read the command whose start matched `inline_command`, and return where it ends."""
        return self.replace(start, end)

    def after_delimiter(self, position: int) -> int:
        """End the statement, and return where reading goes on."""
        self.statement_start = None
        return position

    def unset_variable(self, match: re.Match[str]) -> str:
        """Return the SQL for a variable that has no value."""
        return as_word(self.name_of(match[0]))

    def name_of(self, reference: str) -> str:
        """Return the name of the variable in a reference such as `${Name}`."""
        name = _VARIABLE_NAME.search(reference)
        return name[0].lower() if name else ""

    def value_of(self, reference: str) -> str | None:
        """Return the text that replaces a reference to a variable, or None if it has no value."""
        value = self.variables.get(self.name_of(reference))
        self._substituted_chars += len(value or "")
        return value if self._substituted_chars <= _MAX_SUBSTITUTED_CHARS else None

    def substitute(self, text: str, *, in_name: bool = False) -> str:
        """Fill in the variables of a text. One with no value stays as it is, unless the text is a name."""

        def fill(match: re.Match[str]) -> str:
            value = self.value_of(match[0])
            return value if value is not None else as_word(self.name_of(match[0])) if in_name else match[0]

        return re.sub(self.variable, fill, text)

    def define(self, name: str, value: str | None) -> None:
        """Set a variable, or with None, forget its value."""
        self._query_values.subqueries.pop(self.name_of(name), None)
        if value is None:
            self.variables.pop(self.name_of(name), None)
        else:
            self.variables[self.name_of(name)] = re.sub(r"--[^\n']*\n|\r?\n", " ", value)

    def replace(self, start: int, end: int, sql: str = "") -> int:
        """Put some SQL, or nothing, in the place of part of the script, and return the end of that part."""
        self._output.append(sql + "\n" * (self.script.count("\n", start, end) - sql.count("\n")))
        return end

    def include(self, start: int, end: int, arguments: str) -> int:
        """Replace a command that runs another file with a statement that the analyser reports as a gap."""
        path = "".join(filter(None, _FILE_ARGUMENT.match(arguments).groups()))  # type: ignore[union-attr]
        self.end_statement()
        return self.replace(start, end, f"EXECUTE IMMEDIATE FROM {as_string(path.replace(chr(92), '/'))};")

    def skip_shell(self, start: int, end: int) -> int:
        """Skip a command for the operating system. It is reported as a gap, unless it is known to load nothing."""
        command = _SHELL_PREFIX.sub("", self.script[start:end], count=1)
        return self.replace(start, end, "" if _is_housekeeping(command) else self._alone("DO LANGUAGE shell ''"))

    def unfollowed(self, start: int, end: int, command: str) -> int:
        """Replace a command that moves data with a statement that the analyser reports as a gap."""
        return self.replace(start, end, self._alone(f"{UNFOLLOWED_COMMAND} {as_string(command)}"))

    def _alone(self, statement: str) -> str:
        self.end_statement()
        return f";{statement};"

    def end_statement(self) -> None:
        """End the statement that has begun, if any."""
        if self.statement_start is not None:
            self.export_query()
            self._output.append(";")
            self.statement_start = None

    def line_end(self, position: int) -> int:
        """Return the offset of the next line break, or of the end of the script."""
        end = self.script.find("\n", position)
        return len(self.script) if end < 0 else end

    def preceding_sql(self) -> str:
        """Return the last few characters of the SQL so far."""
        return "".join(piece[-40:] for piece in self._output[-8:])


def _is_housekeeping(command: str) -> bool:
    programs = re.split(r"[;|&`]|\$\(", _SHELL_QUOTES.sub("x", unquoted(command.strip().rstrip(";"))))
    return all(map(_HOUSEKEEPING.match, programs))


def any_case(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that ignores case."""
    return re.compile(pattern, re.IGNORECASE)


def unquoted(text: str) -> str:
    """Return a command's argument without the quotes around it."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1].replace(text[0] * 2, text[0])
    return text


def as_string(text: str) -> str:
    """Return a text as a string literal."""
    return "'" + text.replace("'", "''") + "'"


@lru_cache(maxsize=128)
def _next_mark(dialect: str | None, delimiter: str, variable: str, inline_command: str) -> re.Pattern[str]:
    marks = (
        rf"(?P<delimiter>{re.escape(delimiter)})|(?P<line>\n)|(?P<command>{inline_command})|(?P<variable>{variable})"
    )
    return re.compile(f"{marks}|{lexer_for(dialect).quote_or_comment}", re.DOTALL)
