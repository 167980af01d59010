"""Find the SQL that a routine in JavaScript or Python runs, as far as its code spells that SQL out.

    var sql = "DELETE FROM " + "a"; snowflake.execute({sqlText: sql})   ->   DELETE FROM a

The code is read from top to bottom as tokens, and never run.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT

PYTHON_LANGUAGES = word_set("PYTHON PLPYTHONU PLPYTHON2U PLPYTHON3U")
SCRIPT_LANGUAGES = PYTHON_LANGUAGES | word_set("JAVASCRIPT JS PLV8")

_QUOTES = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_OTHER = r"(?P<name>[A-Za-z_$][\w$]*)|(?P<other>[=!<>+]=+|=>|\n|\S)"
_PYTHON_TOKEN = re.compile(
    rf"""\#[^\n]*|\\\n|(?P<prefix>[rRfFuU]{{0,2}})(?P<string>\"\"\".*?\"\"\"|'''.*?'''|{_QUOTES})|{_OTHER}""", re.DOTALL
)
# Masking doubles a quote inside a string, as SQL does. JavaScript itself never has two strings side by side.
_MASKED_STRING = r"(?P<masked>'(?:[^'\\\n]|\\.)*+(?:''(?:[^'\\\n]|\\.)*+)++')"
_JAVASCRIPT_TOKEN = re.compile(
    rf"//[^\n]*|/\*.*?\*/|(?P<prefix>)(?P<string>`(?:[^`\\]|\\.)*+`|{_MASKED_STRING}|{_QUOTES})|{_OTHER}", re.DOTALL
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_WHOLE_WRITE = re.compile(
    r"\s*(?:(?:insert|create)\s(?=.*\bselect\s)(?=.*\bfrom\s)|merge\s+into\s.*\busing\b|update\s+\S+\s+(?:\w+\s+)?set\s)",
    re.IGNORECASE | re.DOTALL,
)
_RUNS_SQL = word_set("sql execute prepare cursor")
# Python reaches tables through many methods, so any method that is not listed here may move data.
_HARMLESS_METHODS = _RUNS_SQL | word_set(
    """collect collect_nowait count first fetchone fetchall close commit format strip upper lower join split replace
    append get items now today strftime info debug warning error notice exception getLogger dumps"""
)
_READS_RESULTS = word_set("getColumnValue getColumnValueAsString fetchone fetchall first")
_PASSES_VALUES = word_set("binds params")
_MAX_TEXT_CHARS = 1_000_000


class EmbeddedSql(NamedTuple):
    """The texts that some code runs, with `UNKNOWN_TEXT` for the parts that it computes."""

    texts: list[str]
    is_complete: bool  # the code moves no data apart from what these texts say


class _Token(NamedTuple):
    kind: str  # string, name or other
    text: str
    is_template: bool = False


def find_embedded_sql(code: str, language: str, arguments: Mapping[str, str]) -> EmbeddedSql:
    """Return the SQL in some code. `arguments` gives the texts of the routine's parameters, by lower-case name."""
    return _CodeReader(code, language in PYTHON_LANGUAGES, arguments).read()


class _CodeReader:
    def __init__(self, code: str, is_python: bool, arguments: Mapping[str, str]) -> None:
        self._is_python, self._arguments = is_python, arguments
        matches = (_PYTHON_TOKEN if is_python else _JAVASCRIPT_TOKEN).finditer(code)
        self._tokens = [_token(match) for match in matches if match.lastgroup]
        self._values: dict[str, str] = {}
        self._unused: set[str] = set()  # the variables whose text nothing has read yet
        self._is_complete = True

    def read(self) -> EmbeddedSql:
        texts, names = [], {token.text for token in self._tokens if token.kind == "name"}
        passed: list[str] = []  # to any function, or in a list
        for index, token in enumerate(self._tokens):
            if token.kind == "string" and token.text != "sqlText":
                if self._symbol(self._skip_lines_back(index - 1)) in ("(", "[", ","):
                    passed.append(self._expression(index, in_brackets=True)[0])
                continue
            before, after = self._symbol(index - 1), self._symbol(index + 1)
            if token.text == "sqlText" and after in (":", ",", "}"):
                texts.append(self._expression(index + 2 if after == ":" else index)[0])
            elif token.kind == "name" and before == "." and after == "(":
                texts += self._method_call(token.text, index + 2)
            elif token.kind == "name" and after in ("=", "+=") and before not in (".", "(", ","):
                self._assign(token.text, after, index + 2)
        passes_results = names & _PASSES_VALUES and (self._is_python or names & _READS_RESULTS)
        known = [
            text
            for text in texts
            if len(text.replace(UNKNOWN_TEXT, " ? ").split()) > 1 and text.strip(UNKNOWN_TEXT + " \n")
        ]
        is_complete = self._is_complete and bool(texts) and len(known) == len(texts) and not passes_results
        if len(known) < len(texts):  # The code may run its statements through a function or a loop of its own.
            known += filter(_WHOLE_WRITE.match, (*passed, *self._values.values()))
        return EmbeddedSql(list(dict.fromkeys(known)), is_complete and "eval" not in names and "exec" not in names)

    def _symbol(self, index: int) -> str:
        return (
            self._tokens[index].text if 0 <= index < len(self._tokens) and self._tokens[index].kind == "other" else ""
        )

    def _method_call(self, method: str, start: int) -> list[str]:
        self._is_complete &= not self._is_python or method in _HARMLESS_METHODS
        start = self._skip_lines(start)
        if method not in _RUNS_SQL | {"createStatement"} or self._symbol(start) in (")", "{"):
            return []
        text, end = self._expression(start + 2 * (self._symbol(start + 1) == "="), in_brackets=True)
        if self._symbol(end) == "," and self._symbol(self._skip_lines(end + 1)) != ")":
            self._is_complete = False  # the other arguments are values for the SQL's placeholders
        # In JavaScript, a variable may hold an object whose `sqlText` has already been read.
        is_object = not self._is_python and self._values.get(self._tokens[start].text) == ""
        return [] if is_object else [text]

    def _assign(self, name: str, operator: str, start: int) -> None:
        text = "" if self._symbol(self._skip_lines(start)) == "{" else self._expression(start)[0]
        if operator == "+=":
            text = self._value_of(name) + text
        elif name in self._unused and " " in self._values[name].strip():
            self._is_complete = False  # A branch may have chosen the text that is lost here.
        self._values[name] = text if len(text) <= _MAX_TEXT_CHARS else UNKNOWN_TEXT
        self._unused.add(name)

    def _value_of(self, name: str) -> str:
        self._unused.discard(name)
        return self._values.get(name, self._arguments.get(name.lower(), UNKNOWN_TEXT))

    def _skip_lines(self, index: int) -> int:
        while self._symbol(index) == "\n":
            index += 1
        return index

    def _skip_lines_back(self, index: int) -> int:
        while self._symbol(index) == "\n":
            index -= 1
        return index

    def _expression(self, index: int, in_brackets: bool = False, depth: int = 0) -> tuple[str, int]:
        """Return the text of a concatenation, and the index after it."""
        parts = []
        while (index := self._skip_lines(index)) < len(self._tokens):
            text, index = self._operand(index, depth)
            parts.append(text)
            following = self._skip_lines(index) if in_brackets or not self._is_python else index
            is_adjacent_string = (
                self._is_python and self._tokens[following : following + 1] and not self._symbol(following)
            )
            if self._symbol(following) == "+":
                index = following + 1
            elif is_adjacent_string and self._tokens[following].kind == "string":
                index = following
            else:
                # Any other operator, such as `%` or a condition, makes another text out of these parts.
                is_end = index >= len(self._tokens) or self._symbol(index) in ("\n", ";", ",", ")", "]", "}")
                return "".join(parts) if is_end else UNKNOWN_TEXT, following
        return "".join(parts) or UNKNOWN_TEXT, index

    def _operand(self, index: int, depth: int) -> tuple[str, int]:
        token, end = self._tokens[index], index + 1
        if token.kind == "string":
            text = self._interpolate(token.text) if token.is_template else token.text
        elif token.kind == "name":
            text = self._value_of(token.text)
        elif token.text == "(" and depth < 20:
            text, end = self._expression(index + 1, in_brackets=True, depth=depth + 1)
            text, end = text if self._symbol(end) == ")" else UNKNOWN_TEXT, self._after_brackets(index)
        else:
            return UNKNOWN_TEXT, self._after_brackets(index)
        while self._symbol(end) in (".", "(", "["):
            is_format = self._symbol(end) == "." and self._tokens[end + 1 : end + 2] == [_Token("name", "format")]
            text = re.sub(r"\{[^{}]*\}", UNKNOWN_TEXT, text) if is_format else UNKNOWN_TEXT
            end += 2 * (self._symbol(end) == ".")
            end = self._after_brackets(end) if self._symbol(end) in ("(", "[") else end
        return text, end

    def _after_brackets(self, start: int) -> int:
        depth = 0
        for index in range(start, len(self._tokens)):
            depth += (self._symbol(index) in ("(", "[", "{")) - (self._symbol(index) in (")", "]", "}"))
            if depth <= 0:
                return index + 1
        return len(self._tokens)

    def _interpolate(self, template: str) -> str:
        pattern = r"\{([^{}]*)\}" if self._is_python else r"\$\{([^{}]*)\}"
        text = re.sub(pattern, lambda match: self._value_of(match[1].strip()), template)
        return text if len(text) <= _MAX_TEXT_CHARS else UNKNOWN_TEXT


def _token(match: re.Match[str]) -> _Token:
    if not (quoted := match["string"]):
        return _Token(match.lastgroup or "", match[0])
    prefix, width = match["prefix"].lower(), 3 if len(quoted) > 5 and quoted[:3] in ('"""', "'''") else 1
    text = quoted[1:-1].replace("''", "'") if match.groupdict().get("masked") else quoted[width:-width]
    if "r" not in prefix:
        text = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), text)
    return _Token("string", text, "f" in prefix or quoted[0] == "`")
