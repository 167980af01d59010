"""Normalise the spellings of a dataset's name, making only the changes that are certain to be right."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from headwater_parsers.claims import Ref
from headwater_parsers.platforms import UNKNOWN_PLATFORM, Platform, platform_of

_URL = re.compile(r"(?:jdbc:)?([a-z][\w+.-]*)://([^/?]*)([^?]*)(\?.*)?", re.IGNORECASE | re.DOTALL)
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|\Z)|`([^`]*)`(?=\.|\Z)|\[([^\]]*)\](?=\.|\Z)|([^.]*)')
_NEEDS_QUOTES = re.compile(r'\.|\A["`\[\s]|\s\Z')
_PART_FILE = re.compile(r"part-.*|\*.*|\d+_\d+", re.DOTALL)
_SNOWFLAKE_HOST = re.compile(r"\.snowflakecomputing\.(?:com|cn)\Z|\.privatelink(?:\.aws)?(?=\.|\Z)")
_AWS_REGION = re.compile(r"[^.]+\.[a-z]{2}(?:-gov)?-[a-z]+-\d")
_CONTAINER_IN_HOST = ("abfss", "wasbs")  # in these schemes, `container@account` is not a credential


def replace_nul(text: str) -> str:
    """Replace NUL characters, which Postgres cannot store in text."""
    return text.replace("\0", "\ufffd")


def split_name(name: str) -> list[str]:
    """Split a dotted name into its parts, removing their quotes: `db."a.b"` gives `["db", "a.b"]`."""
    if not ('"' in name or "`" in name or "[" in name):
        return name.split(".")
    parts: list[str] = []
    position = 0
    while position <= len(name) and (match := _NAME_PART.match(name, position)):
        quoted, backticked, bracketed, plain = match.groups()
        if backticked is not None:
            parts += backticked.split(".")  # BigQuery quotes a whole path at once
        else:
            parts.append(quoted.replace('""', '"') if quoted is not None else bracketed or plain or "")
        position = match.end() + 1
    return parts


def join_name(parts: Iterable[str]) -> str:
    """Join parts into a dotted name, quoting a part only if `split_name` needs the quotes."""
    parts = tuple(parts)
    if "".join(parts).isidentifier():
        return ".".join(parts)
    return ".".join('"' + part.replace('"', '""') + '"' if _NEEDS_QUOTES.search(part) else part for part in parts)


def normalise_field(namespace: str, name: str) -> str:
    """Remove the quotes around a column name, on platforms that have tables."""
    quoted = len(name) > 2 and name[0] + name[-1] in ('""', "``") and name[0] not in name[1:-1]
    return replace_nul(name[1:-1] if quoted and platform_of(namespace).style == "table" else name)


def normalise_namespace(namespace: str) -> str:
    """Normalise a namespace alone: `postgresql://DB` gives `postgres://db:5432`."""
    return _parse_namespace(namespace)[0]


@lru_cache(maxsize=16_384)
def normalise(ref: Ref) -> Ref:
    """Return the spelling under which a name is stored. The name keeps its case; `fold_ref` also folds the case."""
    current = ref
    for _ in range(8):  # in a malformed name, removing one part can expose another to remove
        if (simplified := _normalise_once(current)) == current:
            return current
        current = simplified
    return Ref(replace_nul(ref.namespace), replace_nul(ref.name))  # too malformed for any change to be certain


def _normalise_once(ref: Ref) -> Ref:
    namespace, database = _parse_namespace(ref.namespace)
    platform, name = platform_of(namespace), replace_nul(ref.name)
    if platform.style == "table":
        parts = split_name(name.strip())
        if platform.scheme == "bigquery":
            parts[-1] = re.sub(r"(?s)(?<=.)[$@].*", "", parts[-1])  # partition and snapshot decorators
        if database and len(parts) == platform.depth - 1 and parts[0].lower() != database.lower():
            parts.insert(0, database)
        name = join_name(parts)
    elif platform.style == "path" and not _in_warehouse_folder(namespace, name):
        name = _strip_partitions(re.sub(r"/{2,}", "/", name).rstrip("/"))
        if not platform.rooted:
            name = name.lstrip("/")
        elif not platform.relative_paths and not name.startswith("/"):
            name = "/" + name
        name = name or "/"
    return Ref(namespace, name)


@lru_cache(maxsize=16_384)
def fold_ref(ref: Ref) -> Ref:
    """Normalise a name, and lower its case if the platform ignores case.

    Two spellings with the same result are one dataset, whatever datastores and symlinks are added later.
    """
    ref = normalise(ref)
    return Ref(ref.namespace, platform_of(ref.namespace).fold(ref.name))


def is_table_name(ref: Ref) -> bool:
    """Whether a normalised name is a table name rather than a storage path."""
    return platform_of(ref.namespace).style != "path" or _in_warehouse_folder(ref.namespace, ref.name)


def url_ref(url: str) -> Ref:
    """Name the dataset at a URL or a local path, such as the target of an UNLOAD."""
    if match := _URL.fullmatch(url):
        return normalise(Ref(f"{match[1]}://{match[2]}", match[3] or "/"))
    scheme, colon, path = url.partition(":")
    return normalise(Ref(scheme, path) if colon and platform_of(scheme).rooted else Ref("file", url))


def without_file_glob(url: str) -> str:
    """Replace a glob that a load lists by its folder: `s3://b/raw/*/orders/*.csv` gives `s3://b/raw/*/orders`."""
    parts = url.split("/")
    while len(parts) > 1 and "*" in parts[-1]:
        parts.pop()
    return "/".join(parts) or url


def matching_datasets(parts: Sequence[str], datasets: Iterable[Sequence[Ref]]) -> list[Ref]:
    """Find which of a run's datasets a partial name can refer to, keeping only the closest matches.

    Each dataset is given as a list of its names, and is returned as the first of them.
    """
    wanted = [part.lower() for part in parts]
    matches: dict[Ref, tuple[tuple[bool, bool], Ref]] = {}
    for names in datasets:
        for ref in map(normalise, names):
            ref_parts = _name_parts(ref)
            shared = min(len(ref_parts), len(wanted))
            if [part.lower() for part in ref_parts[-shared:]] != wanted[-shared:] or shared < min(2, len(wanted)):
                continue
            exact = ref_parts[-shared:] == list(parts[-shared:])
            if exact or platform_of(ref.namespace).case != "kept" or platform_of(ref.namespace).style != "table":
                matches.setdefault(
                    fold_ref(names[0]), ((len(ref_parts) == len(wanted), len(ref_parts) >= len(wanted)), names[0])
                )
    best = max((fit for fit, _ in matches.values()), default=None)
    return [ref for fit, ref in matches.values() if fit == best]


class DatasetIndex:
    """A run's datasets, indexed by the last parts of their names, so that a lookup need not scan them all."""

    def __init__(self, datasets: Iterable[Sequence[Ref]]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Sequence[Ref]]] = {}
        for names in datasets:
            for key in {suffix_key(_name_parts(normalise(ref))[-size:]) for ref in names for size in (1, 2)}:
                self._by_ending.setdefault(key, []).append(names)

    def candidates(self, parts: Sequence[str]) -> Sequence[Sequence[Ref]]:
        """The datasets that `matching_datasets` could choose for this name, and perhaps others."""
        return self._by_ending.get(suffix_key(parts), ())


def suffix_key(parts: Sequence[str]) -> tuple[str, ...]:
    """The last two parts of a name in lower case. Its longer and shorter spellings are indexed under this key."""
    return tuple(part.lower() for part in parts[-2:])


def _name_parts(ref: Ref) -> list[str]:
    return split_name(ref.name) if is_table_name(ref) else [ref.name]


def _strip_partitions(path: str) -> str:
    """Remove the trailing `key=value` folders of a path, and a part file in them. The first folder always stays."""
    parts, min_parts = path.split("/"), 1 + path.startswith("/")
    while len(parts) > min_parts:
        is_file = len(parts) > min_parts + 1 and _PART_FILE.fullmatch(parts[-1]) and parts[-2].find("=") > 0
        if not (is_file or parts[-1].find("=") > 0):
            break
        parts.pop()
    return "/".join(parts)


def _in_warehouse_folder(namespace: str, name: str) -> bool:
    """Spark without a metastore names a table `db.table`, and uses its warehouse folder as the namespace."""
    return "/" not in name and "." in name and "/" in namespace.replace("://", "", 1)


@lru_cache(maxsize=4096)
def _parse_namespace(namespace: str) -> tuple[str, str]:
    """Return the normalised namespace, and the database named in its URL, or an empty string."""
    namespace = replace_nul(namespace).strip()
    platform = platform_of(namespace)
    match = _URL.fullmatch(namespace)
    if not match:
        rest = namespace[4:].partition(":")[2] if namespace.lower().startswith("jdbc:") else namespace
        path = rest.partition(":")[2].rstrip("/")
        return namespace if platform is UNKNOWN_PLATFORM else platform.scheme + (f":{path}" if path else ""), ""
    authority, path = match[2], match[3].rstrip("/")
    if not authority and path.startswith("//"):  # `file:////host/share`: the path must not be mistaken for a host
        path = "/" + path.lstrip("/")
    if platform.scheme not in _CONTAINER_IN_HOST:
        authority = authority.rpartition("@")[2]
    if platform is UNKNOWN_PLATFORM:
        return f"{match[1].lower()}://{authority.lower()}{path}{match[4] or ''}", ""
    if platform.scheme == "duckdb":  # a file's path, which keeps its case
        return f"duckdb://{authority}{path}", ""
    hosts = ",".join(sorted(_normalise_host(host, platform) for host in authority.partition(";")[0].lower().split(",")))
    if not hosts:
        return platform.scheme + (f":{path}" if path else ""), ""
    if platform.scheme in ("postgres", "redshift", "mysql", "snowflake") and path.count("/") == 1:
        return f"{platform.scheme}://{hosts}", path[1:]
    return f"{platform.scheme}://{hosts}{path}", ""


def _normalise_host(host: str, platform: Platform) -> str:
    host = host.strip().removesuffix(":none").removesuffix(":")
    if platform.scheme == "snowflake":
        # Producers append us-west-1.aws to an account name when they do not know its region.
        host = _SNOWFLAKE_HOST.sub("", host.removesuffix(":443"))
        return (host + ".aws" if _AWS_REGION.fullmatch(host) else host).removesuffix(".us-west-1.aws")
    if platform.scheme == "databricks":
        return host.removesuffix(":443")
    has_port = ":" in host.rpartition("]")[2]
    return f"{host}:{platform.port}" if host and platform.port and not has_port else host
