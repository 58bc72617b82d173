"""Reading and writing a whole file, so that what is at its path keeps its identity."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from recipes_py.arguments import must_be
from recipes_py.errors import FileError, file_error


def path_text(path: object) -> str:
    """Return a path as the caller wrote it, or raise if it is not a path."""
    if not isinstance(path, str | os.PathLike):
        raise must_be("path", "the path of a file", path, wrong_type=True)
    if not (text := os.fsdecode(path)) or "\0" in text:
        raise must_be("path", "the path of a file", path)
    return text


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    with explaining_failures(path):
        _regular_file(target := Path(os.path.expanduser(path)))
        with target.open("rb") as file:
            yield file


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file whole or not at all. An old one keeps its owner, permissions and links."""
    if os.fspath(path).endswith(os.sep):
        raise file_error("it names a folder. Give the path of a file.", errno.EISDIR, path)
    with explaining_failures(path):
        old = _regular_file(target := Path(os.path.expanduser(path)))
        target = target.resolve()
        # Moving a file over another asks only the folder's leave, and the superuser needs none.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            message = "the file is read-only. Choose another name, or make it writable."
            raise file_error(message, errno.EACCES, path)
        if old and old.st_nlink > 1:
            _overwrite(target, content)
            return
        try:
            _replace(target, content, old)
        except OSError as error:
            # The file may be another user's, in a closed folder, or mounted in a container.
            if not old or error.errno not in (errno.EPERM, errno.EACCES, errno.EBUSY, errno.EROFS):
                raise
            _overwrite(target, content)


@contextmanager
def explaining_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    """Raise the system's errors about a path as the package's own, with their cause in words."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise file_error(_cause(error, Path(os.path.expanduser(path))), error.errno, path) from None


def _cause(error: OSError, path: Path) -> str:
    if error.errno == errno.ENOENT and not os.path.isdir(path.parent):
        return f"the folder {str(path.parent)!r} does not exist. Create it, or check the path."
    if error.errno == errno.ENOENT and os.path.islink(path):
        return f"it is a link to {os.readlink(path)!r}, which does not exist."
    if error.errno == errno.ENOENT:
        return f"there is no such file in {os.path.realpath(path.parent)!r}. Check the path."
    if error.errno == errno.ENOTDIR:
        return "one of the folders in the path is a file. Check the path."
    return f"{error.strerror or error}."


def _regular_file(path: Path) -> os.stat_result | None:
    """Return the status of the file at a path, if there is one. Anything else there is refused."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(found.st_mode):
        raise file_error("it is a folder. Give the path of a file.", errno.EISDIR, path)
    if not stat.S_ISREG(found.st_mode):
        message = "it is a pipe, a device or a socket. Give the path of an ordinary file."
        raise file_error(message, errno.EINVAL, path)
    return found


def _replace(target: Path, content: bytes, old: os.stat_result | None) -> None:
    """Write a draft beside the target, and only then move it there."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    draft.touch(0o600 if old else 0o666, exist_ok=False)
    try:
        with draft.open("wb") as file:
            if old:
                if (old.st_uid, old.st_gid) != ((new := draft.stat()).st_uid, new.st_gid):
                    os.chown(draft, old.st_uid, old.st_gid)
                # Besides the mode, this copies any access control list.
                shutil.copystat(target, draft)
            _fill(file, content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(target: Path, content: bytes) -> None:
    """Write into the file itself, and put the old content back if that fails."""
    before = target.read_bytes()
    try:
        with target.open("r+b") as file:
            _fill(file, content)
    except BaseException:
        with target.open("r+b") as file:
            _fill(file, before)
        raise


def _fill(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.truncate()
    os.fsync(file.fileno())
