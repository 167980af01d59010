"""Installs the checkout into this environment: with uv, which is faster, wherever it can follow pip's settings.

usage: install.py [--all-extras]
"""

import ast
import os
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
PINNED = ("--quiet", "--constraint", "constraints.txt")
# uv reads none of pip's settings. They are handed over in variables, since an index's address may hold a password.
_VARIABLES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
}
# These have no bearing on what is installed, or from where.
_HARMLESS = {
    *("break-system-packages", "cache-dir", "disable-pip-version-check", "no-cache-dir", "no-color", "no-input"),
    *("progress-bar", "quiet", "require-virtualenv", "retries", "root-user-action"),
}


def pip_settings(listing: str) -> dict[str, str]:
    """Those in force for `pip install`, from what `pip config list` prints."""
    lines = (line.partition("=") for line in listing.splitlines())
    given = [(*key.partition(".")[::2], ast.literal_eval(value)) for key, _, value in lines]
    return {name: value for wanted in ("global", "install", ":env:") for at, name, value in given if at == wanted}


def for_uv(settings: Mapping[str, str]) -> tuple[list[str], dict[str, str]] | None:
    """The flags and variables that make uv do as pip would, or None if a setting has no known equivalent."""
    if settings.keys() - _VARIABLES.keys() - _HARMLESS - {"constraint"}:
        return None
    flags = [flag for file in settings.get("constraint", "").split() for flag in ("--constraint", file)]
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # pip's way: the best version of any index
    for name in filter(_VARIABLES.__contains__, settings):
        value = settings[name]
        if name in ("extra-index-url", "find-links", "trusted-host"):
            usable = [one for one in value.split() if name == "trusted-host" or not _is_absent(one)]
            value = ("," if name == "find-links" else " ").join(usable)
        variables |= {_VARIABLES[name]: value} if value else {}
    return flags, variables


def _is_absent(place: str) -> bool:
    """pip passes over a folder that is not there, and uv stops."""
    address = urlsplit(place)
    return address.scheme in ("", "file") and not Path(url2pathname(address.path)).expanduser().exists()


def install(target: str) -> int:
    # make builds the web app as a step of its own, in plain view.
    environment = os.environ | {"HATCH_BUILD_NO_HOOKS": "true"}
    listing = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True)
    translated = None if listing.returncode else for_uv(pip_settings(listing.stdout))
    uv = Path(sys.executable).with_name("uv")
    if translated and (uv.exists() or subprocess.run([*PIP, "install", *PINNED, "uv"]).returncode == 0):
        flags, variables = translated
        command = [str(uv), "pip", "install", "--python", sys.executable, "--reinstall-package", "headwater", *PINNED]
        if subprocess.run([*command, *flags, "--editable", target], env=environment | variables).returncode == 0:
            return 0
        print("uv could not install it; trying pip", flush=True)
    return subprocess.run([*PIP, "install", *PINNED, "--editable", target], env=environment).returncode


if __name__ == "__main__":
    extras = tomllib.loads(Path("pyproject.toml").read_text())["project"]["optional-dependencies"]
    sys.exit(install(f".[{','.join(extras)}]" if "--all-extras" in sys.argv else "."))
