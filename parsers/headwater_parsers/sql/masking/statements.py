"""Mask the row data and the secret or personal values in SQL.

update users set phone = 5550123, state = 'paid' where note = 'ask pat@example.com'
-> update users set phone = 'REDACTED', state = 'paid' where note = 'ask REDACTED'
"""

import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from xxhash import xxh3_128_digest

from headwater_parsers.sql.lexical.layouts import DIGITS_TO_ZERO, ID, has_numbered_tag, id_spans, layout_hash
from headwater_parsers.sql.lexical.tokens import (
    IN_LIST,
    NUMBER,
    PARTS_PER_MATCH,
    QUOTED,
    STRING,
    LexedText,
    Lexer,
    lexer_for,
    split_once,
)
from headwater_parsers.sql.masking.column_names import is_sensitive_name
from headwater_parsers.sql.masking.inline_data import mask_inline_data, may_have_inline_data
from headwater_parsers.sql.masking.personal_forms import (
    MASK,
    mask_personal_forms,
    may_have_personal_form,
    may_have_personal_number,
)
from headwater_parsers.sql.masking.positions import find_positions
from headwater_parsers.sql.masking.roles import Role

_MAX_NESTING = 6  # of SQL in strings and comments; in anything deeper, only the form of a value is judged
_MAX_CACHED_PLANS, _MAX_CLEAN_TEXTS = 8192, 32_768
_MAX_CACHED_CHARS = 50_000
_MAX_TOKENISED_CHARS = 4 * 2**20  # twice the default limit of the analyser; tokens take 60 times the room of their text
_QUOTED_MASK = f"'{MASK}'"
# Each byte becomes 0 for a digit, a for the rest of a word, ! if it may open a literal or a comment, or else a space.
_CHARACTER_CLASSES = bytes(
    ord(
        "0"
        if byte in b"0123456789"
        else "a"
        if bytes([byte]).isalpha() or byte in b"_"
        else "!"
        if byte in b"$#@`\\\0"
        else " "
    )
    for byte in range(256)
)
_SIGN = re.compile(r"((?:[(,=]|\bselect)\s{0,8})[-+]\Z", re.IGNORECASE)
_PERCENT_ESCAPE = re.compile(r"%\d\d")  # with other digits, it may be the %40 of an e-mail address
_LIST_ITEM = re.compile(r"'[^']*+'|-?[\d.]++")
_OPENING_QUOTE = re.compile(r"""\$\w*\$|'''(?!')|\"\"\"(?!")|.""", re.DOTALL)
# These values stand for a missing one, or are only punctuation or one digit, so they say nothing about a person.
_SAYS_NOTHING = re.compile(r"[\W_]{0,3}|-?\d|unknown|n/?a|none|null|true|false|\W*%[sdL]\W*", re.IGNORECASE)
# A string beside a personal value is kept if it is a path, a label such as 'user_', a domain or an option.
_NOT_A_PART = re.compile(
    r"\$.*|\{.*\}|\w+[_:=]|@[\w.-]+|[gimsxcen]{1,2}|utf-?\d+|sha-?\d*|md\d|hex|base\d+|english|simple|year|month|day",
    re.DOTALL,
)
# It is also kept if it has no word or number apart from the syntax of a regular expression or a format.
_PATTERN_SYNTAX = re.compile(r"\\++\w|\[\^?\[:\w++:\]\]|\[[^\][]*+\]|\{[\d,]*+\}|%\w")
_WORD_OR_NUMBER = re.compile(r"(?![xX]{2})[^\W\d_]{2}|\d{3}")
_IS_SQL = re.compile(
    r"""(?:[\s(;,]++|--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/)*+
    (?:select|with|insert|replace|upsert|update|delete|merge|create|alter|copy|begin|declare|do|set|call|exec|execute
    |where|and|or|values|if|use|truncate|drop)[\s(]""",
    re.IGNORECASE | re.VERBOSE,
)
# The code of an INSERT of nothing but literals, with a NUL in place of each literal, quoted name or comment.
_PLAIN_INSERT = re.compile(
    r"([\s\0]*+insert\s++into\s++[\w.\0]++\s*+(?:\([\w\s,\0]*+\)\s*+)?values)(?:[\s\0,()-]++|null|true|false)*+;?\s*+",
    re.IGNORECASE,
)
_WORD_THAT_STARTS_WITH_DIGIT = re.compile(r"\d(?<!\w.)")
_MAY_HOLD_CODE = re.compile(r"""['"=]|[eE][sS]\s*+\(|[nN]\s*+\(""")
# The columns and variables that an XQuery takes from the SQL around it are lineage, so they outlast its masking.
_XML_METHOD = re.compile(r"\.\s*+(?:value|query|exist|modify)\s*+\(\s*+n?\Z", re.IGNORECASE)
_XQUERY_NAME = re.compile(r'sql:(?:column|variable)\(\s*+"[@\[]?[^\W\d][\w.\[\]]*+"\s*+\)')
_CONCATENATION = re.compile(r"(?:\|\||\+)\s*+[nNeE]?\Z")
_UNFINISHED_ROWS = re.compile(r"\bvalues\s*+\([^;]{0,4096}+\Z", re.IGNORECASE)
_PARAMETER = re.compile(r"\?|(?<![\w:])[$:@]\w++|%[sL]")
# These find the members of JSON whose value is a list, an object, or a string or number.
_JSON_MEMBERS = tuple(
    re.compile(rf"""("(?P<key>[\w .-]{{1,64}})"\s*+:\s*+)(?:{value})""")
    for value in (r"\[[^\[\]]++\]", r"\{[^{}]++\}", r'"(?:[^"\\]++|\\.)++"?|-?\d[\d.]*+')
)
# DuckDB's `a // 2` and Postgres's `a # 2` are operators, so a comment of these kinds must begin with a letter.
_OTHER_COMMENT = re.compile(r"(?://(?<![^\s;,]//)(?= *+[^\W\d])|#(?<![^\s;,]#)(?= ++[^\W\d]))")
_BRACKETED_NAME = re.compile(r"(?:\.|\b(?:into|from|update|as|set|where|and)\s++)\[[^\W\d][\w ]*+\]", re.IGNORECASE)
_DOUBLE_QUOTED_NAME = re.compile(r'"(?:(?<=[\w"]\.")|\.\w|\s*+=|\s++(?i:in|like|is)\s)')
_QUOTE_AFTER_SPACE = re.compile(r'"(?<=\s")')
_BEFORE_NAME = re.compile(r"\b(?:into|from|join|update|table|as)\Z", re.IGNORECASE)
_IS_SURELY_SQL = re.compile(
    r"""\b(?:(?:insert|merge)\s++into|delete\s++from|(?:create|alter|drop)\s++(?:or|table|view)
    |update\s++\S++\s++set|select\s[^;]{0,4096}?\sfrom|copy\s++\S++\s++(?:from|to))\s""",
    re.IGNORECASE | re.VERBOSE,
)


class _Plan(NamedTuple):
    """Where the values are in the result of `Lexer.split`, for all the texts that differ only in their literals."""

    roles: dict[int, Role]  # by the index of a match's first character
    words: list[tuple[int, int, int, str]]  # edits to plain code, in order: its index, start, end, new text
    get_names: Callable[[list[str]], Sequence[str]] | None  # picks out the quoted text that the plan depends on
    names_hash: int


def mask_values(sql: str, dialect: str | None = None) -> str:
    """Return SQL without its row data and its secret or personal values. Its lineage stays the same.

    The SQL may be broken or cut off. Masking it again changes nothing.
    """
    if _has_only_names(sql, dialect):
        return sql
    # Most statements have nothing to mask, and come again with other digits. Only a value's form depends on its digits.
    is_clean = _clean_cache(layout_hash(sql), dialect)
    if is_clean:
        return sql
    masked = _mask_text(sql, dialect, 0)
    if masked == sql and _is_layout_clean(sql, dialect):
        is_clean.append(True)
    return masked


def _is_layout_clean(sql: str, dialect: str | None) -> bool:
    """Given a text with nothing to mask, say whether the same holds for any other digits and ids."""
    without_ids = ID.sub("x", sql) if id_spans(sql) else sql
    if may_have_personal_number(without_ids) or _PERCENT_ESCAPE.search(sql) or has_numbered_tag(sql):
        return False
    if without_ids is sql:
        return True
    # If any id would be masked in its place, so would one that is all digits.
    with_digits = ID.sub(lambda id: re.sub("[a-f]", "1", id[0]), sql)
    return _mask_text(with_digits, dialect, 0) == with_digits


def _has_only_names(sql: str, dialect: str | None) -> bool:
    """Test quickly for SQL that has no literal, comment or inline data in any dialect."""
    if "'" in sql or "--" in sql or "/*" in sql or "//" in sql:
        return False
    classes = b" " + sql.encode("utf-8", "surrogatepass").translate(_CHARACTER_CLASSES)
    if b"!" in classes or b" 0" in classes or may_have_inline_data(sql):
        return False
    if '"' not in sql:
        return True
    lexer, pieces = lexer_for(dialect), sql.split('"')
    are_names = not lexer.has_double_quoted_strings if lexer.dialect else _has_double_quoted_name(sql)
    return are_names and len(pieces) % 2 == 1 and '""' not in sql and not may_have_personal_form(" ".join(pieces[1::2]))


@lru_cache(maxsize=_MAX_CLEAN_TEXTS)
def _clean_cache(text_hash: bytes, dialect: str | None) -> list[bool]:
    """Return a list that the caller fills if a text has nothing to mask. It is keyed by a hash, not by SQL."""
    return []


def _mask_every_literal(sql: str, lexer: Lexer) -> str:
    """Mask a text that is too long to examine. Only its code, its quoted names and single digits are kept."""
    replacements = {"": " ", IN_LIST: f"({_QUOTED_MASK})"}
    masked, position = io.StringIO(), 0
    for kind, match in lexer.matches(sql):
        if kind != QUOTED and (kind != NUMBER or match[2]):
            masked.write(sql[position : match.start()] + replacements.get(kind, _QUOTED_MASK))
            position = match.end()
    return masked.getvalue() + sql[position:]


def _mask_text(sql: str, dialect: str | None, nesting: int) -> str:
    if nesting > _MAX_NESTING:
        return mask_personal_forms(sql)
    sql = mask_inline_data(sql)
    lexer = lexer_for(dialect)
    if len(sql) > _MAX_TOKENISED_CHARS:
        return _mask_every_literal(sql, lexer)
    if is_guess := lexer.dialect is None:
        lexer = _guess_lexer(sql)
        is_guess = lexer.dialect != "snowflake"  # Only it has // comments, so its double quotes surely enclose names.
    parts = lexer.split(sql) if nesting else split_once(lexer, sql).copy()
    plan = _plan_for(sql, parts, lexer, is_guess and '"' in sql and not _has_double_quoted_name(sql))
    matches = "\n".join(map(str.__add__, parts[1::PARTS_PER_MATCH], parts[2::PARTS_PER_MATCH]))
    inspects_all = may_have_personal_form(matches) or _may_hold_code(parts)
    if not (inspects_all or plan.roles or plan.words):
        return sql
    masker = _MatchMasker(lexer, dialect, nesting, is_guess=is_guess)
    changed = bool(plan.words)
    for index in range(1, len(parts), PARTS_PER_MATCH) if inspects_all else plan.roles:
        text = parts[index] + parts[index + 1]
        is_closed = index + PARTS_PER_MATCH < len(parts) or bool(parts[-1])
        masked = masker.mask(text if is_closed else text[:-1], plan.roles.get(index), parts[index - 1], is_closed)
        if (masked := masked if is_closed else masked + "\n") != text:
            if text[0].isdigit():
                masked = _spaced(masked, bool(parts[index - 1]), bool(parts[index + 3]))
                if parts[index - 1].endswith(("-", "+")):
                    parts[index - 1] = _SIGN.sub(r"\1", parts[index - 1])
            parts[index], parts[index + 1], changed = masked, "", True
    if not changed:
        return sql
    for index, edits in groupby(plan.words, itemgetter(0)):
        pieces, copied_to = list[str](), 0
        for _, start, end, text in edits:
            pieces += (parts[index][copied_to:start], text)
            copied_to = end
        parts[index] = "".join(pieces) + parts[index][copied_to:]
    del parts[3::PARTS_PER_MATCH]  # the tags of dollar quotes, which the matches include
    return "".join(parts)[:-1]


def _spaced(string: str, has_code_before: bool, has_code_after: bool) -> str:
    """Keep a string that replaces a number from running into a string beside it."""
    return " " * (not has_code_before) + string + " " * (not has_code_after)


def _may_hold_code(parts: list[str]) -> bool:
    return bool(_MAY_HOLD_CODE.search("\n".join([rest[:-1] for rest in parts[2::PARTS_PER_MATCH]])))


def _has_double_quoted_name(sql: str) -> bool:
    before_quotes = (sql[max(0, quote.start() - 80) : quote.start()] for quote in _QUOTE_AFTER_SPACE.finditer(sql))
    return any(_BEFORE_NAME.search(text.rstrip()[-7:]) for text in before_quotes) or bool(
        _DOUBLE_QUOTED_NAME.search(sql)
    )


def _guess_lexer(sql: str) -> Lexer:
    """Choose a lexer for SQL of an unknown dialect, from the quotes and comments that it uses."""
    if _OTHER_COMMENT.search(sql):
        code = " ".join(lexer_for(None).split(sql)[::PARTS_PER_MATCH])
        if comment := _OTHER_COMMENT.search(code):
            return lexer_for("snowflake" if comment[0] == "//" else "mysql")
    if "`" in sql and not _has_double_quoted_name(sql) and "`" in lexer_for(None).split(sql)[1::PARTS_PER_MATCH]:
        return lexer_for("bigquery")
    if "\\'" in sql:
        return min(lexer_for("redshift"), lexer_for(None), key=lambda lexer: _count_misread_strings(lexer.split(sql)))
    return lexer_for("tsql" if "[" in sql and "$$" not in sql and _BRACKETED_NAME.search(sql) else None)


def _count_misread_strings(parts: list[str]) -> int:
    """Count the strings that are unclosed or run into a word, which is what the wrong rule for escapes produces."""
    following = zip(parts[1::PARTS_PER_MATCH], parts[PARTS_PER_MATCH::PARTS_PER_MATCH], strict=True)
    return sum(first == "'" and code[:1].isalnum() for first, code in following) + (not parts[-1])


@lru_cache(maxsize=_MAX_CACHED_PLANS)
def _plan_cache(code_hash: bytes, dialect: str | None, quotes_may_be_strings: bool) -> list[_Plan]:
    """Return a list in which the caller keeps the latest plans for one code."""
    return []


def _plan_for(sql: str, parts: list[str], lexer: Lexer, quotes_may_be_strings: bool) -> _Plan:
    code = "\0".join(parts[::PARTS_PER_MATCH]) + "\0" + "".join(parts[1::PARTS_PER_MATCH])
    code_hash = xxh3_128_digest(code.encode("utf-8", "surrogatepass").translate(DIGITS_TO_ZERO))
    cached = _plan_cache(code_hash, lexer.dialect, quotes_may_be_strings) if len(sql) <= _MAX_CACHED_CHARS else []
    for plan in cached:
        if not plan.get_names or hash(plan.get_names(parts)) == plan.names_hash:
            return plan
    plan = _make_plan(parts, lexer, quotes_may_be_strings)
    cached[:] = [plan, *cached[:3]]
    return plan


def _make_plan(parts: list[str], lexer: Lexer, quotes_may_be_strings: bool) -> _Plan:
    code = "\0".join(parts[::PARTS_PER_MATCH])
    only_names = not (quotes_may_be_strings or lexer.has_double_quoted_strings) and set(parts[1::PARTS_PER_MATCH]) <= {
        '"'
    }
    if (len(parts) == 1 or only_names) and not _WORD_THAT_STARTS_WITH_DIGIT.search(code):
        return _Plan({}, [], None, 0)  # it has no literal
    # A long list of rows is common, and its length varies too much for the cache.
    if header := _PLAIN_INSERT.fullmatch(code):
        first = 1 + header[1].count("\0") * PARTS_PER_MATCH
        if not "".join(parts[first::PARTS_PER_MATCH]).strip("'0123456789"):
            return _Plan(dict.fromkeys(range(first, len(parts), PARTS_PER_MATCH), Role.ROW), [], None, 0)
    tokens = lexer.tokens(parts)
    read = _read_double_quotes_as_strings(tokens) if quotes_may_be_strings else []
    positions = find_positions(tokens)
    roles = {part: positions.roles[index] for index, part in tokens.part_indexes.items() if index in positions.roles}
    names = [tokens.part_indexes[index] + 1 for index in (*read, *positions.read_indexes)]
    get_names = itemgetter(*names) if names else None
    edits = _find_word_edits(parts, tokens, positions.roles)
    return _Plan(roles, edits, get_names, hash(get_names(parts)) if get_names else 0)


def _read_double_quotes_as_strings(tokens: LexedText) -> list[int]:
    """In an unknown dialect, take double-quoted text for a string where it is unlikely to be a name.

    Return the indexes of the tokens that were looked at.
    """
    keys = tokens.keys
    quoted = [index for index in tokens.part_indexes if keys[index] == QUOTED and tokens.texts[index][0] == '"']
    rows_from = keys.index("values") if "values" in keys and "merge" not in keys else len(keys)
    for index in quoted:
        if index > rows_from or not tokens.value(index).isidentifier():
            keys[index] = STRING
    return quoted


def _find_word_edits(parts: list[str], tokens: LexedText, roles: dict[int, Role]) -> list[tuple[int, int, int, str]]:
    """Find the edits for the values that the lexer takes for plain code, such as 0xFF, 10L and the X of X'FF'."""
    values = {index for index, role in roles.items() if role in (Role.ROW, Role.SENSITIVE)}
    edits = []
    for index in values & tokens.part_indexes.keys():
        code_index = tokens.part_indexes[index] - 1
        if tokens.key(index - 1) in ("x", "b") and parts[code_index][-1:] in ("x", "X", "b", "B"):
            edits.append((code_index, len(parts[code_index]) - 1, len(parts[code_index]), " "))
    if words := values - tokens.part_indexes.keys():
        texts = {tokens.texts[index] for index in words}
        for code_index in range(0, len(parts), PARTS_PER_MATCH):
            for word in re.finditer(r"(?<![\w.$@#])\.?(\d\w*+)(?:\.\w*+)*+", parts[code_index]):
                if word[1] in texts:
                    spaced = _spaced(_QUOTED_MASK, word.start() > 0, word.end() < len(word.string))
                    edits.append((code_index, word.start(), word.end(), spaced))
    return sorted(edits)


class _MatchMasker:
    """Masks the literals and comments of one text, in their order."""

    def __init__(self, lexer: Lexer, dialect: str | None, nesting: int, *, is_guess: bool) -> None:
        self._lexer, self._dialect, self._nesting, self._is_guess = lexer, dialect, nesting, is_guess
        self._binds_values = False  # the latest dynamic SQL has a parameter where a literal would be masked
        # If that SQL is joined from several strings, this stands for those so far, as in "insert into t values ('".
        self._opening: str | None = None

    def mask(self, text: str, role: Role | None, code_before: str, is_closed: bool) -> str:
        """Return a match of the lexer with its values masked."""
        first = text[0]
        if role is Role.ARGUMENT:
            role = Role.ROW if self._binds_values and not text.startswith("'@") else None
        if first.isdigit():
            return _mask_number(text, role)
        if first == "(":
            return _LIST_ITEM.sub(lambda item: self._mask_item(item[0], role), text)
        if first in "-/#":
            start = 1 if first == "#" else 2
            end = len(text) - 2 * (text.startswith("/*") and is_closed)
            return text[:start] + self._mask_code(mask_personal_forms(text[start:end])) + text[end:]
        if first == "@":
            return text
        opening, closing = self._quotes(text, code_before)
        closing = closing if is_closed else ""
        inner = text[len(opening) : len(text) - len(closing)]
        if inner and role and _is_masked(inner, role):
            is_xquery = is_closed and "sql:" in inner and _XML_METHOD.search(code_before[-40:])
            return opening + " ".join([MASK, *(_XQUERY_NAME.findall(inner) if is_xquery else ())]) + closing
        if ";" in code_before or not _CONCATENATION.search(code_before[-40:]):
            self._opening = None
        if first == "$" or self._opening is not None or _IS_SQL.match(inner):
            return opening + self._mask_quoted_code(inner, opening) + closing
        is_name = first in "`[" or (first == '"' and not (self._lexer.has_double_quoted_strings or self._is_guess))
        if role is Role.NAME or is_name or (first == '"' and code_before.endswith(".")):
            return text
        return opening + mask_personal_forms(mask_json_members(inner)) + closing

    def _mask_item(self, text: str, role: Role | None) -> str:
        return self.mask(text, role, "", True) if text[0] == "'" else _mask_number(text, role)

    def _quotes(self, text: str, code_before: str) -> tuple[str, str]:
        if self._lexer.dialect == "oracle" and code_before[-1:] in ("q", "Q") and text[1:2] in tuple("[({<!#|~"):
            return text[:2], text[-2:]
        opening = _OPENING_QUOTE.match(text)[0]  # type: ignore[index]
        opening = opening if text[0] == "$" or self._lexer.dialect == "bigquery" else text[0]
        return opening, "]" if opening == "[" else opening

    def _mask_code(self, code: str) -> str:
        return _mask_text(code, self._dialect, self._nesting + 1) if _MAY_HOLD_CODE.search(code) else code

    def _mask_quoted_code(self, inner: str, quote: str) -> str:
        """Mask a routine's body or dynamic SQL, in which quotes may be escaped."""
        escaped = quote
        if len(quote) == 1:
            escaped = "\\" + quote if "\\" + quote in inner and self._lexer.has_backslash_escapes else quote * 2
        plain = inner.replace(escaped, quote)
        if _PARAMETER.search(plain) and quote[0] != "$":
            with_values = _PARAMETER.sub("22", plain)
            self._binds_values = self._mask_code(with_values).count(MASK) > plain.count(MASK)
        opening = self._opening or ""
        masked = _mask_text(opening + plain, self._dialect, self._nesting + 1).removeprefix(opening)
        self._opening = _opening_after(opening + plain) if quote == "'" else None
        if not _IS_SURELY_SQL.search(plain):  # it may be prose, or code in another language
            masked = mask_personal_forms(mask_json_members(masked))
        return inner if masked == plain else masked.replace(quote, escaped)


def _is_masked(string: str, role: Role) -> bool:
    if role is Role.PART and not _NOT_A_PART.fullmatch(string):
        return bool(_WORD_OR_NUMBER.search(_PATTERN_SYNTAX.sub(" ", string))) and not _SAYS_NOTHING.fullmatch(string)
    return role is Role.ROW or (role is Role.SENSITIVE and not _SAYS_NOTHING.fullmatch(string))


def _opening_after(code: str) -> str:
    """Return a short text that leaves a reader in the same state as some unfinished SQL does."""
    return ("insert into t values (" if _UNFINISHED_ROWS.search(code) else " ") + "'" * (code.count("'") % 2)


def _mask_number(text: str, role: Role | None) -> str:
    if role is Role.ROW or (role is Role.SENSITIVE and not _SAYS_NOTHING.fullmatch(text)):
        return _QUOTED_MASK
    return _QUOTED_MASK if role is not Role.NAME and len(text) > 12 and mask_personal_forms(text) == MASK else text


def mask_json_members(text: str) -> str:
    """Mask the values of the secret or personal keys of any JSON in a text."""
    if '":' not in text and '" :' not in text:
        return text
    for member in _JSON_MEMBERS:
        text = member.sub(lambda pair: f'{pair[1]}"{MASK}"' if is_sensitive_name(pair["key"]) else pair[0], text)
    return text
