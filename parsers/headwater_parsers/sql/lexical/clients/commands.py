"""The commands, terminators and variables of the simpler clients, and the reader for each client."""

import re
from collections.abc import Mapping

from headwater_parsers.sql.dialects import Client
from headwater_parsers.sql.lexical.clients.bteq import Bteq
from headwater_parsers.sql.lexical.clients.psql import Psql
from headwater_parsers.sql.lexical.clients.reader import BRACED_VARIABLE, ScriptReader, any_case, as_string, unquoted
from headwater_parsers.sql.lexical.clients.sqlplus import SqlPlus
from headwater_parsers.sql.lexical.clients.unset_variables import as_word


class Sqlcmd(ScriptReader):
    """sqlcmd. Its GO is left in place, because a batch is also the scope of variables and of a routine's body."""

    _NAMES = "setvar|r|on error|connect|out|error|exit|quit|reset|list|listvar|perftrace|xml|help|ed|serverlist"
    _COMMAND = any_case(rf"""(?::(?:{_NAMES})\b|:?!!)(?:(?<=setvar)[ \t]+([\w-]+)[ \t]*("(?:[^"\n]|"")*"|\S*))?.*""")

    hints = ("$(",)
    line_hint = re.compile(r"\n[ \t]*[:!]")
    variable = rf"{BRACED_VARIABLE}|\$\([\w-]+\)"

    def read_command(self, start: int) -> int | None:
        if not (match := self._COMMAND.match(self.script, start)):
            return None
        if match[1]:
            self.define(match[1], self.substitute(unquoted(match[2]), in_name=True) if match[2] else None)
        elif match[0][:3].lower() in (":r ", ":r\t"):
            return self.include(start, match.end(), match[0][3:])
        elif match[0][:4].lower() == ":out":
            # T-SQL needs no semicolons, so the queries that the file gets cannot be told from the rest here.
            self.report_to(match[0][4:])
            is_export, self._report_file = bool(self._report_file), ""
            return self.unfollowed(start, match.end(), ":out") if is_export else match.end()
        return self.skip_shell(start, match.end()) if "!!" in match[0][:3] else match.end()


class SnowSql(ScriptReader):
    """SnowSQL and the Snowflake CLI."""

    _COMMAND = any_case(r"""!(?:define[ \t]+(\w+)[ \t]*=[ \t]*('[^'\n]*'|"[^"\n]*"|[^\s;]*)|[a-z]).*""")
    # The path is not quoted, so a `/*` in it would be taken for the start of a comment.
    _TRANSFER = any_case(
        r"(put|get|list|ls|remove|rm)\s+('(?:file:|@)[^']*'|(?:file:|@)[^\s;]*)\s*('[^']*'|[^\s;]*)[^;\n]*"
    )
    # Drivers upload their buffers from the system's temp folder, under a new name each time.
    _BUFFER = any_case(
        r"/var/folders/|/(?:tmp|appdata/local/temp|windows/temp)/(?:\S*?[/_.-])??"
        r"(?:tmp[\w.]{4}|placeholder|\d{9}|[0-9a-f]{8}-[0-9a-f]{4}-|[a-z]*\d+[a-z][a-z\d]{3}|[a-z]+\d{9})"
    )

    hints = ("&", "<%", "file://")
    line_hint = re.compile(r"\n[ \t]*![a-zA-Z]")
    variable = rf"{BRACED_VARIABLE}|&\{{ *[\w.]+ *\}}|(?<!&)&\w+|<% *[\w.]+ *%>"

    def read_command(self, start: int) -> int | None:
        if self.statement_start is not None:
            return None
        if transfer := self._TRANSFER.match(self.script, start):
            self.statement_start = start
            return self.replace(start, transfer.end(), self._as_copy(*transfer.groups()))
        if not (match := self._COMMAND.match(self.script, start)):
            return None
        if match[1]:
            self.define(match[1], self.substitute(unquoted(match[2]), in_name=True))
        command, _, arguments = match[0].partition(" ")
        if command.lower() in ("!source", "!load"):
            return self.include(start, match.end(), arguments)
        option, _, value = arguments.partition("=")
        if command.lower() == "!spool" or (command.lower(), option.strip().lower()) == ("!set", "output_file"):
            self.report_to(self.substitute(arguments if command.lower() == "!spool" else value, in_name=True))
        return self.skip_shell(start, match.end()) if command.lower() == "!system" else match.end()

    def _as_copy(self, verb: str, source: str, target: str) -> str:
        """Return a PUT or a GET as the COPY that has its lineage."""
        source, target = (self.substitute(unquoted(one), in_name=True).replace("\\", "/") for one in (source, target))
        if verb.lower() not in ("put", "get") or not target or self._BUFFER.search(f"{source[:300]} {target[:300]}"):
            return verb
        source, target = source.removeprefix("file://"), target.removeprefix("file://")
        if verb.lower() == "put" and "%" in target:  # The files in a table's stage can be loaded only into that table.
            return f"COPY INTO {target[1:].partition('/')[0].replace('%', '')} FROM {as_string(source)}"
        return f"COPY FILES INTO {as_string(target)} FROM {as_string(source)}"


class DotCommands(ScriptReader):
    """The shells of SQLite and DuckDB."""

    _COMMAND = any_case(r"""\.(?:import\s+(?:--(?:skip\s+\d+|\w+)\s+)*('[^']*'|"[^"]*"|\S+)[ \t]+([^\s;]+)|[a-z]).*""")

    line_hint = re.compile(r"\n\.[a-z]")

    def read_command(self, start: int) -> int | None:
        if self.statement_start is not None or not (match := self._COMMAND.match(self.script, start)):
            return None
        if match[0].startswith(".read "):
            return self.include(start, match.end(), match[0].removeprefix(".read"))
        if match[0].startswith((".shell ", ".system ")):
            return self.skip_shell(start, match.end())
        command, _, arguments = match[0].strip().partition(" ")
        if command in (".clone", ".restore"):
            return self.unfollowed(start, match.end(), command)
        if command in (".output", ".once"):
            self.reports_once = command == ".once"
            self.report_to(re.sub(r"^(?:\s*-\S+)*", "", arguments), is_data=self.reports_once)
        sql = f"COPY {match[2]} FROM {as_string(unquoted(match[1]))};" if match[1] else ""
        return self.replace(start, match.end(), sql)


class Beeline(ScriptReader):
    """Beeline and the shells of Hive and Spark, in which `SET name=value` defines `${name}`."""

    _SET = any_case(r"set\s+(?!var(?:iable)?\s)([\w.:-]+)\s*=((?:'[^'\n]*'|\"[^\"\n]*\"|\\;|[^;])*);?")
    _COMMAND = any_case(r"![a-z].*|(?:source|dfs|(?:add|delete|list)\s+(?:jar|file|archive)s?)\s[^;]*;?")
    _OPTION = any_case(r"(?:hive|spark|mapred|mapreduce|tez|yarn|parquet|fs|dfs|io)\.|use_cached_result|ansi_mode")
    _DECLARE = any_case(r"\bdeclare\s")

    line_hint = any_case(r"[\n;][ \t]*(?:!|(?:set|source|dfs|add|delete|list)\s)")

    def __init__(self, script: str, dialect: str | None, variables: dict[str, str]) -> None:
        super().__init__(script, dialect, variables)
        self._declares_variables = self._DECLARE.search(script) is not None

    def name_of(self, reference: str) -> str:
        return super().name_of(reference).removeprefix("hivevar:").removeprefix("hiveconf:").removeprefix("var:")

    def read_command(self, start: int) -> int | None:
        if self.statement_start is not None:
            return None
        if command := self._COMMAND.match(self.script, start):
            if command[0].lower().startswith(("source", "!run ")):
                return self.include(start, command.end(), command[0].split(maxsplit=1)[-1])
            if command[0].lower().startswith("!record"):
                self.report_to(self.substitute(command[0][len("!record") :], in_name=True))
                return command.end()
            return (
                self.skip_shell(start, command.end()) if command[0][0] in "!dD" else self.replace(start, command.end())
            )
        match = self._SET.match(self.script, start)
        if not match or (self._declares_variables and match[1].isidentifier()):
            return None
        value = self.substitute(match[2].strip())
        self.define(match[1], value if "'" in value else self.substitute(value, in_name=True))
        if self._OPTION.match(match[1]):
            return self.replace(start, match.end())
        # The assignment stays, because in query history the statements that use the variable arrive separately.
        literal = as_string(self.substitute(value, in_name=True).replace("\\", "\\\\").replace("'", '"'))
        return self.replace(start, match.end(), f"SET {as_word(self.name_of(match[1]))} = {literal};")


class Mysql(ScriptReader):
    """The mysql client, which also reads the output of mysqldump."""

    _DELIMITER = any_case(r"(?:delimiter[ \t]+|delimiter(?=[;$/|])|\\d[ \t]+)(\S+).*")
    _COMMAND = any_case(
        r"(?:(?:source|system|tee|notee|pager|nopager|prompt|charset|warnings|nowarning|quit)\b|\\[.!]).*"
    )
    _USE = any_case(r"(?:use|connect|\\u)[ \t]+(`[^`\n]+`|[\w$]+)[ \t\r]*(?=\n|\Z)")

    hints = ("\\", "/*!", "/*M!")
    line_hint = any_case(
        r"\n[ \t]*(?:delimiter|source|system|tee|notee|pager|prompt|charset|warnings|quit|use|connect)"
    )
    inline_command = r"\\[gGWwc]|/\*M?!\d*|\*/"  # the server runs the SQL in a comment that starts with `/*!`

    _in_executed_comment = False

    def read_command(self, start: int) -> int | None:
        if match := self._DELIMITER.match(self.script, start):
            if self.statement_start is not None and re.match(r"[\w'\"]", match[1]):  # a column or option of that name
                return None
            self.end_statement()
            self.delimiter = unquoted(match[1]) or ";"
            return match.end()
        if self.statement_start is not None:
            return None
        if match := self._USE.match(self.script, start):
            return self.replace(start, match.end(), f"USE {match[1]};")
        match = self._COMMAND.match(self.script, start)
        if not match or re.match(r"\w+\s*:", match[0]):
            return None
        if match[0].lower().startswith(("source", "\\.")):
            return self.include(start, match.end(), match[0].split(maxsplit=1)[-1])
        if match[0].lower().startswith(("tee", "notee")):
            self.report_to(match[0].partition(" ")[2])
        return self.skip_shell(start, match.end()) if match[0].lower().startswith(("system", "\\!")) else match.end()

    def read_inline_command(self, start: int, end: int) -> int:
        mark = self.script[start:end]
        if mark == "*/" and not self._in_executed_comment:
            return self.replace(start, start + 1, "*")
        if mark in ("\\g", "\\G", "\\c"):
            self.end_statement()
        elif mark[0] != "\\":
            self._in_executed_comment = mark != "*/"
        return self.replace(start, end, " ")


class FlinkClient(ScriptReader):
    """Flink's SQL client. A statement set only makes one job of its INSERTs, so its wrapping is taken off."""

    _COMMAND = any_case(
        r"(?:(?:re)?set|(?:add|remove)\s+jar|(?:un)?load\s+module|use\s+modules|stop\s+job|compile\s+plan|quit|exit)\b"
        r"(?:'[^']*'|[^;'])*;?|end\s*(?:;|\Z)|begin\s+statement\s+set\s*;"
        r"|(?:(?:execute|compile\s+and\s+execute\s+plan\s+'[^']*'\s+for)\s+)?statement\s+set\s+begin\b"
        r"|(?:execute|compile\s+and\s+execute\s+plan\s+'[^']*'\s+for)(?=\s+(?:insert|select)\b)"
    )

    @classmethod
    def may_apply(cls, script: str) -> bool:
        return True

    def read_command(self, start: int) -> int | None:
        match = self._COMMAND.match(self.script, start) if self.statement_start is None else None
        return self.replace(start, match.end()) if match else None


READERS: Mapping[Client, type[ScriptReader]] = {
    "plain": ScriptReader,
    "psql": Psql,
    "sqlplus": SqlPlus,
    "sqlcmd": Sqlcmd,
    "snowsql": SnowSql,
    "bteq": Bteq,
    "dot_commands": DotCommands,
    "beeline": Beeline,
    "mysql": Mysql,
    "flink": FlinkClient,
}
