"""The disk cache of compiled kernels.

Numba's own cache misses edits to a helper in another file, depends on where the package lies, and crashes on a
damaged file. Here a file is named by a digest of all the code that its kernel can reach, is written atomically,
and starts with a checksum. Whatever goes wrong with it, the kernel is compiled again.

This module, `compiling` and `pipeline` use private names of Numba, which is why pyproject.toml caps its version.
"""

import hashlib
import pickle
import sys
import uuid
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from .digest import short_digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Instruction sets that `hmmadapters compile --portable` compiles for: levels 3 and 4 of x86-64.
_SSE4 = ["cx16", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"]
_AVX2 = [*_SSE4, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"]
_PORTABLE = {"AVX2": _AVX2, "AVX-512": [*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]}
_BASELINE = "x86-64"


def cache_folders() -> list[Path]:
    """Kernels are read from any of these, and written to the first that allows it."""
    named = [Path(numba.config.CACHE_DIR, "hmmadapters")] if numba.config.CACHE_DIR else []
    own = Path(__file__).parent / "__pycache__" / "kernels"
    return [*named, own, Path(user_cache_dir("hmmadapters", appauthor=False))]


def writable_folder() -> Path | None:
    for folder in cache_folders():
        with suppress(OSError):
            _write_atomically(probe := folder / uuid.uuid4().hex, bytes(1 << 16))
            probe.unlink()
            return folder
    return None


def portable_targets() -> dict[str, dict[str, str]]:
    """Numba's environment for each portable instruction set that this processor can run."""
    return {
        name: {"NUMBA_CPU_NAME": _BASELINE, "NUMBA_CPU_FEATURES": ",".join(f"+{each}" for each in features)}
        for name, features in _PORTABLE.items()
        if _enabled(get_host_cpu_features()).issuperset(features)
    }


def _enabled(features: str) -> set[str]:
    return {each[1:] for each in features.split(",") if each.startswith("+")}


class KernelCache(NullCache):
    """The cache of one kernel, as Numba's dispatcher calls it. There is a file for each signature and processor.

    Another processor's file serves if this one has every instruction that it may use.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def _file_names(self, signature: Any, codegen: Any) -> tuple[str, str]:
        """How the names of the files for all processors begin, and the name for this one."""
        triple, *processor = codegen.magic_tuple()
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        options = numba.config.BOUNDSCHECK, numba.config.OPT
        stem = f"{self.name}_{short_digest(repr((signature, triple, versions, options)))}"
        return stem, f"{stem}_{short_digest(repr(processor))}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        stem, name = self._file_names(signature, context.codegen())
        available, folders = _enabled(context.codegen().magic_tuple()[2]), cache_folders()
        others = (path for folder in folders for path in _files(folder, stem) if numba.config.CPU_NAME is None)
        for path in chain([folder / name for folder in folders], others):
            with suppress(OSError, ImportError, AttributeError):  # the last two: a class in the signature has moved
                content = path.read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(path.name, payload):
                    needs, code = pickle.loads(payload)
                    if path.name == name or (needs is not None and needs <= available):
                        return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses that only this process has
            return
        # The name of a processor implies instructions that a user's list of features need not mention.
        is_listed = numba.config.CPU_NAME == _BASELINE or numba.config.CPU_NAME is numba.config.CPU_FEATURES is None
        features = _enabled(compiled.codegen.magic_tuple()[2])
        payload = serialize.dumps((features if is_listed and features else None, compiled._reduce()))
        name = self._file_names(signature, compiled.codegen)[1]
        for folder in cache_folders():
            with suppress(OSError):
                return _write_atomically(folder / name, _checksum(name, payload) + payload)


def _files(folder: Path, stem: str) -> list[Path]:
    try:
        return sorted(folder.glob(f"{stem}_*"))
    except OSError:
        return []


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
