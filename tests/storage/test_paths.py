"""What saving does to whatever is at the path, and what is said when the path cannot be used."""

import errno
import os
import pickle
import stat

import pandas as pd
import pytest

from recipes_py import *

DATA = pd.DataFrame({"x": [1.0, 2.0, 4.0, 9.0], "y": [1.0, 3.0, 2.0, 7.0]})
OLD = recipe("y ~ x", data=DATA).step_center("x").step_scale("x").prep()
NEW = recipe("y ~ x", data=DATA).prep()


@pytest.fixture
def path(tmp_path):
    OLD.save(tmp_path / "model.zip")
    return tmp_path / "model.zip"


def holds(path, prepped):
    return load(path).bake(DATA).equals(prepped.bake(DATA))


def failing(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


def test_the_owner_the_group_and_the_mode_stay(path):
    groups = [4321] if os.getuid() == 0 else [g for g in os.getgroups() if g != os.getgid()]
    if not groups:
        pytest.skip("This user has only one group.")
    os.chown(path, owner := os.getuid() or 1234, groups[0])
    path.chmod(0o640)
    NEW.save(path)
    after = path.stat()
    assert (after.st_uid, after.st_gid, stat.S_IMODE(after.st_mode)) == (owner, groups[0], 0o640)
    assert holds(path, NEW)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_every_name_of_a_file_gets_the_new_content(link, path):
    link(path, other := path.with_name("latest.zip"))
    NEW.save(other)
    assert other.samefile(path)
    assert holds(path, NEW)


@pytest.mark.parametrize("code", [errno.EPERM, errno.EBUSY])
def test_a_file_that_cannot_be_replaced_is_written_in_place(code, path, monkeypatch):
    monkeypatch.setattr(type(path), "replace", failing(code))
    NEW.save(path)
    assert holds(path, NEW)
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_in_place_puts_the_old_content_back(path, monkeypatch):
    os.link(path, path.with_name("latest.zip"))
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(StorageError, match="No space"):
        NEW.save(path)
    assert holds(path, OLD)


@pytest.mark.parametrize("verb", [NEW.save, load])
@pytest.mark.parametrize(("make", "cause"), [(os.mkfifo, "a pipe"), (os.mkdir, "a folder")])
def test_only_ordinary_files_are_used(verb, make, cause, tmp_path):
    make(path := tmp_path / "taken")
    before = path.stat()
    with pytest.raises(StorageError, match=f"it is {cause}"):
        verb(path)
    assert os.path.samestat(path.stat(), before)


def resampled(folder):
    workflow("y ~ x", linear_reg()).fit_resamples(vfold_cv(DATA, v=2), checkpoint=folder)


@pytest.mark.parametrize(
    ("verb", "name", "kind", "cause"),
    [
        (load, "absent.zip", FileNotFoundError, "absent.zip': there is no such file"),
        (load, "absent/model.zip", FileNotFoundError, "absent' does not exist"),
        (NEW.save, "absent/model.zip", FileNotFoundError, "absent' does not exist"),
        (NEW.save, "model.zip/inner.zip", NotADirectoryError, "in the path is a file"),
        (load, "", IsADirectoryError, "it is a folder"),
        (resampled, "model.zip/search", NotADirectoryError, "model.zip' is a file"),
    ],
)
def test_an_unusable_path_raises_the_systems_error_as_ours(verb, name, kind, cause, path):
    with pytest.raises(kind) as raised:
        verb(path.parent / name)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert isinstance(error, kind)
        assert isinstance(error, StorageError)
        assert cause in str(error)
        assert error.filename == str(path.parent / name)
        assert isinstance(OSError(error.errno, ""), kind)


@pytest.mark.parametrize("given", [None, 3, ""])
def test_what_is_no_path_is_refused(given):
    with pytest.raises(ArgumentError, match="the path of a file"):
        NEW.save(given)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    NEW.save("~/model.zip")
    assert holds(tmp_path / "model.zip", NEW)
    assert holds("~/model.zip", NEW)
