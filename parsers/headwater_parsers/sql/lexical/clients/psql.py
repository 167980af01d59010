"""The commands and variables of psql."""

import re
from functools import cached_property

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.lexical.clients.query_values import result_names
from headwater_parsers.sql.lexical.clients.reader import BRACED_VARIABLE, ScriptReader, any_case, unquoted
from headwater_parsers.sql.lexical.clients.unset_variables import as_word


class Psql(ScriptReader):
    """psql, which also reads the output of pg_dump."""

    hints = ("\\", "stdin", "STDIN")
    variable = rf"""{BRACED_VARIABLE}|(?<![:\]\[)]):(?:[^\W\d]\w*|'\w+'|"\w+")"""
    inline_command = r"\\"
    substitutes_in_quotes = False

    _VARIABLE_HINT = any_case(r""":(?<![:\w"']:)['"a-z_]""")
    _COMMAND = re.compile(r"""\\([a-zA-Z_]+\+?|\S?)((?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|`[^`\n]*`|[^\\\n])*)""")
    _ARGUMENT = re.compile(r"""(?:'(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`|[^\s'"`])+""")
    _ARGUMENT_PIECE = re.compile(rf"""{variable}|'(?:[^'\\]|\\.|'')*'|"[^"]*"|`[^`]*`|.""")
    _BEFORE_NAME = any_case(r"(?:\.|\b(?:from|join|into|table|update|view|exists|schema|truncate|copy|to)\s+)\Z")
    _BARE_PATH = any_case(r"\b(from|to)\s+(?!p?std(?:in|out)\b|program\b)([^\s'():]+)(?=[^()]*(?:\([^()]*\))?[\s;]*$)")
    _FROM_STDIN = any_case(r"copy\s[^;]*?\bfrom\s+stdin\b")
    _END_OF_DATA = re.compile(r"^\\\.[ \t\r]*$", re.MULTILINE)
    _MOVES_DATA = any_case(r"\b(?:insert|update|merge|copy|call|rename|create\s[^']*\b(?:table|view))\b")
    _SENDS = word_set("g gx gset gexec gdesc watch crosstabview ;")
    _TAKES_WHOLE_LINE = word_set("copy ! ef ev sf sv h help o out")

    _open_conditions = 0
    _has_end_of_data = True

    @classmethod
    def may_apply(cls, script: str) -> bool:
        return super().may_apply(script) or cls._VARIABLE_HINT.search(script) is not None

    @cached_property
    def _used(self) -> set[str]:
        return set(map(self.name_of, re.findall(self.variable, self.script)))

    def name_of(self, reference: str) -> str:
        return reference.strip("${}:'\"")

    def value_of(self, reference: str) -> str | None:
        value, quote = super().value_of(reference), reference[-1]
        return quote + value.replace(quote, quote * 2) + quote if value is not None and quote in "'\"" else value

    def unset_variable(self, match: re.Match[str]) -> str:
        """Outside a name, `:x` stays as it is, because it may be a driver's placeholder or part of an array's slice."""
        name, is_glued = self.name_of(match[0]), self.script[match.start() - 1 : match.start()] == "_"
        if match[0][-1] == "'":
            return f"'${{{name}}}'"
        is_name = match[0][-1] in '"}' or self.script.startswith(".", match.end())
        return as_word(name) if is_name or is_glued or self._BEFORE_NAME.search(self.preceding_sql()) else match[0]

    def after_delimiter(self, position: int) -> int:
        start, self.statement_start = self.statement_start, None
        return position if start is None else self._skip_data(start, position)

    def _skip_data(self, start: int, end: int) -> int:
        """Skip the rows that follow a COPY from standard input."""
        if self._has_end_of_data and self._FROM_STDIN.match(self.script, start, end):
            if last := self._END_OF_DATA.search(self.script, end):
                return self.replace(end, last.end())
            self._has_end_of_data = False
        return end

    def read_inline_command(self, start: int, end: int) -> int:
        match = self._COMMAND.match(self.script, start)
        assert match
        command, end = match[1].lower(), match.end()
        if command == "\\":  # SQL follows the commands on this line
            return start + 2
        if command in self._SENDS:
            self._send(command, match[2].strip(), start)
            return start + 2 if command == ";" else end
        if command in self._TAKES_WHOLE_LINE:
            end = self.line_end(start)
        if command in ("i", "ir", "include", "include_relative"):
            return self.include(start, end, match[2])
        if command in ("o", "out"):
            self.end_statement()
            self.report_to(self._path(self.script[match.end(1) : end]))
            return end
        if command == "!":
            return self.skip_shell(start, end)
        if command == "copy":
            self.end_statement()
            sql = self._BARE_PATH.sub(r"\1 '\2'", self.script[start + 1 : end].rstrip("; \t\r"))
            self.replace(start, end, Psql(sql, "postgres", self.variables).read().partition(" --")[0] + ";")
            return self._skip_data(start + 1, end)
        values = [self._evaluate(argument) for argument in self._ARGUMENT.findall(match[2])]
        if command in ("c", "connect"):
            self.end_statement()
            return self.replace(start, end, self._connect(values))
        self._open_conditions += (command == "if") - (command == "endif")
        if command == "set" and values and values[0]:
            value = None if None in values else "".join(filter(None, values[1:]))
            is_doubtful = self._open_conditions > 0 and self.variables.get(values[0], value) != value
            self.define(values[0], None if is_doubtful else value)
        elif command in ("unset", "getenv", "prompt") and values:
            self.define(values[-1 if command == "prompt" else 0] or "", None)
        return end

    def _send(self, command: str, prefix: str, position: int) -> None:
        query = self.script[position if self.statement_start is None else self.statement_start : position]
        report_file = self._report_file
        if command in ("gset", "gexec", "gdesc"):
            self.report_to("")
        elif command in ("g", "gx") and (path := self._path(re.sub(r"^\([^)]*\)", "", prefix))):
            self.report_to(path, is_data=True)
        if command == "gset":
            for word in re.findall(r"(?<![\w:])(?<!:['\"])\w+", query):
                self.define(prefix + word, None)
            self.column_variables = {name: prefix + name for name in result_names(query) if prefix + name in self._used}
        self.end_statement()
        self._report_file, self.column_variables = report_file, {}
        if command == "gexec" and (not query or self._MOVES_DATA.search(query)):
            self.replace(position, position, f"EXECUTE IMMEDIATE {as_word('gexec')};")

    def _path(self, arguments: str) -> str:
        if arguments.lstrip().startswith("|"):
            return arguments
        first = self._ARGUMENT.search(arguments)
        return (self._evaluate(first[0]) or as_word("file")) if first else ""

    def _evaluate(self, argument: str) -> str | None:
        """Return the value of a command's argument, or None if it comes from the shell or an unset variable."""
        value = ""
        for piece in self._ARGUMENT_PIECE.findall(argument):
            if len(piece) > 1 and piece[0] in ":$`":
                if piece[0] == "`" or (text := self.value_of(piece)) is None:
                    return None
                value += text
            else:
                value += unquoted(piece).replace("\\'", "'") if piece[0] == "'" else piece
        return value

    def _connect(self, values: list[str | None]) -> str:
        """A new connection has no temp tables and no settings."""
        database = next((value for value in values if not (value or "").startswith("-reuse")), "-")
        if database == "-":
            return "DISCARD ALL;"
        name = unquoted(database or as_word("database")).rstrip(";")
        if "=" in name or "://" in name:
            found = re.search(r"dbname\s*=\s*'?([^\s']+)|://[^/]*/([^?]+)", name)
            name = found[1] or found[2] if found else as_word("database")
        return f'DISCARD ALL; USE CATALOG "{name.replace(chr(34), "")}";'
