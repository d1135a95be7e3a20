"""The disk cache, seen from fresh processes."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hmmadapters
from hmmadapters import engine
from hmmadapters.engine import cache, compiling, digest

HELPER = """
from hmmadapters.engine.compiling import inlined

FACTOR = 2.0

@inlined
def scaled(value):
    '''A docstring.'''
    return FACTOR * value

def unused():
    return 0
"""

PROGRAM = """
import helper
from hmmadapters.engine.compiling import announce_compilation, specialised

@specialised
def kernel(offset):
    def loop(value):
        return helper.scaled(value) + offset
    return loop

with announce_compilation(lambda: print("compiling")):
    print(kernel(1)(3.0))
"""


def start(folder, program=PROGRAM, **environment):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
    return subprocess.Popen(
        [sys.executable, "-c", program], cwd=folder, env=environment, text=True, stdout=subprocess.PIPE
    )


@pytest.fixture
def run(tmp_path):
    def run(helper=HELPER, folder="here", program=PROGRAM, **environment):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "helper.py").write_text(helper)
        return (
            start(tmp_path / folder, program, NUMBA_CACHE_DIR=str(tmp_path / "cache"), **environment)
            .communicate()[0]
            .split()
        )

    return run


def test_a_kernel_is_compiled_again_only_if_code_that_it_reaches_changes(run):
    assert run() == ["compiling", "7.0"]
    reworded = "# A comment.\n" + HELPER.replace("A docstring", "Another").replace("return 0", "return 1")
    assert run(reworded, folder="elsewhere") == ["7.0"]
    assert run(HELPER.replace("2.0", "3.0")) == ["compiling", "10.0"]
    assert run(HELPER.replace("FACTOR * value", "FACTOR + value")) == ["compiling", "6.0"]


def test_a_damaged_file_is_replaced(run, tmp_path):
    run()
    (file,) = (tmp_path / "cache/hmmadapters").iterdir()
    whole = file.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:2000] + bytes(200) + whole[2200:]):
        file.write_bytes(damaged)
        assert run() == ["compiling", "7.0"]
    assert run() == ["7.0"]


def test_a_full_disk_costs_only_the_cache(run, tmp_path):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run(program=no_room + PROGRAM) == ["compiling", "7.0"]
    assert not list((tmp_path / "cache/hmmadapters").iterdir())


def test_threads_that_start_together_compile_a_kernel_once():
    everyone = threading.Barrier(4)

    @compiling.specialised
    def kernel(offset):
        everyone.wait(60)
        return lambda value: value + offset

    with ThreadPoolExecutor(everyone.parties) as pool:
        assert len(set(pool.map(kernel, [1] * everyone.parties))) == 1


def test_another_processors_kernel_serves_only_if_this_one_has_its_instructions(run):
    if "AVX2" not in (targets := cache.portable_targets()):
        pytest.skip("this is not an x86 processor with AVX2")
    assert run(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2") == ["compiling", "7.0"]  # which implies others
    assert run(NUMBA_CPU_FEATURES="+avx2,+fma") == ["compiling", "7.0"]
    assert run(**targets["AVX2"]) == ["compiling", "7.0"]
    assert run(NUMBA_CPU_FEATURES="+avx") == ["compiling", "7.0"]
    assert run() == ["7.0"]


VERBS = """
import hmmadapters as ha
from hmmadapters.engine.compiling import announce_compilation

coin = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ha.GaussianEmissions([0, 2], [1, 1]))
with announce_compilation(lambda: print("compiling")):
    print(round(ha.log_likelihood(coin, [[0.0] * 100] * 100)[0], 6))
"""


def test_processes_that_start_together_fill_a_cache_that_later_ones_use(tmp_path):
    """The package's folders are made unusable for a cache, as those of a read-only install are."""
    package = tmp_path / "hmmadapters"
    shutil.copytree(Path(hmmadapters.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()  # permissions would not stop root

    def verbs():
        return start(tmp_path, VERBS, XDG_CACHE_HOME=str(tmp_path / "cache"), HOME=str(tmp_path), NUMBA_CACHE_DIR="")

    first, second = (process.communicate()[0].split() for process in [verbs(), verbs()])
    assert "compiling" in first + second and float(first[-1]) == float(second[-1]) < 0
    assert verbs().communicate()[0].split() == first[-1:]

    operators = package / "engine/simd/lowering.py"  # kernels use its operators without naming them
    operators.write_text(operators.read_text().replace('flags=["contract"]', "flags=[]"))
    assert verbs().communicate()[0].split()[0] == "compiling"


def test_no_kernel_is_keyed_on_an_address():
    """It would be compiled again in every process."""
    modules = [module for name, module in sys.modules.items() if name.startswith("hmmadapters.")]
    for found in pkgutil.walk_packages(engine.__path__, "hmmadapters.engine."):
        modules += [] if ".gpu." in found.name else [importlib.import_module(found.name)]
    code = compiling.specialised(print).__wrapped__.__code__
    members = [
        getattr(member, "__wrapped__", None)
        for module in modules
        for member in vars(module).values()
        if hasattr(member, "cache_info")
    ]
    factories = [member.__wrapped__ for member in members if getattr(member, "__code__", None) is code]
    assert len(factories) > 20
    assert not [part for factory in factories for part in digest._describe(factory, {}) if " at 0x" in part]
