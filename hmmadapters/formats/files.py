"""Open files for reading and writing, the same way for every format."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

from xopen import xopen

from ..core.errors import InvalidFile, located

FilePath: TypeAlias = str | os.PathLike[str]


def display_name(path: FilePath) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def reading(path: FilePath) -> Iterator[TextIO]:
    """Text from a file, compressed or not, or from standard input for "-". Errors inside name the file."""
    with located(display_name(path)):
        try:
            with xopen(path, "rt", encoding="utf-8-sig", threads=0) as text:
                yield text  # type: ignore[misc]
        except UnicodeDecodeError:
            raise InvalidFile("this is not UTF-8 text") from None
        except EOFError:
            raise InvalidFile("the compressed data stop early, so the file is truncated") from None
        except OSError as error:
            raise InvalidFile(error.strerror or f"the file is damaged ({error})") from error
        except Exception as error:
            # Each of xopen's optional decompressors has an exception class of its own.
            if type(error).__name__ in ("error", "IsalError", "LZMAError", "ZstdError"):
                raise InvalidFile(f"the compressed data are damaged ({error})") from None
            raise


@contextmanager
def writing(path: FilePath | None) -> Iterator[TextIO]:
    """Text for a file, which appears only if the block succeeds; or for standard output, for None or "-".

    A name such as out.bed.gz is compressed.
    """
    if path is None or os.fspath(path) == "-":
        yield sys.stdout
        sys.stdout.flush()
        return
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
        with Path(path).open("w", encoding="utf-8", newline="\n") as text:
            yield text
        return
    target = Path(path).resolve()
    try:
        folder = tempfile.TemporaryDirectory(prefix=".hmmadapters-", dir=target.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    with folder:
        draft = Path(folder.name, Path(path).name)
        with xopen(draft, "wt", encoding="utf-8", newline="\n", threads=0) as compressed:
            yield compressed  # type: ignore[misc]
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
