"""The commands, terminators and variables of SQL*Plus."""

import re
from functools import cached_property

from headwater_parsers.sql.lexical.clients.reader import BRACED_VARIABLE, ScriptReader, any_case, unquoted
from headwater_parsers.sql.lexical.clients.unset_variables import as_word


def _abbreviations(commands: str) -> str:
    """Return a pattern for commands whose lower-case letters may be left off, as REMark may be REM, REMA and so on."""
    return "|".join(
        command[:length]
        for command in commands.split()
        for length in range(len(command), sum(map(str.isupper, command)) - 1, -1)
    )


class SqlPlus(ScriptReader):
    """SQL*Plus and SQLcl. They see a command only between statements, and a PL/SQL block lasts until a slash."""

    _NAMES = _abbreviations(
        """ACCept ARCHIVE ATTRIBUTE BREak BTItle CD CLear COLumn COMPute CONNect COPY DEFine DESCribe DISConnect EXECute
        EXIT HELP HOst PASSWord PAUse PRInt PROmpt QUIT RECOVER REMark REPFooter REPHeader SET SHOw SHUTDOWN SPOol
        STArt STARTUP STORE TIMIng TTItle UNDEFine VARiable WHENEVER"""
    )
    _COMMAND = any_case(rf"(?!set\s+(?:transaction|role|constraints?)\b)({_NAMES})(?![\w$#])|[@!]")
    _TERMINATOR = any_case(r"(?:[/.]|run)[ \t\r;]*(?:--.*)?(?=\n|\Z)")
    _ARGUMENTS = re.compile(r"(?:[^\n]*[ \t]-[ \t\r]*\n)*[^\n]*")  # a hyphen continues a command on the next line
    _BLOCK = any_case(
        r"(?:declare|begin|create\s+(?:or\s+replace\s+)?(?:and\s+\w+\s+)?(?:(?:non)?editionable\s+)?"
        r"(?:procedure|function|package|trigger|type\s+body|java)|with\s+(?:function|procedure))\b|<<"
    )
    _DEFINITION = re.compile(r"""\s*(\w+)\s*=\s*('(?:[^']|'')*'|"[^"]*"|[^\s;]*)""")
    _NEW_VALUE = any_case(r"\b(?:new|old)_v\w*\s+(\w+)")
    _DATA_FORMAT = any_case(r"""\bmark(?:up)?\s+csv\s+on|\bsqlformat\s+(?:csv|json|delimited)|\bcolsep\s+['"]?[,;]""")
    _SUBSTITUTION_SWITCH = any_case(r"\b(?:def(?:ine?)?|scan)\s+(\S+?);?(?:\s|$)")

    hints = ("&",)
    line_hint = any_case(rf"\n[ \t]*(?:[/.@!]|(?:run|{_NAMES})\b)")
    variable = rf"{BRACED_VARIABLE}|&&?\w+\.?"

    _substitutes = True

    @cached_property
    def _formats_data(self) -> bool:
        return self._DATA_FORMAT.search(self.script) is not None

    def value_of(self, reference: str) -> str | None:
        return super().value_of(reference) if self._substitutes else reference

    def after_delimiter(self, position: int) -> int:
        if self.statement_start is not None and not self._BLOCK.match(self.script, self.statement_start):
            self.statement_start = None
        return position

    def read_command(self, start: int) -> int | None:
        if terminator := self._TERMINATOR.match(self.script, start):
            # The slash stays, because it also ends every block that is still open.
            self.export_query()
            sql, self.statement_start = "" if self.statement_start is None else ";/;", None
            return self.replace(start, terminator.end(), sql)
        if self.statement_start is not None or not (match := self._COMMAND.match(self.script, start)):
            return None
        command = (match[1] or "").upper()
        arguments = self._ARGUMENTS.match(self.script, match.end())[0]  # type: ignore[index]
        end = self.line_end(start) if command.startswith("REM") else match.end() + len(arguments)
        text = re.sub(r"-[ \t\r]*\n", "\n", arguments).strip().rstrip(";")
        if command.startswith("EXEC"):
            if re.match(r"(?i)immediate\b", text) or text.count("(") > text.count(")"):
                return None
            block = SqlPlus(f"BEGIN {text}", "oracle", self.variables).read()
            return self.replace(start, end, re.sub(r";?\s*--[^'\n]*$", "", block) + "; END;")
        if match[0] == "@" or command in ("STA", "STAR", "START"):
            return self.include(start, end, text.lstrip("@"))
        if match[0] == "!" or command.startswith("HO"):
            return self.skip_shell(start, end)
        if command == "COPY":  # It logs on to other databases, so its names are not those of this session.
            return self.replace(start, end, f"EXECUTE IMMEDIATE {as_word('copy')};")
        if command.startswith("CONN"):
            user = re.match(r"""[\w$#]+|"[^"]+\"""", self.substitute(text, in_name=True))
            schema = user[0] if user else "SYS" if "sysdba" in text.lower() else as_word("user")
            return self.replace(start, end, f"ALTER SESSION SET CURRENT_SCHEMA = {schema};")
        if command.startswith("DEF") and (definition := self._DEFINITION.match(text)):
            self.define(definition[1], self.substitute(unquoted(definition[2]), in_name=True))
        elif command.startswith(("UNDEF", "ACC", "COL")):
            names = (
                self._NEW_VALUE.findall(text) if command[0] == "C" else text.split()[: 1 if command[0] == "A" else 99]
            )
            for name in names:
                self.define(name, None)
                if command[0] == "C":
                    self.column_variables[unquoted(text.split()[0]).lower()] = self.name_of(name)
        elif command.startswith("SPO") and text:
            path = self.substitute(re.sub(r"(?i)\s+(?:cre|rep|app)\w*$", "", text), in_name=True)
            self.report_to(path, is_data=self._formats_data)
        elif command == "SET" and (switch := self._SUBSTITUTION_SWITCH.search(text)):
            self._substitutes = unquoted(switch[1]).lower() in ("on", "&")
        return self.replace(start, end)
