"""Where the data and the fetched binaries live by default."""

import os
from pathlib import Path

import platformdirs

from headwater.postgres.account import OPEN_FILES

CACHE_SETTING = "HEADWATER_CACHE_DIR"


def default_data_dir() -> Path:
    """The data folder of a server that names none."""
    if os.geteuid() == 0 and not OPEN_FILES.is_dir():
        # On this system Postgres has no way into a folder under root's closed home.
        return platformdirs.site_data_path("headwater")
    return platformdirs.user_data_path("headwater")


def cache_dir() -> Path:
    """The folder for fetched binaries. Root's is outside its home, because another account has to run them."""
    if chosen := os.environ.get(CACHE_SETTING):
        return Path(chosen).expanduser().resolve()
    return platformdirs.site_cache_path("headwater") if os.geteuid() == 0 else platformdirs.user_cache_path("headwater")
