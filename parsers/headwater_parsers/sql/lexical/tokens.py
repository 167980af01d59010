"""Split SQL into words, punctuation and literals, following each dialect's quotes and comments."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from headwater_parsers.platforms import platform_of_dialect

# The keys of tokens that are not words or punctuation. Each contains a quote, so that no word can equal it.
STRING, NUMBER, DOLLAR_QUOTED, STAGE, IN_LIST, UNTERMINATED, QUOTED = "'", "'0", "'$", "'@", "'(", "'!", '"'
# `Lexer.split` returns plain code, then four parts for each match: its first character, the rest of it, its
# dollar-quote tag, and the plain code that follows it.
PARTS_PER_MATCH = 4

# These have the quotes, comments and session commands of another dialect.
_LEXED_AS = {
    **dict.fromkeys(("doris", "singlestore", "starrocks"), "mysql"),
    **dict.fromkeys(("materialize", "risingwave"), "postgres"),
}
_SPARK_DIALECTS = {"hive", "spark", "databricks"}
_BACKSLASH_ESCAPES = {"snowflake", "bigquery", "mysql", "redshift", "clickhouse", *_SPARK_DIALECTS}
_DOUBLE_QUOTED_STRINGS = {"bigquery", "mysql", *_SPARK_DIALECTS}
_DOLLAR_QUOTES = {None, "postgres", "redshift", "snowflake", "duckdb", "databricks", "clickhouse", "trino"}
_NESTED_COMMENTS = {"postgres", "tsql", "duckdb", "spark", "databricks"}
# A client's commands that take free text, as their possible first characters and a pattern for the rest.
_REMARKS = {"oracle": ("rRpP", "em(?:ark)?|ro(?:mpt)?"), "snowflake": ("!", "print")}
_CODE = re.compile(r"[\w#$@]+|\S")


class LexedText(Struct, frozen=True):
    """The tokens of a text, without its comments, as parallel lists."""

    texts: list[str]  # each token as it was written
    keys: list[str]  # a word in lower case, a punctuation mark, or one of the kinds above
    # Maps the index of each literal or quoted name to the index of its first character in the result of `Lexer.split`.
    part_indexes: dict[int, int]
    dialect: str | None

    def key(self, index: int) -> str:
        """Return a token's key, or "" if the index is out of range."""
        return self.keys[index] if 0 <= index < len(self.keys) else ""

    def is_name(self, index: int) -> bool:
        """Return whether a token is a word or a quoted name."""
        key = self.key(index)
        return key == QUOTED or key[:1].isalnum() or key[:1] in ("_", "#", "@", "$")

    def value(self, index: int) -> str:
        """Return a token's text without its quotes and escapes."""
        text, key = self.texts[index], self.keys[index]
        if key == DOLLAR_QUOTED:
            tag_length = text.index("$", 1) + 1
            return text[tag_length:-tag_length]
        if key not in (STRING, QUOTED):
            return text
        if self.dialect == "bigquery" and len(text) >= 6 and text[:3] in ("'''", '"""'):
            return text[3:-3]
        inner = text[1:-1].replace(text[-1] * 2, text[-1])
        if key == STRING and self.dialect in _BACKSLASH_ESCAPES:
            return inner.replace("\\" + text[-1], text[-1]).replace("\\n", "\n")
        return inner

    def name_end(self, index: int) -> int:
        """Return the index of the last token of the dotted name that starts at `index`."""
        while True:
            following = self.key(index + 1)
            joined = following == "." or (following == "-" and self.dialect == "bigquery")
            if joined and (self.is_name(index + 2) or self.key(index + 2) == NUMBER):
                index += 2
            elif following == "." and self.key(index + 2) == "." and self.is_name(index + 3):
                index += 3
            else:
                return index

    def statements(self) -> Iterator[tuple[int, int]]:
        """Yield the start and end index of each statement. The end is exclusive."""
        start = 0
        # T-SQL needs no semicolons.
        marks = (";", "go", "use", "exec", "execute", "set", "declare") if self.dialect == "tsql" else (";",)
        has_marks = self.dialect == "tsql" or ";" in self.keys
        for index, key in enumerate(self.keys) if has_marks else ():
            if key in marks:
                if index > start:
                    yield start, index
                start = index + (key in (";", "go"))
        if start < len(self.keys):
            yield start, len(self.keys)


class Lexer:
    """Finds one dialect's comments, quoted text and numbers. Everything between them is plain code."""

    def __init__(self, dialect: str | None) -> None:
        self.dialect = dialect
        self.has_backslash_escapes = dialect in _BACKSLASH_ESCAPES
        self.has_double_quoted_strings = dialect in _DOUBLE_QUOTED_STRINGS
        rules = _lexing_rules(dialect)
        self._kinds = {first: kind for first_characters, kind, _ in rules for first in first_characters}
        # Starting the pattern with a single character class lets the regex engine skip plain code in a fast C loop.
        branches = "|".join(f"(?<=[{re.escape(first_characters)}])(?:{rest})" for first_characters, _, rest in rules)
        # The same rules as one pattern, for a caller that looks for other things outside quotes and comments.
        self.quote_or_comment = "|".join(
            f"{re.escape(first)}(?:{rest})"
            for first, kind, rest in rules
            if len(first) == 1 and kind not in (IN_LIST, STAGE)
        )
        self._pattern = re.compile(f"([{re.escape(''.join(self._kinds))}])({branches})", re.DOTALL)

    def kind_of(self, match: str) -> str:
        """Return the token key of a match of `quote_or_comment`, which is empty for a comment."""
        return self._kinds[match[0]]

    def split(self, sql: str) -> list[str]:
        """Split a text into plain code and the matches between it. See `PARTS_PER_MATCH` for the layout."""
        # Only an unterminated quote or comment can consume the added line break, so an empty last part reveals one.
        return self._pattern.split(sql.replace("\0", "\ufffd").removeprefix("\ufeff") + "\n")

    def matches(self, sql: str) -> Iterator[tuple[str, re.Match[str]]]:
        """Yield each literal, quoted name or comment with its token key, in little memory. A comment's key is empty."""
        return ((self._kinds[match[1]], match) for match in self._pattern.finditer(sql))

    def tokens(self, parts: list[str]) -> LexedText:
        """Turn the result of `split` into tokens."""
        texts: list[str] = _CODE.findall(parts[0])
        kinds: dict[int, str] = {}
        part_indexes: dict[int, int] = {}
        for index in range(1, len(parts), PARTS_PER_MATCH):
            kind = (
                UNTERMINATED
                if index + PARTS_PER_MATCH > len(parts) - 1 and not parts[-1]
                else self._kinds[parts[index]]
            )
            if kind:
                kinds[len(texts)], part_indexes[len(texts)] = kind, index
                texts.append(parts[index] + parts[index + 1])
            texts += _CODE.findall(parts[index + 3])
        keys = list(map(str.lower, texts))
        for index, kind in kinds.items():
            keys[index] = kind
        return LexedText(texts, keys, part_indexes, self.dialect)

    def offsets(self, sql: str) -> tuple[str, list[int]]:
        """Return the text as the lexer reads it, and the offset in it of each token and then of its end."""
        parts = self.split(sql)
        pieces, offsets, length = [parts[0]], [word.start() for word in _CODE.finditer(parts[0])], len(parts[0])
        for index in range(1, len(parts), PARTS_PER_MATCH):
            match, code = parts[index] + parts[index + 1], parts[index + 3]
            if self._kinds[parts[index]] or (index + PARTS_PER_MATCH > len(parts) - 1 and not code):
                offsets.append(length)
            offsets += (length + len(match) + word.start() for word in _CODE.finditer(code))
            pieces += (match, code)
            length += len(match) + len(code)
        return "".join(pieces), [*offsets, length]


@lru_cache(maxsize=128)
def lexer_for(dialect: str | None) -> Lexer:
    """Return the lexer for a dialect."""
    name = platform_of_dialect(dialect).dialect or (dialect or "").lower()
    return Lexer(_LEXED_AS.get(name, name) or None)


@lru_cache(maxsize=1)
def split_once(lexer: Lexer, sql: str) -> list[str]:
    """Split a text only once for its masking, its summary and its constants. The result must not be changed."""
    return lexer.split(sql)


def tokenise(sql: str, dialect: str | None) -> LexedText:
    """Return the tokens of a text. This never fails: an unclosed quote or comment becomes an `UNTERMINATED` token."""
    lexer = lexer_for(dialect)
    return lexer.tokens(lexer.split(sql))


def _quoted_pattern(quote: str, backslash: bool) -> str:
    if backslash:
        return rf"(?:[^{quote}\\]++|\\.|{quote}{quote})*+{quote}"
    return rf"(?:[^{quote}]++|{quote}{quote})*+{quote}"


def _lexing_rules(dialect: str | None) -> list[tuple[str, str, str]]:
    """Return a rule for each kind of match, as (possible first characters, token key, pattern for the rest).

    An unterminated quote or comment matches all the remaining text, so that the text is scanned only once.
    """
    backslash = dialect in _BACKSLASH_ESCAPES
    single = _quoted_pattern("'", backslash)
    double = _quoted_pattern('"', backslash and dialect in _DOUBLE_QUOTED_STRINGS)
    if dialect == "bigquery":
        single = rf"''(?:[^'\\]++|\\.|'(?!''))*+'''|(?!''){single}"
        double = rf'""(?:[^"\\]++|\\.|"(?!""))*+"""|(?!""){double}'
    elif dialect in _SPARK_DIALECTS:
        single = rf"(?<=\W[rR]')[^']*+'|{single}"
    elif dialect == "oracle":
        ends = "|".join(rf"\{a}.*?(?:\{b}'|\Z)" for a, b in ("[]", "()", "{}", "<>", "!!", "##", "||", "~~"))
        single = rf"(?<=\W[qQ]')(?:{ends})|{single}"
    elif not backslash:
        single = rf"(?<=\W[eE]'){_quoted_pattern(chr(39), True)}|(?<!\W[eE]'){single}"

    block = r"\*(?:[^*]++|\*(?!/))*+\*/"
    for _ in range(4 if dialect in _NESTED_COMMENTS else 0):
        block = rf"\*(?:[^*/]++|\*(?!/)|/(?!\*)|/{block})*+\*/"
    slashes = r"|(?<![:/]/)/[^\r\n]*+" if dialect == "snowflake" else ""
    item = r"\s*+(?:'[^'\\]*+'|-?\d++(?:\.\d++)?+)\s*+"
    dollar_quote = r"(?<![\w$]\$)(?P<tag>(?:[^\W\d]\w{0,62})?)\$.*?(?:\$(?P=tag)\$|\Z)"
    rules = [
        ("0123456789", NUMBER, r"(?<![\w$.@#].)\d*+(?:\.\d++)?+(?:[eE][-+]?\d++)?+(?![\w.$])"),
        ("(", IN_LIST, rf"(?:(?<=\s[iI][nN] \()|(?<=\s[iI][nN]\()){item}(?:,{item})*+\)"),
        ("'", STRING, f"{single}|.*"),
        ('"', STRING if dialect in _DOUBLE_QUOTED_STRINGS else QUOTED, f"{double}|.*"),
        ("`", QUOTED, f"{_quoted_pattern('`', False)}|.*"),
        ("-", "", r"-(?=\s)[^\r\n]*+" if dialect == "mysql" else r"-[^\r\n]*+"),
        ("/", "", rf"{block}|\*.*{slashes}"),
        ("$", DOLLAR_QUOTED, dollar_quote if dialect in _DOLLAR_QUOTES else "(?!)()"),
    ]
    if dialect in ("mysql", "bigquery"):
        rules.append(("#", "", r"[^\r\n]*+"))
    if dialect in ("tsql", "sqlite"):
        rules.append(("[", QUOTED, r"(?:[^\]]++|\]\])*+\]|.*"))
    if dialect == "snowflake":
        rules.append(("@", STAGE, r"""(?:[^\s,;()'"]++|"[^"\n]{0,255}")++"""))
    if dialect in _REMARKS:
        # The apostrophe in `PROMPT Don't wait` opens no string, so such a line is a comment.
        first, command = _REMARKS[dialect]
        rules.append((first, "", rf"(?<![^\n].)(?i:{command})[ \t][^'\n]*+(?:'[^'\n]*+'[^'\n]*+)*+'[^'\n]*+"))
    return rules
