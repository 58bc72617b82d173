"""The file: a zip of named parts, and a header with the format's version and their checksums."""

from __future__ import annotations

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO, TypeAlias

from recipes_py.errors import StorageError

FORMAT, VERSION, HEADER = "recipes_py", 4, "header.json"
MOST_GROWTH = 2**28
"""How much larger than the file its parts may be. Only JSON is compressed, so this bounds that."""

FilePath: TypeAlias = str | os.PathLike[str]


def archive_bytes(parts: Mapping[str, bytes]) -> bytes:
    if sum(len(part) for name, part in parts.items() if name.endswith(".json")) > MOST_GROWTH / 2:
        raise StorageError(f"it has over {MOST_GROWTH // 2**21} MiB of names and levels.")
    checksums = {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()}
    header = json.dumps({"format": FORMAT, "version": VERSION, "sha256": checksums}).encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in {HEADER: header, **parts}.items():
            method = zipfile.ZIP_DEFLATED if name.endswith(".json") else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), part, method)
    return content.getvalue()


def read_archive(file: BinaryIO) -> tuple[int, dict[str, bytes]]:
    """The version and parts of a file that is whole, unaltered and not too new."""
    try:
        with zipfile.ZipFile(file) as archive:
            require_modest_size(archive, file.seek(0, os.SEEK_END))
            version, checksums = _header(archive)
            if sorted(archive.namelist()) != sorted([HEADER, *checksums]):
                raise StorageError("it has been altered: parts were added or removed.")
            parts = {name: archive.read(name) for name in checksums}
    except StorageError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise StorageError(
            f"it is truncated or damaged, or was not written by save() ({error})."
        ) from error
    for name, part in parts.items():
        if hashlib.sha256(part).hexdigest() != checksums[name]:
            raise StorageError(f"it has been altered: {name!r} does not match its checksum.")
    return version, parts


def require_modest_size(archive: zipfile.ZipFile, packed: int) -> None:
    """Refuse a zip that would swell, before any of it is unpacked."""
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > packed + MOST_GROWTH:
        raise StorageError(
            f"it is too large: its {packed / 2**20:,.1f} MiB would unpack to "
            f"{unpacked / 2**20:,.0f} MiB, and the limit is {MOST_GROWTH // 2**20} MiB more."
        )


def _header(archive: zipfile.ZipFile) -> tuple[int, dict[str, str]]:
    header = json.loads(archive.read(HEADER)) if HEADER in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise StorageError("it is a zip, but not one that save() wrote.")
    version, checksums = header.get("version"), header.get("sha256")
    if isinstance(version, int) and version > VERSION:
        raise StorageError(
            f"it has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade recipes_py to a newer one."
        )
    if not isinstance(version, int) or version < 1 or not isinstance(checksums, dict):
        raise StorageError("it has been altered: its header makes no sense.")
    return version, checksums
