"""Cut SQL into words, punctuation and literals, by each dialect's rules for quotes and comments."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from headwater_parsers.platforms import platform_of_dialect

# The keys of tokens that are not words or punctuation. Each holds a quote, so no word can equal one.
STRING, NUMBER, BODY, STAGE, LIST, BROKEN, QUOTED = "'", "'0", "'$", "'@", "'(", "'!", '"'
# `Lexicon.cut` gives code, then a piece's first character, its rest and its dollar tag, then code again.
STRIDE = 4

_SPARK = {"hive", "spark", "databricks"}
_BACKSLASH = {"snowflake", "bigquery", "mysql", "redshift", "clickhouse", *_SPARK}
_DOUBLE_QUOTED_STRINGS = {"bigquery", "mysql", *_SPARK}
_DOLLAR_QUOTES = {None, "postgres", "redshift", "snowflake", "duckdb", "databricks", "clickhouse", "trino"}
_NESTED_COMMENTS = {"postgres", "tsql", "duckdb", "spark", "databricks"}
_CODE = re.compile(r"[\w#$@]+|\S")


class Tokens(Struct, frozen=True):
    """A text less its comments, as parallel lists."""

    texts: list[str]
    keys: list[str]  # a word in lower case, a punctuation mark, or one of the kinds above
    places: dict[int, int]  # for each token that is a piece, where `Lexicon.cut` put its first character
    dialect: str | None

    def key(self, at: int) -> str:
        return self.keys[at] if 0 <= at < len(self.keys) else ""

    def is_name(self, at: int) -> bool:
        key = self.key(at)
        return key == QUOTED or key[:1].isalnum() or key[:1] in ("_", "#", "@", "$")

    def value(self, at: int) -> str:
        """A token without its quotes."""
        text, key = self.texts[at], self.keys[at]
        if key == BODY:
            edge = text.index("$", 1) + 1
            return text[edge:-edge]
        if key not in (STRING, QUOTED):
            return text
        if self.dialect == "bigquery" and len(text) >= 6 and text[:3] in ("'''", '"""'):
            return text[3:-3]
        inner = text[1:-1].replace(text[-1] * 2, text[-1])
        if key == STRING and self.dialect in _BACKSLASH:
            return inner.replace("\\" + text[-1], text[-1]).replace("\\n", "\n")
        return inner

    def name_end(self, at: int) -> int:
        """The last token of the dotted name that starts here."""
        while True:
            following = self.key(at + 1)
            joined = following == "." or (following == "-" and self.dialect == "bigquery")
            if joined and (self.is_name(at + 2) or self.key(at + 2) == NUMBER):
                at += 2
            elif following == "." and self.key(at + 2) == "." and self.is_name(at + 3):
                at += 3
            else:
                return at

    def statements(self) -> Iterator[tuple[int, int]]:
        """Where each statement starts, and where the next does."""
        start = 0
        for at, key in enumerate(self.keys):
            # T-SQL needs no semicolons.
            if key == ";" or (self.dialect == "tsql" and key in ("go", "use", "exec", "execute", "set", "declare")):
                if at > start:
                    yield start, at
                start = at + (key in (";", "go"))
        if start < len(self.keys):
            yield start, len(self.keys)


class Lexicon:
    """One dialect's comments, quoted text and numbers: the pieces between which there is only plain code."""

    def __init__(self, dialect: str | None) -> None:
        self.dialect = dialect
        rules = _rules(dialect)
        self._kinds = {first: kind for firsts, kind, _ in rules for first in firsts}
        # Leading with one character class lets the engine skip plain code at the speed of C.
        branches = "|".join(f"(?<=[{re.escape(firsts)}])(?:{rest})" for firsts, _, rest in rules)
        self._pattern = re.compile(f"([{re.escape(''.join(self._kinds))}])({branches})", re.DOTALL)

    def cut(self, sql: str) -> list[str]:
        # Only a piece that never ends can swallow the added line break, which leaves the last part empty.
        return self._pattern.split(sql.replace("\0", "\ufffd").removeprefix("\ufeff") + "\n")

    def tokens(self, parts: list[str]) -> Tokens:
        texts: list[str] = _CODE.findall(parts[0])
        kinds: dict[int, str] = {}
        places: dict[int, int] = {}
        for at in range(1, len(parts), STRIDE):
            kind = BROKEN if at + STRIDE > len(parts) - 1 and not parts[-1] else self._kinds[parts[at]]
            if kind:
                kinds[len(texts)], places[len(texts)] = kind, at
                texts.append(parts[at] + parts[at + 1])
            texts += _CODE.findall(parts[at + 3])
        keys = list(map(str.lower, texts))
        for at, kind in kinds.items():
            keys[at] = kind
        return Tokens(texts, keys, places, self.dialect)


@lru_cache(maxsize=128)
def lexicon(dialect: str | None) -> Lexicon:
    return Lexicon(platform_of_dialect(dialect).dialect or (dialect.lower() if dialect else None))


def tokenise(sql: str, dialect: str | None) -> Tokens:
    rules = lexicon(dialect)
    return rules.tokens(rules.cut(sql))


def _quoted(quote: str, backslash: bool) -> str:
    if backslash:
        return rf"(?:[^{quote}\\]++|\\.|{quote}{quote})*+{quote}"
    return rf"(?:[^{quote}]++|{quote}{quote})*+{quote}"


def _rules(dialect: str | None) -> list[tuple[str, str, str]]:
    """(first characters, kind, the pattern of the rest). Whatever never ends takes the remaining text, once."""
    backslash = dialect in _BACKSLASH
    single = _quoted("'", backslash)
    double = _quoted('"', backslash and dialect in _DOUBLE_QUOTED_STRINGS)
    if dialect == "bigquery":
        single = rf"''(?:[^'\\]++|\\.|'(?!''))*+'''|(?!''){single}"
        double = rf'""(?:[^"\\]++|\\.|"(?!""))*+"""|(?!""){double}'
    elif dialect in _SPARK:
        single = rf"(?<=\W[rR]')[^']*+'|{single}"
    elif dialect == "oracle":
        ends = "|".join(rf"\{a}.*?(?:\{b}'|\Z)" for a, b in ("[]", "()", "{}", "<>", "!!", "##", "||", "~~"))
        single = rf"(?<=\W[qQ]')(?:{ends})|{single}"
    elif not backslash:
        single = rf"(?<=\W[eE]'){_quoted(chr(39), True)}|(?<!\W[eE]'){single}"

    block = r"\*(?:[^*]++|\*(?!/))*+\*/"
    for _ in range(4 if dialect in _NESTED_COMMENTS else 0):
        block = rf"\*(?:[^*/]++|\*(?!/)|/(?!\*)|/{block})*+\*/"
    slashes = r"|(?<![:/]/)/[^\r\n]*+" if dialect == "snowflake" else ""
    item = r"\s*+(?:'[^'\\]*+'|-?\d++(?:\.\d++)?+)\s*+"
    dollars = r"(?<![\w$]\$)((?:[^\W\d]\w{0,62})?)\$.*?(?:\$\3\$|\Z)" if dialect in _DOLLAR_QUOTES else "(?!)()"
    rules = [
        ("0123456789", NUMBER, r"(?<![\w$.@#].)\d*+(?:\.\d++)?+(?:[eE][-+]?\d++)?+(?![\w.$])"),
        ("(", LIST, rf"(?:(?<=\s[iI][nN] \()|(?<=\s[iI][nN]\()){item}(?:,{item})*+\)"),
        ("'", STRING, f"{single}|.*"),
        ('"', STRING if dialect in _DOUBLE_QUOTED_STRINGS else QUOTED, f"{double}|.*"),
        ("`", QUOTED, f"{_quoted('`', False)}|.*"),
        ("-", "", r"-(?=\s)[^\r\n]*+" if dialect == "mysql" else r"-[^\r\n]*+"),
        ("/", "", rf"{block}|\*.*{slashes}"),
        ("$", BODY, dollars),
    ]
    if dialect in ("mysql", "bigquery"):
        rules.append(("#", "", r"[^\r\n]*+"))
    if dialect == "tsql":
        rules.append(("[", QUOTED, r"(?:[^\]]++|\]\])*+\]|.*"))
    if dialect == "snowflake":
        rules.append(("@", STAGE, r"""(?:[^\s,;()'"]++|"[^"\n]{0,255}")++"""))
    return rules
