"""Input past a limit is refused before it is allocated: these run with far less memory than it would need."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is read from /proc")

CAPPED = """
import itertools, json, resource, sys
import numpy as np
import hmmadapters as ha
from hmmadapters.cli import main

def flat(*shape):
    return np.broadcast_to(1 / shape[-1], shape)

def ring(n_states, alphabet, emit, **options):
    builder = ha.ModelBuilder(alphabet).edge("begin", "0")
    for state in range(n_states):
        builder.state(str(state), emit, to={str((state + 1) % n_states): 1}, **options)
    return builder.spec()

def load(text, size=0):
    with open("model.json", "w") as file:
        file.write(text)
        file.truncate(max(size, len(text)))
    ha.load("model.json", as_spec=True)

def nested_mixture(depth):
    inner = '{"class": "GeneralMixtureModel", "weights": [1], "distributions": [' * depth + "]}" * depth
    return json.dumps({"class": "HiddenMarkovModel", "start_index": 0, "end_index": 0, "edges": [], "states": [
        {"name": "a", "weight": 1, "distribution": "?"}]}).replace('"?"', inner)

coin = ha.ModelSpec([1, 0], [[0.5, 0.5], [0.4, 0.5]], flat(2, 2), [0, 0.1], alphabet="HT")
ha.save(coin, "coin.json")
ha.best_paths(coin, "HT", 2), ha.sample_paths(coin, "HT"), ha.sample(coin, 2), ha.MarkovChain, ha.learn
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
"""
REFUSALS = {
    "ha.ModelSpec(flat(10**8), [[1]])": "the limit is 10,000,000",
    "ha.ModelSpec(flat(20_000), flat(20_000, 20_000))": "the limit is 268,435,456",
    "ring(20_000, 'HT', 'H').transitions": "the limit is 268,435,456",
    "ring(1000, 'HT', 'H', duration=ha.Minimum(10**6, 10**6))": "the limit is 1,000,000",
    "ha.Empirical({10**400: 1})": "the limit is 1,000,000",
    "ha.learn('HT', 10**6)": "the limit is 1,000",
    "ring(2, None, {'rate': np.ones(10**4)}, duration=ha.Minimum(10**5, 10**5))": "the limit is 268,435,456",
    "ha.ModelSpec([1], [[1]], flat(1, *[4] * 14))": "the limit is 134,217,728",
    "ha.ModelSpec([1], [[1]], flat(*[1] * 40))": "the limit is 30",
    "ha.MarkovChain(flat(*[4] * 14))": "the limit is 134,217,728",
    "ha.MarkovChain.fit('ACGT', order=10**9)": "limit",
    "ring(1, ha.DNA, flat(*[4] * 14))": "the limit is 134,217,728",
    "ring(1, ha.DNA, 'A' * 12)": "the words of '0'",
    "ring(1, ha.DNA, 'A' * 10_000)": "the limit is 30",
    "ring(1, ha.DNA, flat(4), length=10**12)": "the limit is 30",
    "ring(10_000, ha.DNA, 'A' * 8)": "the limit is 134,217,728",
    "ha.Alphabet(map(str, itertools.count()))": "the limit is 1,048,576",
    "ha.ModelSpec([1], [[1]], flat(1, 10**8))": "the limit is 1,048,576",
    "ha.best_paths(coin, 'HT', 10**9)": "the limit is 10,000",
    "ha.best_paths(coin, 'HT' * 10**6, 10_000)": "the limit is 1,073",
    "ha.sample_paths(coin, 'HT', 10**9)": "the limit is 1,000,000",
    "ha.sample(coin, 10**9)": "the limit is 500,000,000",
    "ha.sample(coin.replace(transitions=flat(2, 2), ends=None), 10**12)": "the limit is 1,000,000,000",
    "load('{', size=2**29 + 1)": "the limit is 536,870,912",
    "load('>chr1\\nACGT', size=2**28)": "it starts with '>chr1'",
    "load('[' * 10**6)": "nested too deeply",
    "load(nested_mixture(10_000))": "nested too deeply",
}


def run_capped(code, folder):
    return subprocess.run([sys.executable, "-c", CAPPED + code], cwd=folder, capture_output=True, text=True)


def test_limits_hold_under_a_memory_cap_and_running_out_is_a_message(tmp_path):
    result = run_capped(
        f"""
for call in {list(REFUSALS)!r}:
    try:
        eval(call)
        print(json.dumps("accepted"))
    except Exception as error:
        print(json.dumps(str(error) if isinstance(error, ha.InputError) else type(error).__name__))
sys.argv = "hmmadapters sample coin.json --length 400000000 -o out.fa".split()
main()
""",
        tmp_path,
    )
    messages = dict(zip(REFUSALS, map(json.loads, result.stdout.splitlines()), strict=True))
    assert not {call: message for call, message in messages.items() if REFUSALS[call] not in message}
    assert result.returncode == 2
    assert result.stderr.startswith("hmmadapters: error: there is not enough memory")
    assert not (tmp_path / "out.fa").exists()
