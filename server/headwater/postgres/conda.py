"""Fetches conda-forge's build of Postgres into the cache, once."""

import asyncio
import logging
import os
import shutil
import stat
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from headwater.postgres.errors import PostgresError, explained
from headwater.postgres.folders import CACHE_SETTING, cache_dir
from headwater.postgres.lock import Lock

CHANNEL = "conda-forge"
CHANNEL_SETTING = "HEADWATER_CONDA_CHANNEL"
DEFAULT_MAJOR = 17
_COMPLETE = ".complete"

log = logging.getLogger(__name__)


def fetch(major: int) -> Path:
    """The bin folder of the cached Postgres `major`, which is downloaded if it is not all there."""
    prefix = cache_dir() / f"postgresql-{major}"
    with explained(f"Cannot keep Postgres in {prefix.parent}", f"Set {CACHE_SETTING} to a writable folder with room."):
        if not (prefix / _COMPLETE).exists():
            _make_enterable(prefix.parent)
            lock = Lock(prefix.with_suffix(".lock"))
            lock.acquire(wait=True)
            try:
                if not (prefix / _COMPLETE).exists():
                    _install(major, prefix)
            finally:
                lock.release()
    return prefix / "bin"


def _install(major: int, prefix: Path) -> None:
    # Conda packages have their own location written into them, so they cannot be built aside and renamed into
    # place. A marker, written last, tells a whole installation from an interrupted one.
    downloads = prefix.with_suffix(".downloads")
    for leftover in (prefix, downloads):
        if leftover.exists():
            shutil.rmtree(leftover)
    log.warning("Fetching Postgres %d from %s into %s; this happens once", major, CHANNEL, prefix)
    try:
        _download_in_thread(major, prefix, downloads)
    except Exception as error:  # rattler's errors share no narrower base class.
        raise PostgresError(
            f"Postgres {major} could not be fetched from {CHANNEL}: {str(error).strip()}\n"
            f"Check the network or name a mirror in {CHANNEL_SETTING}, install Postgres {major} with the system's "
            "package manager, or give --database-url."
        ) from error
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    if os.geteuid() == 0:
        _share(prefix)
    os.sync()  # After a power cut, the marker must not vouch for files that never reached the disk.
    (prefix / _COMPLETE).touch()


def _download_in_thread(major: int, prefix: Path, downloads: Path) -> None:
    # The caller may be inside an event loop already. The thread is a daemon so that Ctrl-C need not wait for it.
    outcome: Future[None] = Future()

    def download() -> None:
        try:
            outcome.set_result(asyncio.run(_download(major, prefix, downloads)))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=download, name="fetch-postgres", daemon=True).start()
    outcome.result()


async def _download(major: int, prefix: Path, downloads: Path) -> None:
    import rattler  # Slow to import, and most starts never need it.

    records = await rattler.solve(
        [os.environ.get(CHANNEL_SETTING) or CHANNEL],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
    )


def _make_enterable(folder: Path) -> None:
    """Create `folder`. Whatever the umask, the folders that root creates here let a borrowed account through."""
    if folder.is_dir():
        return
    _make_enterable(folder.parent)
    folder.mkdir(exist_ok=True)
    if os.geteuid() == 0:
        folder.chmod(0o755)


def _share(prefix: Path) -> None:
    """Let every user read and run the installation, and none but its owner change it."""
    for path in [prefix, *prefix.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
