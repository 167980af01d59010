"""Mask the credentials in SQL of any dialect, by their position. The result parses as the original did."""

import re
from collections.abc import Callable, Iterator

from headwater_parsers.credentials.secret_names import secrecy_of
from headwater_parsers.credentials.token_forms import may_have_token, token_spans
from headwater_parsers.credentials.urls import FLAGS, SECRET_WORD, scrub_name
from headwater_parsers.sql.masking import MASK

ScrubText = Callable[[str], str]

# A quick test for SQL that needs a closer look, which is matched against it in lower case. Each pattern starts with a
# literal, a rare one where possible. Trying them in turn is several times faster than one combined pattern.
_HINTS = tuple(
    re.compile(hint).search
    for hint in (
        r"k(?:en(?<=token)|ey(?<! key)|ey(?<=api key))",
        r"p(?:ass|wd)",
        r"cr(?:et(?<=secret)|edential|ypt)",
        r"z(?<=authoriz)ation",
        r"=(?:(?<=sig=)|(?<=signature=))",
    )
)
_HINT_WORDS = ("identified", "bearer ", "curl ", ".sas.")
# These take a secret by position. Each pattern ends where the secret begins.
_ARGUMENT = r"(?:'[^']{0,512}+'|[^,()']{1,512}+){1,3}+,"
_SECRET_ARGUMENT = re.compile(
    rf"""\b(?:(?:mysql|postgresql|mongodb|remote(?:secure)?|azureblobstorage)\((?:{_ARGUMENT}){{4}}  # ClickHouse
    |materialized\w++\((?:{_ARGUMENT}){{3}}|redis\((?:{_ARGUMENT}){{2}}(?:\s*+\d++\s*+,)?
    |(?:s3|gcs|oss|cosn|iceberg|deltalake|hudi)\({_ARGUMENT}
     \s*+'(?!csv|tsv|tab|json|parquet|orc|avro|arrow|native|auto|line|raw)\w++'\s*+,
    |openrowset\s*+\({_ARGUMENT}(?:\s*+n?'[^']{{0,512}}+'\s*+;){{2}}  # 'server'; 'user'; 'password'
    |set_config\s*+\(\s*+'[\w.]{{0,128}}?{SECRET_WORD}'\s*+,)\s*+n?(?=')""",
    FLAGS | re.VERBOSE,
)
# A routine whose name says that it makes a login is given the login's name first. Any later string may be the secret.
_LOGIN_ROUTINE = re.compile(
    r"""(?:(?:add|create|set|change|reset|update|alter)\w{0,24}?
    (?:login|credentials?|password|approle|secret|external_(?:master|source))\w{0,8}+
    |\bsp_add(?:distributor|subscriber)|(?P<takes_no_name>\b(?:sp_|old_)?password(?=\s*+\()|\bsp_password))
    \]?\s*+\(?\s*+(?=n?'|null\b|[@:]?\w{1,128}+\s*+,\s*+n?')""",
    FLAGS | re.VERBOSE,
)
_ROUTINE_ARGUMENT = re.compile(r"\s*+(?:n?(?P<string>'(?:[^']++|'')*+')|[@:]?\w++)\s*+(?P<comma>,)?", FLAGS)
_POSITIONAL_FUNCTIONS = ("sql", r"s\d", "mongodb", "storage", "redis", "gcs", "oss", "cosn", "iceberg", "lake", "hudi")
_POSITIONAL_CALL = re.compile(r"\((?:" + "|".join(rf"(?<={name}\()" for name in _POSITIONAL_FUNCTIONS) + ")")
_POSITIONAL_WORDS = ("remote", "openrowset", "login", "approle", "hmac", "sp_add", "set_external", ";key=")
_AWS_KEY_ID = re.compile(r"A[KS]IA[A-Z0-9]{16}")
_BEFORE_SECRET = re.compile(
    rf"""(?:{SECRET_WORD}["'`\]]?\s*+(?:=>?|:=)?|identified\s++(?:with\s++\S++\s++)?(?:by|as)(?:\s++values)?
    |identified\s++by\s++\S++\s++replace|password\s++for\s++\S++\s*+=|account\.key\.[\w.]++["']?\s*+=?)\s*+(?:(?<!\w)[en])?\Z""",
    FLAGS | re.VERBOSE,
)
_LOOK_BACK_CHARACTERS = 160
_MIN_NESTED_CHARACTERS = 6  # a shorter string has no room for both a name and its value
# A setting may have the secret word anywhere in its name, as `fs.azure.sas.box.acct.blob.core.windows.net` has.
_SETTING_BEFORE = re.compile(
    r"""(?:'(?P<quoted>[\w.-]++)'\s*+(?:=>?)?|(?<![\w.-])(?P<dotted>[\w-]++(?:\.[\w-]++){3,}+)["`]?\s*+=)\s*+\Z""",
    FLAGS,
)


def _compile_sql_tokens(string_character: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<string>'(?:{string_character}|'')*+(?P<closed>')?)
        |(?P<quoted>"(?:[^"]++|"")*+"?)
        |(?P<backticked>`[^`]*+`?)
        |(?P<comment>--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+
         |(?<![^\s;,)])(?://|\#(?=\s|\w++=))[^\n]*+)  # but not the // of a URL, nor the # of a temp table
        |(?P<body>(?<![\w$])(?P<tag>\$(?:[a-z_]\w{{0,62}})?\$)(?P<inner>.*?)(?:(?P=tag)|\Z))
        |(?P<login>\bidentified\s++by\s++)(?!values\b|password\b|random\b|[en]')[\w$\#]++
         (?:(?P<replace>\s++replace\s++)[\w$\#]++)?
        |(?P<setting>\bset\s++(?P<name>[\w:-]++(?:\.[\w-]++)++)\s*+=\s*+)
         (?P<value>[^\s;'"(,]++)(?=[ \t]*+(?:;|\r?\n|\Z))
        |(?P<admin_statement>\b(?:create|alter)\s++(?:or\s++replace\s++)?(?:user|role|login|connection)\b|\boptions\s*+\()
        |(?P<word>password\s*+=\s*+)(?![en]'|null\b)\w++
        |(?P<cipher>(?:(?:en|de)crypt|hmac)\w{{0,24}}\s*+\()
        |(?P<punctuation>[();])""",
        FLAGS | re.VERBOSE,
    )


_STANDARD_TOKENS, _BACKSLASH_TOKENS = _compile_sql_tokens("[^']++"), _compile_sql_tokens(r"[^'\\]++|\\.")


def mask_sql_credentials(text: str, scrub_text: ScrubText) -> str:
    """Mask credentials in SQL. `scrub_text` is given its comments and strings, which may hold anything.

    alter role r password 'hunter2'  ->  alter role r password 'REDACTED'
    """
    return _scrub_sql_tokens(text, scrub_text) if has_secret_hint(text) or has_token(text) else text


def has_token(text: str) -> bool:
    """Look for an issued token. If the SQL has no string or comment, only its quoted names can hold one."""
    if not may_have_token(text):
        return False
    if not (starts := [start for mark in ("'", '"', "--", "/*", "//", "# ") if (start := text.find(mark)) >= 0]):
        return False
    has_only_names = len(starts) == 1 and text[starts[0]] == '"' and text.count('"') % 2 == 0
    return any(token_spans(" ".join(text.split('"')[1::2]) if has_only_names else text))


def has_secret_hint(text: str) -> bool:
    """Test quickly for SQL that needs a closer look. Which digits it has makes no difference."""
    lowered = text.lower()
    for hint in _HINTS:
        if hint(lowered):
            return True
    if "'" in text and (_POSITIONAL_CALL.search(lowered) or any(map(lowered.__contains__, _POSITIONAL_WORDS))):
        return True
    return any(map(lowered.__contains__, _HINT_WORDS)) or ("@" in text and ":" in text)


def _choose_token_pattern(text: str) -> re.Pattern[str]:
    """Decide whether a backslash escapes a quote in this SQL, since dialects differ.

    The wrong choice leaves strings unclosed or directly followed by a word, so the pattern with fewer such strings
    wins.
    """
    if "\\'" not in text:
        return _STANDARD_TOKENS

    def count_misread_strings(pattern: re.Pattern[str]) -> int:
        strings = (match for match in pattern.finditer(text) if match["string"])
        return sum(not match["closed"] or text[match.end() : match.end() + 1].isalnum() for match in strings)

    return min(_BACKSLASH_TOKENS, _STANDARD_TOKENS, key=count_misread_strings)


def _scrub_sql_tokens(text: str, scrub_text: ScrubText) -> str:
    pattern = _choose_token_pattern(text)
    output: list[str] = []
    copied_to = depth = 0
    cipher_depth: int | None = None  # set inside an encrypt or decrypt call, whose literal arguments are keys
    admin_statement = after_key_id = False
    secret_arguments = set(_secret_arguments(text))
    for match in pattern.finditer(text):
        kind, token, start = match.lastgroup, match[0], match.start()
        replacement = token
        if kind == "punctuation":
            cipher_depth = None if token == ";" or (token == ")" and depth == cipher_depth) else cipher_depth
            depth += (token == "(") - (token == ")")
            admin_statement = admin_statement and token != ";"
        elif kind == "cipher":
            cipher_depth = depth = depth + 1
        elif kind == "admin_statement":
            admin_statement = True
            depth += token.endswith("(")
        elif kind == "value":
            replacement = match["setting"] + MASK if _sets_a_secret(match["name"], match["value"]) else token
        elif kind == "replace":  # Oracle gives the old password after the new one.
            replacement = match["login"] + MASK + match["replace"] + MASK
        elif kind == "login" or (kind == "word" and admin_statement):
            replacement = match[kind] + MASK
        elif kind == "comment":
            opening = "#" if token[0] == "#" else token[:2]
            replacement = opening + scrub_text(token.removeprefix(opening))
        elif kind != "word":
            quote_length = len(match["tag"]) if kind == "body" else 1
            closed = (
                bool(match["closed"])
                if kind == "string"
                else len(token) >= 2 * quote_length and token.endswith(token[:quote_length])
            )
            inner = token[quote_length:-quote_length] if closed else token[quote_length:]
            keywords = _secret_keywords_before(text, start)
            is_key_id = bool(_AWS_KEY_ID.fullmatch(inner))
            if kind in ("string", "body"):
                is_secret = bool(keywords) or is_key_id or after_key_id or depth == cipher_depth
                is_secret = is_secret or start in secret_arguments
            else:  # outside these statements, double quotes may enclose a column name
                is_secret = (
                    kind == "quoted"
                    and bool(keywords)
                    and (admin_statement or keywords.lower().startswith("identified"))
                )
            after_key_id = is_key_id and text[match.end() : match.end() + 1] == ","
            if is_secret and inner:
                inner = MASK
            elif kind == "string":
                inner = _scrub_string_literal(inner, scrub_text, backslashes=pattern is _BACKSLASH_TOKENS)
            else:
                inner = scrub_text(inner) if kind == "body" else scrub_name(inner)
            replacement = token[:quote_length] + inner + (token[-quote_length:] if closed else "")
        if replacement != token:
            output += (text[copied_to:start], replacement)
            copied_to = match.end()
    return "".join(output) + text[copied_to:]


def _secret_arguments(text: str) -> Iterator[int]:
    """Yield the start of each string that a function or a procedure takes as a secret without naming it."""
    yield from (match.end() for match in _SECRET_ARGUMENT.finditer(text))
    position = 0
    while routine := _LOGIN_ROUTINE.search(text, position):
        position, is_name = routine.end(), not routine["takes_no_name"]
        while argument := _ROUTINE_ARGUMENT.match(text, position):
            if argument["string"] and not is_name and argument["string"].lower() not in ("'true'", "'false'"):
                yield argument.start("string")
            position, is_name = argument.end(), False
            if not argument["comma"]:
                break


def _sets_a_secret(name: str, value: str) -> bool:
    """Tell `SET fs.s3a.secret.key = abc` from the `SET t.password = s.password` of an UPDATE."""
    is_setting = name.count(".") > 2 or (
        "." not in value and (name.count(".") > 1 or (len(value) >= 16 and not value.islower()))
    )
    return is_setting and _is_secret_setting(name)


def _secret_keywords_before(text: str, position: int) -> str:
    """The words just before a literal if they introduce a secret, such as `password =`. Otherwise empty."""
    before = text[max(0, position - _LOOK_BACK_CHARACTERS) : position]
    last = before.rstrip()[-1:]
    if last in ("", ",", "(") or not has_secret_hint(before):
        return ""
    if match := _BEFORE_SECRET.search(before):
        return match[0]
    setting = _SETTING_BEFORE.search(before)
    name = (setting["quoted"] or setting["dotted"]) if setting else ""
    return name if "." in name and _is_secret_setting(name) else ""


def _is_secret_setting(name: str) -> bool:
    return secrecy_of(name) == "certain" or ".sas." in name


def _scrub_string_literal(inner: str, scrub_text: ScrubText, *, backslashes: bool) -> str:
    """Scrub the inside of a SQL string, which may be a URL, a connection string, or SQL with nested strings."""
    if len(inner) < _MIN_NESTED_CHARACTERS:
        return inner
    escaped = "\\'" if backslashes and "\\'" in inner else "''"
    plain = inner.replace(escaped, "'")
    if plain.replace("'", escaped) != inner:  # the string uses both \' and '' as escapes
        plain = plain.replace("''", "'")
    scrubbed = scrub_text(plain)
    return inner if scrubbed == plain else scrubbed.replace("'", escaped)
