"""The commands and variables of BTEQ, and the short forms of Teradata."""

import re
from types import MappingProxyType

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.lexical.clients.reader import BRACED_VARIABLE, ScriptReader, any_case, as_string, unquoted


class Bteq(ScriptReader):
    """Teradata's BTEQ. Its scripts are often part of a program, which fills in `$NAME`, `%%NAME%%` or `{name}`."""

    _COMMAND = any_case(r"\.[ \t]?([a-z]+)\b((?:[^\n]*[ \t]-[ \t\r]*\n)*[^\n]*)")
    _ENDS_STATEMENT = word_set("if goto label quit exit logoff logon export import set run os remark")
    _CONDITION = any_case(r"\.if\b[^\n]*?\bthen\b[ \t]*(?=[^\s;])")
    _FILE = any_case(r"""\b(?:(?:in|out)?file|ddname)\s*=?\s*('[^']*'|"[^"]*"|[^\s,;]+)""")
    _COMMENT = re.compile(r"\*.*|=\d*[ \t\r;]*(?=\n|\Z)")  # `=3` repeats the last request
    _LONG_REMARK = any_case(r"\.[ \t]?remark\s+'(?:[^'\n]*//[ \t\r]*\n)+[^\n]*")
    _USING_IN_CALL = any_case(r"using\s*\(((?:[^()]|\([^()]*\))*)\)\s*(?=(?:call|exec|execute)\b)")
    _JUMP_WITHOUT_DOT = any_case(r"if\s+(?:errorcode|errorlevel|activitycount)\b[^\n;]*\.(?:goto|quit|exit)\b[^\n;]*;")
    _RUN = any_case(r"\.[ \t]?run\b")
    # Scripts keep their .LOGON in a file of its own, because it has the password.
    _LOGON_FILE = any_case(r"(?:log_?on|login)(?:_?(?:script|file|string|info))?(?:\.\w+)?[%}'\"]*$")
    _USING_IN_CONDITION = any_case(r"using\b[^;]*?(?=\b(?:sel(?:ect)?|del(?:ete)?)\b)")
    _USING = any_case(r"using\b[^;]*?(?=\b(?:ins(?:ert)?(?:\s+into)?|merge\s+into|upd(?:ate)?)\s+([^\s(;]+))")

    # Teradata's own short forms are spelt out here too, so that a SEL is known to be a read before it is parsed.
    _LONG_FORMS = MappingProxyType({
        "sel": "SELECT", "ins": "INSERT", "upd": "UPDATE", "del": "DELETE", "ct": "CREATE TABLE", "cv": "CREATE VIEW",
        "bt": "BEGIN TRANSACTION", "et": "COMMIT", "end transaction": "COMMIT", "replace recursive": "CREATE RECURSIVE",
        "call dbc.sysexecsql": "EXECUTE IMMEDIATE",
    })  # fmt: skip
    _MODIFIER = (
        r"lock(?:ing)?\s+(?:(?:table|view|database)\s+)?[\w$#.{}%\"]+\s+(?:(?:for|in)\s+)?"
        r"(?:access|read|share|write|excl\w*|checksum|load\s+committed)(?:\s+(?:mode|nowait|override))*"
        r"|(?:(?:non)?sequenced|current)\s+(?:valid|transaction)time(?:\s+and)?|nontemporal"
    )

    hints = ("$", "%%", "{")
    inline_command = rf"(?i:(?<![\w$#.:])(?:{'|'.join(_LONG_FORMS)}|{_MODIFIER})(?![\w$#.]))"
    line_hint = any_case(rf"\n[ \t]*(?:[.*=]|using\b|if\s)|{inline_command}")
    variable = rf"{BRACED_VARIABLE}|(?<![\w$#])\$[A-Za-z_]\w*|%%\w+%%|(?<!\{{)\{{[A-Za-z_]\w*\}}"

    _imported_file = ""
    _block_ends = ""  # what closes the blocks that the current statement has been put in

    def after_delimiter(self, position: int) -> int:
        self.replace(position, position, self._block_ends)
        self._block_ends = ""
        return super().after_delimiter(position)

    def read_inline_command(self, start: int, end: int) -> int:
        word = self.script[start:end]
        sql = self._LONG_FORMS.get(word.lower(), "")
        if word.lower() in ("ct", "cv", "bt", "et") and self.statement_start is not None:
            sql = word
        if sql:
            self.begin_statement(start)
        return self.replace(start, end, sql)

    def _declare_imported(self, fields: str) -> str:
        """Open a block in which each field of the imported file is a variable, for a call to pass on."""
        if not self._imported_file:
            return ""
        self._block_ends = " END;" + self._block_ends
        names = re.findall(r"(?:^|,)\s*([A-Za-z_][\w$#]*)", fields)
        load = f"CREATE VOLATILE TABLE using_rows (n INT); COPY using_rows FROM {as_string(self._imported_file)};"
        return f"{load} BEGIN " + "".join(f"DECLARE {name} INT DEFAULT (SELECT n FROM using_rows); " for name in names)

    def read_command(self, start: int) -> int | None:
        if self.statement_start is None and (comment := self._COMMENT.match(self.script, start)):
            return comment.end()
        if self.statement_start is None and (using := self._USING_IN_CALL.match(self.script, start)):
            return self.replace(start, using.end(), self._declare_imported(using[1]))
        if self.statement_start is None and (using := self._USING.match(self.script, start)):
            # The statement's parameters are the fields of the imported file.
            load = f"COPY {self.substitute(using[1], in_name=True)} FROM {as_string(self._imported_file)};"
            return self.replace(start, using.end(), load if self._imported_file else "")
        if self.statement_start is None and (using := self._USING_IN_CONDITION.match(self.script, start)):
            return self.replace(start, using.end(), "")
        if self.statement_start is None and (jump := self._JUMP_WITHOUT_DOT.match(self.script, start)):
            return self.replace(start, jump.end(), "GOTO label;")
        match = self._COMMAND.match(self.script, start)
        if not match or (self.statement_start is not None and match[1].lower() not in self._ENDS_STATEMENT):
            return None
        self.end_statement()
        command, condition = match[1].lower(), self._CONDITION.match(self.script, start)
        if condition and not self.script.startswith(".", condition.end()):
            self._block_ends = " END IF;"
            return self.replace(start, condition.end(), "IF TRUE THEN ")
        if self._RUN.search(match[0]) and (file := self._FILE.search(match[2])):
            is_logon = self._LOGON_FILE.search(file[1])
            return self.replace(start, match.end()) if is_logon else self.include(start, match.end(), file[1])
        if command == "os":
            return self.skip_shell(start, match.end())
        if command == "compile" and (file := self._FILE.search(match[2])):
            return self.include(start, match.end(), file[1])
        if command == "import" and re.search(r"(?i)\binfile\b", match[2]):  # MultiLoad's, which follows its INSERT
            return self.unfollowed(start, match.end(), ".IMPORT INFILE")
        if command in ("import", "export"):
            file = self._FILE.search(match[2])
            path = re.sub(r"(?:\$|%%)(\w+)(?:%%)?", r"${\1}", unquoted(file[1])) if file else ""
            if command == "export":
                self.report_to(path, is_data=match[2].lower().lstrip().startswith(("data", "indic", "outfile")))
            else:
                self._imported_file = path or self._imported_file
        if command == "remark" and (remark := self._LONG_REMARK.match(self.script, start)):
            return self.replace(start, remark.end())
        # After a jump, a later ROLLBACK may never be reached.
        return self.replace(start, match.end(), "GOTO label;" if command in ("if", "goto", "quit", "exit") else "")
