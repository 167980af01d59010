"""Recognise a secret by its own form: a token that a service issued, a private key, or a run of random characters.

The prefixes and lengths of issued tokens are those in the default rules of gitleaks (github.com/gitleaks/gitleaks).
Lengths are lower bounds here, so that a token which a log has cut short is still found.
"""

import re
from collections.abc import Iterator

from headwater_parsers.credentials.spans import Span

# The prefixes of tokens, by the least number of characters that follow them.
_PREFIXES = {
    16: (
        r"(?:AKIA|ASIA|ABIA|ACCA)(?=[A-Z0-9]{16}\b)",  # AWS
        r"gl(?:pat|dt|rt|ptt|cbt|ft|ffct|imt|oas|soat|agent)-|GR1348941",  # GitLab
        r"xox[abeoprs][-.]|xapp-\d-",  # Slack
        r"[rs]k_(?:live|test|prod)_",  # Stripe
        r"LTAI",  # Alibaba Cloud
        r"sq0(?:atp|csp)-",  # Square
    ),
    24: (
        r"gh[opusr]_|github_pat_",
        r"dapi(?=[0-9a-f]{24})",  # Databricks
        r"AIza|ya29\.|GOCSPX-",  # Google
        r"sk-|pplx-",  # OpenAI, Anthropic and Perplexity
        r"hv[sbr]\.|\w{14}\.atlasv1\.",  # Vault and Terraform
        r"[\w~.]{3}\dQ~",  # Microsoft Entra
        r"ATATT3|AKCp|cmVmd|ABSK",  # Atlassian, Artifactory and Amazon Bedrock
        r"pypi-AgE|rubygems_|dckr_pat_",
        r"glc_|glsa_|sntry[su]_|dt0c01\.|NRAK-|PMAK-",  # Grafana, Sentry, Dynatrace, New Relic and Postman
        r"shp(?:at|ca|pa|ss)_|xkeysib-|SG\.(?=[\w-]{20,24}\.)",  # Shopify, Brevo and SendGrid
        r"do[opr]_v1_|HRKU-|sha256~|pscale_(?:tkn|oauth|pw)_",  # DigitalOcean, Heroku, OpenShift and PlanetScale
        r"dp\.(?:pt|st)\.|ops_eyJ|AGE-SECRET-KEY-1|lin_api_",  # Doppler, 1Password, age and Linear
        r"(?:hf|npm|pnu|pnb|ntn)_(?=[A-Za-z0-9]{30})",  # Hugging Face, npm, Prefect and Notion
        r"(?:pul-|SK)(?=[0-9a-f]{32})",  # Pulumi and Twilio
        r"hw_(?=[\w-]{40})",  # Headwater
    ),
}
_ISSUED_TOKEN = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nt]))(?:"
    + "|".join(rf"(?:{'|'.join(prefixes)})[\w~.+=-]{{{length},}}+" for length, prefixes in _PREFIXES.items())
    + r"|eyJ[\w-]{4,}+\.[\w-]{8,}+\.?[\w.-]*+)",  # a JSON web token
    re.ASCII,
)
_LONG_WORD = re.compile(r"(?<![\w~.+=-])[\w~.+=-]{20,}+", re.ASCII)
# Most texts have no long word, and this shows that ten times as fast as the pattern does.
_WORD_CHARACTERS_TO_A = bytes(ord("a" if _LONG_WORD.match(chr(byte) * 20) else " ") for byte in range(256))
_NOT_ONLY_LOWER_CASE = re.compile(r"[A-Z0-9]")
_WEBHOOK_PATH = re.compile(
    r"(?:hooks\.slack\.com/\w++|discord(?:app)?\.com/api/webhooks|\.office\.com/webhook\w*+)/([\w/@+-]{16,}+)", re.ASCII
)
# The body may have headers, and line breaks that are escaped. A log may have cut off the last line.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,40}PRIVATE\ KEY(?:\ BLOCK)?-----(?:[^-'"\\]++|\\++[nr/]|-(?!----))*+
    (?:-----END[A-Z0-9 ]{0,60}-----)?""",
    re.VERBOSE,
)

_RUN = re.compile(r"[A-Za-z0-9+/_-]{16,}+={0,2}")
_PART_OF_PATH = re.compile(r"[^/]{16,}")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX_WITH_AFFIX = re.compile(r"[a-z]{0,12}[0-9a-f]{12,}|[0-9A-F]+")
_MAX_RANDOM_PIECE = 2.7  # Random text changes between cases and digits about every two characters. Words take longer.


def may_have_token(text: str) -> bool:
    """Say whether `token_spans` could find something in a text, or in one that differs from it only in digits."""
    return _has_long_word(text) or "hook" in text or "-----BEGIN" in text


def long_word_spans(text: str) -> list[Span]:
    """Find the words that are long enough to hold an issued token."""
    return [word.span() for word in _LONG_WORD.finditer(text)] if _has_long_word(text) else []


def _has_long_word(text: str) -> bool:
    return b"a" * 20 in text.encode("utf-8", "surrogatepass").translate(_WORD_CHARACTERS_TO_A)


def token_spans(text: str) -> Iterator[Span]:
    """Find issued tokens and private keys."""
    for word in _LONG_WORD.finditer(text) if _has_long_word(text) else ():
        if not _NOT_ONLY_LOWER_CASE.search(word[0]):
            continue
        for match in _ISSUED_TOKEN.finditer(text, *word.span()):
            token = match[0].rstrip(".")
            # A name such as sk-analytics-exports-production only begins as a token does.
            if not token.islower() or _LETTERS_AND_DIGITS.search(token):
                yield match.start(), match.start() + len(token)
    if "hook" in text:
        yield from (match.span(1) for match in _WEBHOOK_PATH.finditer(text))
    if "-----BEGIN" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))


def random_spans(text: str) -> Iterator[Span]:
    """Find runs of 16 or more random characters.

    Hexadecimal ones are left, because commits, checksums and UUIDs look so, and debugging needs them.
    """
    for run in _RUN.finditer(text):
        start = run.start() + (text[run.start() - 1 : run.start() + 1] in ("\\n", "\\t"))
        if _is_base64(run[0]):
            yield start, run.end()
            continue
        for part in _PART_OF_PATH.finditer(text, start, run.end()):
            if _is_base64(part[0]):
                yield part.span()
            else:
                words = _LETTERS_AND_DIGITS.finditer(text, *part.span())
                yield from (word.span() for word in words if _is_random(word[0]))


def _is_base64(run: str) -> bool:
    upper, lower = sum(map(str.isupper, run)), sum(map(str.islower, run))
    return len(run) >= 20 and min(upper, lower) * 5 >= len(run) and _has_short_pieces(run)


def _is_random(word: str) -> bool:
    if word.islower() or word.isupper():
        return len(word) >= 20 and not _HEX_WITH_AFFIX.fullmatch(word) and len(_PIECE.findall(word)) * 4 >= len(word)
    return _has_short_pieces(word)


def _has_short_pieces(run: str) -> bool:
    pieces = _PIECE.findall(run)
    return sum(map(len, pieces)) <= _MAX_RANDOM_PIECE * len(pieces)
