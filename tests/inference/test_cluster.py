"""Work on an executor, and on a real Dask cluster on loopback, equals work in one process."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pomegranate.distributions import Gamma
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.api.reading import read
from hmmadapters.cli import app
from hmmadapters.inference import records
from hmmadapters.inference.cluster import workers
from hmmadapters.training.baum_welch import BaumWelch
from hmmadapters.training.examples import Examples

distributed = pytest.importorskip("distributed", reason="Dask is an extra")

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
COIN = ha.ModelSpec(*CHAIN, [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names=["fair", "bent"])
NORMAL = ha.ModelSpec(*CHAIN, ha.GaussianEmissions([0.0, 2.0], [1.0, 1.0]))
DRAWN = (
    ha.ModelBuilder("HT")
    .state("fair", [0.5, 0.5], start=1, to={"fair": 0.9, "bent": 0.1})
    .state("bent", [0.9, 0.1], to={"fair": 1}, duration=ha.NegativeBinomial(2, 6))
).spec()
MODELS = {
    "symbols": lambda: COIN,
    "normal": lambda: NORMAL,
    "drawn": lambda: DRAWN,
    "pomegranate symbols": lambda: ha.accelerate(COIN),
    "pomegranate normal": lambda: ha.accelerate(NORMAL),
    "hmmlearn normal": lambda: ha.to_hmmlearn(NORMAL),
}
VERBS = ha.log_likelihood, ha.viterbi, ha.posteriors, ha.posterior_decode


def samples(model, lengths):
    return [ha.sample(model, length, seed=seed) for seed, length in enumerate(lengths)]


TOSSES = [each.sequence for each in samples(COIN, range(100, 500, 20))]


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@settings(max_examples=30)
@given(st.sampled_from(list(MODELS)), st.lists(st.integers(20, 60), min_size=1, max_size=9), st.booleans())
def test_training_equals_that_in_one_process(name, lengths, by_viterbi):
    drawn = samples(model := MODELS[name](), lengths)
    sequences = [each.sequence for each in drawn]
    options = {
        "labels": [each if index == 1 else None for index, each in enumerate(drawn)],
        "weights": [(index + 1) % 3 for index in range(len(drawn))],
        "method": "viterbi" if by_viterbi else "baum-welch",
        "max_iter": 2,
    }
    with ThreadPoolExecutor(2) as pool:
        found = ha.baum_welch(model, sequences, executor=pool, **options)
    assert type(found.model) is type(model)
    assert_allclose(found.log_likelihoods, ha.baum_welch(model, sequences, **options).log_likelihoods, rtol=1e-9)


@settings(max_examples=20)
@given(st.sampled_from(list(MODELS)), st.lists(st.integers(1, 30), min_size=1, max_size=9), st.booleans())
def test_decoding_equals_that_in_one_process(name, lengths, is_varying):
    drawn = samples(model := MODELS[name](), lengths)
    sequences, rng = [each.sequence for each in drawn], np.random.default_rng(0)
    options = {"labels": [each if index == 1 else None for index, each in enumerate(drawn)]}
    if is_varying and name != "drawn":
        options["transitions"] = [rng.dirichlet([1, 1], (length - 1, 2)) for length in lengths]

    def results(executor):
        found = [verb(model, sequences, executor=executor, **options) for verb in VERBS]
        return [
            np.hstack([score, parse.path, parse.log_probability, np.ravel(table), likeliest.path])
            for score, parse, table, likeliest in zip(*found, strict=True)
        ]

    with ThreadPoolExecutor(2) as pool:
        for found, expected in zip(results(pool), results(None), strict=True):
            assert_allclose(found, expected, rtol=1e-11, atol=1e-14)


def test_decoding_on_a_cluster(client):
    found = ha.viterbi(COIN, TOSSES, executor=client)
    assert [each.segments for each in found] == [each.segments for each in ha.viterbi(COIN, TOSSES)]
    with pytest.raises(ha.ImpossibleSequence, match=r"sequence 5 .* position 1"):
        ha.posteriors(COIN.replace(emissions=[[1, 0], [1, 0]]), ["HH"] * 5 + ["HT"], executor=client)


def test_an_impossible_sequence_keeps_its_number(pool):
    heads = COIN.replace(emissions=[[1, 0], [1, 0]])
    with pytest.raises(ha.ImpossibleSequence, match=r"sequence 5 .* position 1") as caught:
        ha.baum_welch(heads, ["HH"] * 5 + ["HT"], weights=[0, 1, 1, 1, 1, 1], executor=pool)
    assert caught.value.sequence == 5


def test_refusals(pool):
    with pytest.raises(ha.InputError, match="executor must be"):
        ha.baum_welch(COIN, TOSSES, executor="tcp://127.0.0.1:1")
    with pytest.raises(ha.UnsupportedModel, match="training on an executor needs"):
        gamma = ha.ModelBuilder().state("only", Gamma([2.0], [1.0]), start=1, to={"only": 1}).spec()
        ha.baum_welch(gamma, [[1.0, 2.0], [3.0]], executor=pool)


@pytest.mark.parametrize("as_executor", [False, True])
def test_data_is_sent_once(client, monkeypatch, as_executor):
    sent, scatter = [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda items, **options: sent.extend(items) or scatter(items, **options))
    fit = ha.baum_welch(COIN, TOSSES, max_iter=3, executor=client.get_executor() if as_executor else client)
    assert len(sent) > 1 and sum(each.n_positions for each in sent) == sum(map(len, TOSSES))
    assert_allclose(fit.log_likelihoods, ha.baum_welch(COIN, TOSSES, max_iter=3).log_likelihoods, rtol=1e-12)


def test_training_survives_a_killed_worker(client):
    def kill_a_holder(stage, step, n_steps):
        if step == 2:
            holder = next(address for address, keys in client.has_what().items() if keys)
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    killed, (spec, batch) = [], read(COIN, TOSSES)
    fit = BaumWelch(spec, Examples(spec, batch), 0.0, executor=client).fit(5, 0.0, kill_a_holder)
    expected = ha.baum_welch(COIN, TOSSES, max_iter=5, tol=0)
    assert killed and killed[0] not in client.run(os.getpid).values()
    assert_allclose(fit.log_likelihoods, expected.log_likelihoods, rtol=1e-12)
    assert_allclose(fit.model.transitions, expected.model.transitions, rtol=1e-11)


def test_a_worker_that_dies_inside_a_task_is_replaced(client, tmp_path):
    def square(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    assert list(workers.Workers(client).map(square, map(workers.Parcel, range(20)))) == [n**2 for n in range(20)]
    assert (tmp_path / "died").exists()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(COIN, "coin.json")
    Path("in.fa").write_text("".join(f">{number}\n{text}\n" for number, text in enumerate(TOSSES)))


def test_the_train_command(client, files):
    arguments = ["train", "coin.json", "in.fa", "--iterations", "2", "-o", "out.json"]
    assert CliRunner().invoke(app, [*arguments, "--scheduler", client.scheduler.address]).exit_code == 0
    expected = ha.baum_welch(COIN, TOSSES, max_iter=2).model.transitions
    assert_allclose(ha.load("out.json", as_spec=True).transitions, expected, rtol=1e-11)


@pytest.mark.parametrize("options", ["--confidence --plot tracks.png", "--samples 2 --seed 1"])
def test_the_decode_command(client, files, monkeypatch, options):
    def outputs(*more):
        arguments = ["decode", "coin.json", "in.fa", "--posteriors", "table.tsv", *options.split(), *more]
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0
        return result.stdout, Path("table.tsv").read_text()

    monkeypatch.setattr(records, "GROUP_CELLS", 1000)
    assert outputs("--scheduler", client.scheduler.address) == outputs()


def test_a_scheduler_that_is_not_there(files, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        result = CliRunner().invoke(app, ["train", "coin.json", "in.fa", "--scheduler", address])
    assert result.exit_code == 2 and f"no Dask scheduler at {address!r}" in result.stderr
