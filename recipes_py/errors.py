"""The package's errors and warnings, and the wording that their messages share."""

from __future__ import annotations

import errno
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from types import FrameType
from typing import Any, Self

from numpy.linalg import LinAlgError


class RecipesError(Exception):
    """The base of every error that the package raises."""

    location = ""
    """The step or model that it came from."""
    columns: tuple[Any, ...] = ()
    """The columns at fault, if they are absent or have wrong types or values."""

    def about(self, columns: Iterable[Any]) -> Self:
        self.columns = tuple(columns)
        return self


class ArgumentError(RecipesError, ValueError):
    """An argument has a value that cannot work."""


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument is the wrong kind of thing."""


class NoSuchVerbError(ArgumentError, AttributeError):
    """A fit was asked for a method that only the fits of another mode have."""


class InputError(RecipesError, ValueError):
    """The data cannot be used as it is. Raised in any fold, it stops a tuning run."""


class ColumnError(InputError):
    """A column that was asked for is not there."""


class ColumnTypeError(InputError, TypeError):
    """A column has a type that a step or model cannot take."""


class TooLargeError(InputError):
    """A result would pass a stated size limit."""


class StorageError(RecipesError, ValueError):
    """Something cannot be saved, or a file cannot be loaded."""


class FileError(StorageError, OSError):
    """A path cannot be read or written. Make one with `file_error`."""

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return file_error, (str(self), self.errno, self.filename)


class MissingFileError(FileError, FileNotFoundError):
    """A file, or the folder that should hold it, does not exist."""


class FilePermissionError(FileError, PermissionError):
    """This user may not read or write a file."""


class FolderAsFileError(FileError, IsADirectoryError):
    """A path names a folder where a file is needed."""


class FileAsFolderError(FileError, NotADirectoryError):
    """A path goes through a file as if that were a folder."""


def file_error(message: str, code: int | None, path: str | os.PathLike[str]) -> FileError:
    """Return an error that is also of the class that Python raises for the system's `code`."""
    kinds: dict[int | None, type[FileError]] = {
        errno.ENOENT: MissingFileError,
        errno.EACCES: FilePermissionError,
        errno.EPERM: FilePermissionError,
        errno.EISDIR: FolderAsFileError,
        errno.ENOTDIR: FileAsFolderError,
    }
    error = kinds.get(code, FileError)(message)
    error.errno, error.filename = code, os.fspath(path)
    error.strerror = None if code is None else os.strerror(code)
    return error


class FitError(RecipesError, RuntimeError):
    """A numerical method or an engine failed. Tuning notes it and goes on."""


class NoImportanceError(ArgumentError):
    """An engine has no measure of importance of its own."""


class MissingExtraError(RecipesError, ImportError):
    """An optional package is needed, and is absent or unsuitable."""


class RecipesWarning(UserWarning):
    """The base of every warning that the package gives.

    `kind` says in a few fixed words what happened, `columns` where, and `location` in which step or
    model. They stay the same when the counts in the message change from fold to fold. `context` is
    a remark after the message, such as which folds gave it.
    """

    def __init__(
        self,
        message: str,
        kind: str = "",
        location: str = "",
        columns: Iterable[Any] = (),
        context: str = "",
    ) -> None:
        super().__init__(f"{message} ({context})" if context else message)
        self.message, self.kind, self.location = message, kind or message, location
        self.columns = tuple(columns)

    @property
    def key(self) -> tuple[str, ...]:
        """What warnings share if they need to be given only once."""
        # Each fold drops rows for its own mix of columns, which is all one matter to the user.
        columns = () if self.kind == DROPPED_ROWS else self.columns
        lead = f"{self.location}: " if self.message.startswith(f"{self.location}: ") else ""
        return lead + self.kind, *map(repr, columns)

    def with_context(self, context: str) -> Self:
        return type(self)(self.message, self.kind, self.location, self.columns, context)


class MissingResultWarning(RecipesWarning):
    """Some rows get missing results. The message says why, and which step would help."""


# The kinds of warning that other code looks for.
ALIASED_PREDICTORS = "aliased predictors"
DROPPED_ROWS = "rows dropped for missing values"
UNKNOWN_LEVELS = "unknown levels"

_collected: ContextVar[list[RecipesWarning] | None] = ContextVar("collected", default=None)
_location: ContextVar[str] = ContextVar("location", default="")


def warn(
    message: str,
    *,
    kind: str = "",
    columns: Iterable[Any] = (),
    category: type[RecipesWarning] = RecipesWarning,
) -> None:
    """Give a warning, led by the name of the step or model at work."""
    location = _location.get()
    lead = f"{location}: " if location else ""
    issue(category(lead + message, kind or message, location, columns))


def issue(warning: RecipesWarning) -> None:
    """Hand a warning to the innermost `collecting` block, or else to the user's own line."""
    collected = _collected.get()
    if collected is not None:
        collected.append(warning)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("recipes_py.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def distinct(given: Iterable[RecipesWarning]) -> list[RecipesWarning]:
    """Return the first warning with each key, in an order that the order of work cannot change."""
    first: dict[tuple[str, ...], RecipesWarning] = {}
    for warning in given:
        first.setdefault(warning.key, warning)
    return [first[key] for key in sorted(first)]


@contextmanager
def collecting(*, foreign: bool = False) -> Iterator[list[RecipesWarning]]:
    """Hold back this thread's warnings: the package's, and with `foreign` other libraries' too."""
    collected: list[RecipesWarning] = []
    token = _collected.set(collected)
    try:
        with _redirect if foreign else nullcontext():
            yield collected
    finally:
        _collected.reset(token)


@contextmanager
def overheard() -> Iterator[list[RecipesWarning]]:
    """List a block's warnings, which are given as usual when it ends."""
    try:
        with collecting() as warnings:
            yield warnings
    finally:
        for warning in warnings:
            issue(warning)


@contextmanager
def relaying_warnings() -> Iterator[None]:
    """Give each distinct warning from a block once, other libraries' as the package's own."""
    with collecting(foreign=True) as collected:
        yield
    for warning in distinct(collected):
        issue(warning)


class _Redirect:
    """Sends Python's warnings to `issue`, for as long as any thread wants that.

    Python's warning state is global, so threads that each saved and restored it would undo one
    another's work.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._saved = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._saved.enter_context(warnings.catch_warnings())
                for kind in (UserWarning, RuntimeWarning):
                    warnings.simplefilter("always", kind)
                warnings.showwarning = partial(self._show, warnings.showwarning)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._saved.close()

    @staticmethod
    def _show(usual: Callable[..., None], message: Warning | str, *details: Any) -> None:
        if _collected.get() is None:
            usual(message, *details)
        else:
            warn(str(message), kind=re.sub(r"\d[\d.e+-]*", "#", str(message)))


_redirect = _Redirect()


def redirected_warnings() -> AbstractContextManager[None]:
    """Keep Python's warnings ready for `collecting` blocks that other threads will open."""
    return _redirect


@contextmanager
def located(location: str) -> Iterator[None]:
    """Lead the errors and warnings from a block with the name of the step or model at work."""
    token = _location.set(location)
    try:
        yield
    except RecipesError as error:
        error.args, error.location = (f"{location}: {error}",), location
        raise
    except (FloatingPointError, LinAlgError) as error:
        failure = FitError(f"{location}: {error}")
        failure.location = location
        raise failure from error
    except Exception as error:
        error.add_note(f"Raised in {location}.")
        raise
    finally:
        _location.reset(token)


class Text(str):
    """A report, which shows as its lines at a prompt."""

    def __repr__(self) -> str:
        return str(self)


def listed(values: Iterable[object], most: int = 6) -> str:
    """Values for a message, as `'a', 'b' and 3 more`."""
    shown = list(values)
    text = ", ".join(_short_repr(value) for value in shown[:most])
    return f"{text} and {len(shown) - most:,} more" if len(shown) > most else text


def counted(count: int, noun: str) -> str:
    """A count with its noun, as `1 row` or `2 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _short_repr(value: object) -> str:
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= 70 else f"{text[:67]}..."
