import gzip
import os

import pytest

from hmmadapters import InputError
from hmmadapters.formats.files import check_distinct, reading, together, writing


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_writing_follows_links_and_keeps_permissions(tmp_path):
    (target := tmp_path / "out").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with writing(link) as file:
        file.write("new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_gz_name_is_compressed(tmp_path):
    with writing(path := tmp_path / "out.gz") as file:
        file.write("text")
    assert gzip.decompress(path.read_bytes()) == b"text"


def test_an_output_that_was_asked_for_must_be_written(tmp_path):
    with pytest.raises(InputError, match="second was asked for"), together():
        check_distinct([], [tmp_path / "first", tmp_path / "second", "-", os.devnull])
        with writing(tmp_path / "first") as file:
            file.write("text")
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"), reading(tmp_path / "absent"):
        pass


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        (["in"], ["./in"], "is an input"),
        (["in"], ["soft"], "is an input"),
        (["in"], ["hard"], "is an input"),
        (["in"], ["new", "./new"], "two outputs"),
        (["in"], ["-", "-"], "two outputs would go to standard output"),
        (["-", "-"], [], "only one file"),
    ],
)
def test_one_file_cannot_serve_twice(tmp_path, monkeypatch, inputs, outputs, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").touch()
    (tmp_path / "soft").symlink_to("in")
    (tmp_path / "hard").hardlink_to("in")
    check_distinct(["-", "in", None], ["-", "new", None, os.devnull, os.devnull])
    with pytest.raises(InputError, match=message):
        check_distinct(inputs, outputs)
