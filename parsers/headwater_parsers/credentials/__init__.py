"""Mask credentials and personal values in input, without changing anything that lineage depends on.

docs/explanation/security.md has the rules. `documents` walks JSON and decides how each value is treated, and `text`
masks one text. The other modules each find one kind of secret: `urls`, `sql_credentials` and `client_commands` by
its position, `assignments` by its name, `commands` by its flag, and `token_forms` by its own form. `encodings` lets
them read text whose punctuation is encoded, and `prose` tells a sentence from a value. `field_lists` and
`clean_sql` are fast paths.
"""

from headwater_parsers.credentials.documents import may_hold_credentials, scrub_json, without_credentials
from headwater_parsers.credentials.text import scrub_sql, scrub_sql_credentials, scrub_text
from headwater_parsers.credentials.urls import scrub_name
from headwater_parsers.sql.masking import MASK

__all__ = [
    "MASK",
    "may_hold_credentials",
    "scrub_json",
    "scrub_name",
    "scrub_sql",
    "scrub_sql_credentials",
    "scrub_text",
    "without_credentials",
]
