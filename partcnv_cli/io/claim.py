"""Of the runs that work in a folder together, just one publishes, on any file system.

    .partcnv-claim/lock
    .partcnv-claim/TOKEN/...    a run's workspace

The lock refuses a second run before it starts. Many clusters have no locks, or only within a node,
so safety rests on renames: a run that is ready moves every other workspace, a dead run's too, into
its own. A run whose workspace has gone can neither do that nor publish.
"""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.io.stopping import tidy_before_stopping

CLAIM = ".partcnv-claim"
LOCK, STAGING, OTHER_RUNS = "lock", "new", "others"


class BusyError(InputError):
    """Another run has the folder."""


@contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Yield an empty folder in a workspace. Both go afterwards, as does a new `folder` if empty."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder, new or existing, as `out=`.")
    home = folder / CLAIM
    workspace = home / secrets.token_hex(8)
    with tidy_before_stopping(), ExitStack() as afterwards:
        for new in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
            afterwards.callback(_remove_if_empty, new)
        folder.mkdir(parents=True, exist_ok=True)
        afterwards.callback(_remove_if_empty, home)
        afterwards.callback(shutil.rmtree, workspace, ignore_errors=True)
        try:
            (workspace / OTHER_RUNS).mkdir(parents=True)
            (workspace / STAGING).mkdir()
            with (home / LOCK).open("ab") as lock:
                _lock(lock.fileno(), folder)
                afterwards.callback((home / LOCK).unlink, missing_ok=True)
                yield workspace / STAGING
        except OSError as error:
            moved = isinstance(error, FileNotFoundError | FileExistsError)
            if moved and not (workspace / OTHER_RUNS).exists():
                raise BusyError(
                    f"{folder} was removed, or taken by another run, while this one worked. "
                    "Give each run its own `out=`."
                ) from None
            if CLAIM in str(error.filename):
                error.filename = str(folder)
            raise


def shut_out_others(workspace: Path) -> None:
    """Call before publishing. It fails if another run has done so first."""
    (workspace / OTHER_RUNS).stat()
    for other in workspace.parent.iterdir():
        if other.name not in (workspace.name, LOCK):
            with suppress(FileNotFoundError):  # It has left, or this run's own workspace has.
                other.rename(workspace / OTHER_RUNS / other.name)


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BusyError(
            f"another run is writing to {folder}. Wait for it, or choose another `out=`."
        ) from None
    except OSError:
        pass  # This file system has no locks.


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
