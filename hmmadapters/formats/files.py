"""Open files for reading and writing, the same way for every format."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TextIO, TypeAlias

from xopen import xopen

from ..core.errors import InputError, InvalidFile, located

FilePath: TypeAlias = str | os.PathLike[str]


class _Drafts(NamedTuple):
    folders: ExitStack
    finished: dict[Path, Path]  # each target's draft
    promised: list[FilePath]  # the outputs that were asked for


_STANDARD_OUTPUT = ("-", "/dev/stdout")  # a shell may have pointed it at a file, which is not ours to replace
_drafts: ContextVar[_Drafts | None] = ContextVar("drafts", default=None)


def display_name(path: FilePath) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def check_distinct(inputs: Iterable[FilePath | None], outputs: Iterable[FilePath | None]) -> None:
    """Refuse to write over an input, to send two outputs to one place, or to send one where it cannot go.

    Call it before a long job, not after. None is a file not asked for. Inside `together`, each output must then be
    written.
    """
    read = [_identity(path, "input") for path in inputs if path is not None]
    if read.count("input") > 1:
        raise InputError("only one file can come from standard input")
    written = []
    for path in outputs:
        check_folder(path)
        if path is None or (identity := _identity(path, "output")) is None:
            continue
        if identity in read:
            raise InputError(f"{path} is an input, so it cannot be an output too")
        if identity in written:
            raise InputError(f"two outputs would go to {'standard output' if identity == 'output' else path}")
        written.append(identity)
        if identity != "output" and (drafts := _drafts.get()):
            drafts.promised.append(path)


def check_folder(path: FilePath | None) -> None:
    """Refuse an output that has nowhere to go, before a long job and not after it."""
    if path is not None and (Path(path).is_dir() or not Path(path).parent.is_dir()):
        raise InputError(f"{path}: {'this is a folder' if Path(path).is_dir() else 'there is no such folder'}")


def _identity(path: FilePath, stream: str) -> object:
    """What all the names of one file share; None for a device or a pipe, which holds nothing to lose."""
    if os.fspath(path) in (_STANDARD_OUTPUT if stream == "output" else ["-"]):
        return stream
    if not (file := Path(path)).exists():
        return os.path.realpath(file)
    return (file.stat().st_dev, file.stat().st_ino) if file.is_file() else None


@contextmanager
def reading(path: FilePath) -> Iterator[TextIO]:
    """Text from a file, compressed or not, or from standard input for "-". Errors inside name the file.

    A byte that is not UTF-8 is spelled out as an escape, so names that differ only in such bytes stay different.
    """
    with located(display_name(path)):
        try:
            with xopen(os.fspath(path), "rt", encoding="utf-8-sig", errors="backslashreplace", threads=0) as text:
                yield text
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
    if path is None or os.fspath(path) in _STANDARD_OUTPUT:
        yield sys.stdout
        sys.stdout.flush()
        return
    with replacing(path) as draft, xopen(draft, "wt", encoding="utf-8", newline="\n", threads=0) as text:
        yield text


def write_lines(path: FilePath | None, lines: Iterable[str]) -> None:
    with writing(path) as file:
        file.writelines(lines)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A draft's path, with the same name. It takes the file's place only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    with together() as (folders, finished, _):
        try:
            folder = folders.enter_context(tempfile.TemporaryDirectory(prefix=".hmmadapters-", dir=target.parent))
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        yield (draft := Path(folder, Path(path).name))
        if target.exists():
            shutil.copymode(target, draft)
        finished[target] = draft


@contextmanager
def together() -> Iterator[_Drafts]:
    """The files written inside appear at its end, and only if all of it succeeds. An inner one joins the outer."""
    if (drafts := _drafts.get()) is not None:
        yield drafts
        return
    with ExitStack() as folders:
        drafts = _Drafts(folders, {}, [])
        folders.callback(_drafts.reset, _drafts.set(drafts))
        yield drafts
        for path in drafts.promised:
            if Path(path).resolve() not in drafts.finished:
                raise InputError(f"{path} was asked for, but this input and these options give nothing to write there")
        for target, draft in drafts.finished.items():
            draft.replace(target)
