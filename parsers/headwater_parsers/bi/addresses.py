"""The names by which a BI service itself knows its objects. Assets that share one are the same asset."""

import re
from urllib.parse import unquote, urlsplit

from headwater_parsers.claims import Ref

_POWER_BI_HOST = re.compile(
    r"(?:.+\.)?(?:powerbi\.(?:com|cn)|powerbigov\.us|mil\.powerbigov\.us|fabric\.microsoft\.com)"
)
_GUID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_POWER_BI_PATH = re.compile(rf"/(?:rdl)?(report|dashboard|dataset|dataflow)s/{_GUID}|[?&](report|dashboard)id={_GUID}")
_TABLEAU_PATH = re.compile(
    r"(?:/#)?(?:/(?:site|t)/([^/]+))?/(?:views/([^/]+/[^/]+)|(workbooks|datasources)/([^/]+)(?:/\w+)?)(?:/.*)?"
)


def power_bi_address(kind: str, guid: str) -> Ref:
    return Ref("urn:powerbi", f"{kind}s/{guid}".lower())


def tableau_address(host: str, site: str, path: str) -> Ref:
    """`path` is as in its URLs, such as `views/Sales/Overview` or `datasources/Orders`."""
    return Ref("urn:tableau", f"{host}/{site or 'default'}/{path}".lower())


def address_in(url: str) -> Ref | None:
    """What a link, as copied from a browser or a share dialog, points at."""
    try:
        parts = urlsplit(url.strip())
        host = parts.hostname or ""
    except ValueError:
        return None
    if _POWER_BI_HOST.fullmatch(host):
        found = _POWER_BI_PATH.search(f"{parts.path}?{parts.query}".lower())
        return found and power_bi_address(found[1] or found[3], found[2] or found[4])
    routed = parts.fragment.startswith("/") and parts.path in ("", "/")
    path = f"/#{parts.fragment.partition('?')[0]}" if routed else parts.path
    found = _TABLEAU_PATH.fullmatch(path)
    # Other tools have /workbooks and /datasources too, but not behind a `#` or a site.
    if not (host and found and (routed or found[1] or found[2])):
        return None
    return tableau_address(
        host, unquote(found[1] or ""), unquote(f"views/{found[2]}" if found[2] else f"{found[3]}/{found[4]}")
    )
