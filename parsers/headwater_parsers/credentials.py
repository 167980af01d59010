"""Remove credentials from SQL and events, and leave everything that lineage depends on."""

import re
from itertools import pairwise
from typing import Any

MASK = "REDACTED"  # valid as a word, and inside any string or comment

_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_KEY_KINDS = "access|api|private|master|symmetric|account|encryption|secret|aws|license|fernet|signing|ssl|shared|sas"
_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret(?:_?string)?|token|credentials?|authorization"
    rf"|(?:{_KEY_KINDS})[-_.]?key(?:_?(?:id|content|data))?)"
)
# In lower case, whatever is removed matches one of these or `_LOGIN_HINT`. Each starts with a literal, and a rare one
# where it can: in turn they are several times quicker than one pattern, and than a search for each word.
_KINDS_BEHIND = "|".join(f"(?<={kind}key)|(?<={kind}[-_. ]key)" for kind in _KEY_KINDS.split("|"))
_HINTS = (
    rf"k(?:en(?<=token)|ia(?<=akia)|ey(?:{_KINDS_BEHIND}))",
    r"p(?:ass(?:word|wd|phrase|(?![a-z]))|wd)",
    r"cr(?:et(?<=secret)|edential|ypt)",
    r"z(?<=authoriz)ation",
    r"=(?:(?<=sig=)|(?<=signature=))",
)
_TEXT_HINTS = tuple(re.compile(hint).search for hint in _HINTS)
_BYTE_HINTS = tuple(re.compile(hint.encode()).search for hint in _HINTS)
_LOGIN_HINT = re.compile(rb':(?://(?:[^ "@:]++|:(?!//))*+@|oracle:)')

_SECRET_NAME = re.compile(rf"(?:{_SECRET_WORD}|[-_.]pass)\d?\Z|account\.key\.|\.sas\.token\.", _FLAGS)
# A variable's name follows no convention, so more is suspected of it than of any other key.
_ENVIRONMENTS = ("environmentVariables", "environment-properties")
_SECRET_VARIABLE = re.compile(
    rf"""{_SECRET_WORD}(?<!^pwd)|^pwd.|(?:pass|_key)(?![a-z])|^airflow_conn_
    |(?<![a-z])(?:pat|pw|auth|creds|jwt|bearer|webhook|dsn|cookie|salt)(?![a-z])""",
    _FLAGS | re.VERBOSE,
)
_ISSUED_TOKEN = re.compile(
    r"(?:gh[opusr]_|github_pat_|glpat-|xox[a-z]-|[rs]k_(?:live|test)_|sk-|dapi|AKIA|AIza|hw_)[\w-]{16}|eyJ[\w-]++\.eyJ",
    re.ASCII,
)
_SECRET_FLAG = re.compile(rf"--?[\w.-]{{0,64}}?{_SECRET_WORD}", _FLAGS)
_PASSWORD = re.compile(r"(?:pass(?:word|wd)|pwd)\Z", _FLAGS)

# A password may hold a slash or an `@`, but a port followed by a path or by parameters is no password.
_USERINFO = re.compile(
    r"""://(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)[^\s/?#;:'"]{0,256}
    (?::(?!(?:\d{1,5}|None)?[/?#;,])[^\s@'"]{0,256}(?:@[^\s/?;'"]{0,256})?)?@""",
    _FLAGS | re.VERBOSE,
)
_ORACLE_LOGIN = re.compile(r"(jdbc:oracle:\w{1,8}:)[^\s/@:]{1,128}/[^\s@]{1,128}(?=@)", _FLAGS)
_URL_PARAMETER = re.compile(
    rf"""([?&;][\w.-]{{0,64}}?(?:{_SECRET_WORD}|signature|(?<![\w.-])sig)=)(?:\{{[^}}]{{0,256}}\}}|[^\s&;'"]++)""",
    _FLAGS,
)
_ASSIGNMENT = re.compile(
    rf"""((?:{_SECRET_WORD}|_pass)(?:\\?["'])?[ ]{{0,8}}[=:][ ]{{0,8}}(\\?["']))(?:(?!\2)[^\n]){{1,8192}}+(?=\2)
    |((?:{_SECRET_WORD}|_pass|\bsig)=|password(?:[ ]=|:)[ ]|--password[ ]|authorization:[ ]?(?:bearer|basic)[ ])
     [^\s&;'"\\]++""",
    _FLAGS | re.VERBOSE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY-----[^-'\"]*+(?:-----END [A-Z ]{0,40}-----)?")
_AWS_KEY_ID = re.compile(r"AKIA[A-Z0-9]{16}")

_STARTS_AS_SQL = re.compile(
    r"""(?:[\s(]++|--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/)*+(?:select|with|insert|update|delete|merge|create|alter|drop
    |copy|unload|begin|declare|do|set|use|truncate|grant|call|exec|execute|export|load|where|and|from|join|if)\s""",
    _FLAGS | re.VERBOSE,
)
_BEFORE_SECRET = re.compile(
    rf"""(?:{_SECRET_WORD}["'`\]]?\s*+(?:=>?|:=)?|identified\s++(?:with\s++\S++\s++)?(?:by|as)(?:\s++values)?
    |password\s++for\s++\S++\s*+=|account\.key\.[\w.]++["']?\s*+=?)\s*+(?:(?<!\w)[en])?\Z""",
    _FLAGS | re.VERBOSE,
)
_LOOK_BACK = 120
_MAX_NESTING = 4


def _sql_pieces(string_character: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<string>'(?:{string_character}|'')*+(?P<closed>')?)
        |(?P<quoted>"(?:[^"]++|"")*+"?)
        |(?P<ticked>`[^`]*+`?)
        |(?P<comment>--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+)
        |(?P<body>(?<![\w$])(?P<tag>\$(?:[a-z_]\w{{0,62}})?\$)(?P<inner>.*?)(?:(?P=tag)|\Z))
        |(?P<login>\bidentified\s++by\s++)(?!values\b|password\b|random\b|[en]')[\w$\#]++
        |(?P<setting>\bset\s++[\w.:-]{{0,200}}?\.[\w.-]{{0,64}}?{_SECRET_WORD}\s*+=\s*+)(?=[^\s;'"]{{16}})[\w+/=]++(?![.(])
        |(?P<administers>\b(?:create|alter)\s++(?:or\s++replace\s++)?(?:user|role|login|connection)\b|\boptions\s*+\()
        |(?P<word>password\s*+=\s*+)(?![en]'|null\b)\w++
        |(?P<cipher>(?:en|de)crypt\w{{0,24}}\s*+\()
        |(?P<mark>[();])""",
        _FLAGS | re.VERBOSE,
    )


_STANDARD, _BACKSLASHED = _sql_pieces("[^']++"), _sql_pieces(r"[^'\\]++|\\.")


def scrub_sql(text: str) -> str:
    """SQL of any dialect, with a mask for each credential. It parses as it did before."""
    return _sql(text, 0) if _is_suspect(text) else text


def scrub_json(value: Any) -> Any:
    """A JSON value, such as an event, without credentials. The value given is not changed."""
    return _json(value, "", names_only=False)


def scrub_name(text: str) -> str:
    """A name or a namespace, as `scrub_json` leaves it."""
    return _urls(text) if ":" in text and _is_suspect(text) else text


def may_hold_credentials(raw: bytes) -> bool:
    """False only if `scrub_json` would leave the value that orjson wrote as these bytes unchanged."""
    lowered = raw.lower()
    for hint in _BYTE_HINTS:
        if hint(lowered):
            return True
    if lowered.find(b"@") >= 0 and _LOGIN_HINT.search(lowered):
        return True
    return lowered.find(b"identified") >= 0 or lowered.find(b'"environment') >= 0


def _is_suspect(text: str) -> bool:
    lowered = text.lower()
    for hint in _TEXT_HINTS:
        if hint(lowered):
            return True
    return "identified" in lowered or ("@" in lowered and ("://" in lowered or "jdbc:" in lowered))


def _json(value: Any, key: str, *, names_only: bool) -> Any:
    if isinstance(value, str):
        if not names_only and _SECRET_NAME.search(key[-200:]):
            return _masked(value)
        if not _is_suspect(value):
            return value
        if names_only or key in ("name", "namespace", "field"):
            return _urls(value)
        return _sql(value, 0) if key in ("query", "sql") else _text(value, 0)
    if isinstance(value, list):
        items = [_json(item, key, names_only=names_only) for item in value]
        for at, (flag, item) in enumerate(pairwise(value), 1):  # of a command line
            if isinstance(flag, str) and isinstance(item, str) and not names_only and _SECRET_FLAG.fullmatch(flag):
                items[at] = _masked(item)
        return items
    if not isinstance(value, dict):
        return MASK if type(value) is int and not names_only and _PASSWORD.search(key[-200:]) else value
    names_only = names_only or key in ("schema", "columnLineage")
    scrubbed = {name: _json(item, name, names_only=names_only) for name, item in value.items()}
    if names_only:
        return scrubbed
    label = value.get("name", value.get("key"))
    if isinstance(label, str) and isinstance(held := value.get("value"), str):
        if _is_secret_variable(label, held) if key in _ENVIRONMENTS else _SECRET_NAME.search(label[-200:]):
            scrubbed["value"] = _masked(held)
    elif key in _ENVIRONMENTS:
        for name, item in value.items():
            if isinstance(item, str) and _is_secret_variable(name, item):
                scrubbed[name] = _masked(item)
    return scrubbed


def _is_secret_variable(name: str, value: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name[-200:]) or _ISSUED_TOKEN.match(value))


def _masked(value: str) -> str:
    return value if value.lower() in ("", "true", "false") else MASK


def _urls(text: str) -> str:
    if "@" in text:
        text = _ORACLE_LOGIN.sub(r"\1", _USERINFO.sub("://", text))
    return _URL_PARAMETER.sub(rf"\1{MASK}", text) if "=" in text and ":" in text else text


def _text(text: str, nesting: int) -> str:
    """Text of any kind: SQL, a connection string, a command line, source code or an error message."""
    if not _is_suspect(text):
        return text
    if nesting < _MAX_NESTING and _STARTS_AS_SQL.match(text):
        return _sql(text, nesting + 1)
    text = _ASSIGNMENT.sub(lambda match: (match[1] or match[3]) + MASK, _PRIVATE_KEY.sub(MASK, _urls(text)))
    return _sql(text, nesting + 1) if nesting < _MAX_NESTING and ("'" in text or " " in text) else text


def _pieces(text: str) -> re.Pattern[str]:
    """Whether a backslash escapes a quote varies. A wrong reading leaves strings open or glued to words."""
    if "\\'" not in text:
        return _STANDARD

    def faults(pattern: re.Pattern[str]) -> int:
        strings = (match for match in pattern.finditer(text) if match["string"])
        return sum(not match["closed"] or text[match.end() : match.end() + 1].isalnum() for match in strings)

    return min(_BACKSLASHED, _STANDARD, key=faults)


def _sql(text: str, nesting: int) -> str:
    pattern = _pieces(text)
    out: list[str] = []
    done = depth = 0
    cipher_depth: int | None = None  # inside a call whose literal arguments are keys
    administers = after_key_id = False
    for match in pattern.finditer(text):
        kind, piece, start = match.lastgroup, match[0], match.start()
        new = piece
        if kind == "mark":
            cipher_depth = None if piece == ";" or (piece == ")" and depth == cipher_depth) else cipher_depth
            depth += (piece == "(") - (piece == ")")
            administers = administers and piece != ";"
        elif kind == "cipher":
            cipher_depth = depth = depth + 1
        elif kind == "administers":
            administers = True
            depth += piece.endswith("(")
        elif kind in ("login", "setting") or (kind == "word" and administers):
            new = match[kind] + MASK
        elif kind == "comment":
            new = piece[:2] + _text(piece[2:], nesting + 1)
        elif kind != "word":
            edge = len(match["tag"]) if kind == "body" else 1
            closed = (
                bool(match["closed"]) if kind == "string" else len(piece) >= 2 * edge and piece.endswith(piece[:edge])
            )
            inner = piece[edge:-edge] if closed else piece[edge:]
            cue = _cue(text, start)
            is_key_id = bool(_AWS_KEY_ID.fullmatch(inner))
            if kind in ("string", "body"):
                secret = bool(cue) or is_key_id or after_key_id or depth == cipher_depth
            else:  # elsewhere, double quotes may hold a column's name
                secret = kind == "quoted" and bool(cue) and (administers or cue.lower().startswith("identified"))
            after_key_id = is_key_id and text[match.end() : match.end() + 1] == ","
            if secret and inner:
                inner = MASK
            elif kind == "string":
                inner = _within_string(inner, nesting, backslashes=pattern is _BACKSLASHED)
            else:
                inner = _text(inner, nesting + 1) if kind == "body" else _urls(inner)
            new = piece[:edge] + inner + (piece[-edge:] if closed else "")
        if new != piece:
            out += (text[done:start], new)
            done = match.end()
    return "".join(out) + text[done:]


def _cue(text: str, at: int) -> str:
    """The words just before a literal, if they announce a secret."""
    before = text[max(0, at - _LOOK_BACK) : at]
    last = before.rstrip()[-1:]
    if last in ("", ",", "(") or not _is_suspect(before):
        return ""
    return match[0] if (match := _BEFORE_SECRET.search(before)) else ""


def _within_string(inner: str, nesting: int, *, backslashes: bool) -> str:
    """A string may hold a URL, a connection string, or SQL with strings of its own."""
    if not _is_suspect(inner):
        return inner
    escaped = "\\'" if backslashes and "\\'" in inner else "''"
    plain = inner.replace(escaped, "'")
    if plain.replace("'", escaped) != inner:  # both ways of escaping at once
        plain = plain.replace("''", "'")
    scrubbed = _text(plain, nesting + 1)
    return inner if scrubbed == plain else scrubbed.replace("'", escaped)
