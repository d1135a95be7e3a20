"""Every domain takes the same inputs, spells its options alike, and gives results that become data frames."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pandas
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from pandas.testing import assert_frame_equal

import hmmadapters as ha
from hmmadapters.models import chromatin, cpg, genes, membrane, motifs, pair, profile, psmc
from tests.models.dna import planted

DOMAINS = ["chromatin", "cpg", "genes", "membrane", "motifs", "pair", "profile", "psmc"]
PROTEIN = "MKDERSTNQK" * 3 + "LLIVALFAGLLVIALFGILVA" + "KRDESNQTPG" * 4
GENE = "TAAGGAGGTAAAAAATG" + "AAAGCGCTGGAAGATCGTATTGGCGAAACCCTGCAG" * 15 + "TAA"
COALESCENT = psmc.Parameters(0.1, 0.02, np.arange(3.0), np.ones(3))


class Verb(NamedTuple):
    run: Callable  # takes the sequences, and options
    sequence: str


@cache
def a_profile():
    return profile.build(profile.Alignment({"a": PROTEIN, "b": PROTEIN.replace("K", "R")}), name="p")


def a_motif():
    return motifs.Motif.from_counts([[0, 9, 0, 0], [0, 0, 9, 0]] * 3, name="m")


VERBS = {
    "cpg.find_islands": Verb(cpg.find_islands, planted()),
    "genes.find_genes": Verb(lambda data, **options: genes.find_genes(data, genes.general(), **options), GENE * 3),
    "membrane.predict": Verb(membrane.predict, PROTEIN),
    "motifs.scan": Verb(lambda data, **options: motifs.scan(a_motif(), data, min_relative=0.9, **options), planted()),
    "motifs.call_sites": Verb(lambda data, **options: motifs.call_sites(a_motif(), data, **options), planted()),
    "profile.search": Verb(lambda data, **options: profile.search(a_profile(), data, **options), PROTEIN),
    "psmc.decode": Verb(lambda data, **options: psmc.decode(COALESCENT, data, **options), "TTTTKTTNKK" * 30),
    "psmc.fit": Verb(lambda data, **options: psmc.fit(data, pattern="2*2", max_iter=1, **options), "TTTTKTTNKK" * 30),
}
TRAINERS = {
    chromatin.learn: {"seed", "max_iter", "tol"},
    cpg.train: set(),  # its max_iter and tol are fields of cpg.Training
    genes.train: set(),
    membrane.train: set(),
    motifs.discover: {"seed", "max_iter", "tol"},
    pair.baum_welch: {"max_iter", "tol"},
    profile.learn: {"seed", "max_iter", "tol"},
    profile.refine: {"max_iter", "tol"},
    psmc.fit: {"seed", "max_iter", "tol"},
}
OTHER_SPELLINGS = {
    "n_jobs",
    "cpus",
    "n_threads",
    "random_state",
    "rng",
    "tolerance",
    "n_iter",
    "verbose",
    "on_progress",
}


@pytest.fixture(params=VERBS)
def verb(request):
    return VERBS[request.param]


def test_text_records_a_mapping_and_a_path_give_one_result(verb, tmp_path):
    (path := tmp_path / "in.fa").write_bytes(f">sequence\r\n{verb.sequence.lower()}\r\n".encode())
    expected = verb.run({"sequence": verb.sequence}).to_frame()
    assert isinstance(expected, pandas.DataFrame) and len(expected)
    for data in ([SeqRecord(Seq(verb.sequence), "sequence", description="")], path):
        assert_frame_equal(verb.run(data).to_frame(), expected)
    alone = verb.run(verb.sequence)
    if not isinstance(alone, membrane.Topology):  # one protein gives one topology, and not a list
        assert_frame_equal(alone.to_frame(), expected)


def test_threads_and_progress_change_no_result(verb):
    reports, data = [], {"a": verb.sequence, "b": verb.sequence}
    watched = verb.run(data, threads=2, progress=lambda *report: reports.append(report))
    assert_frame_equal(watched.to_frame(), verb.run(data, threads=1).to_frame())
    assert reports and all(isinstance(stage, str) and done <= (total or done) for stage, done, total in reports)
    with pytest.raises(ha.InputError, match="threads"):
        verb.run(data, threads=0)


def test_genes_stay_with_the_records_that_they_are_read_from():
    found, other = (VERBS["genes.find_genes"].run(text) for text in (GENE * 3, "ACGT" * 9 + GENE * 3))
    with pytest.raises(TypeError):
        found += other  # both have a record named "sequence", so the proteins would be wrong
    assert {found: 1, other: 2}[found] == 1


def test_a_bad_record_is_named(verb):
    with pytest.raises(ha.InputError, match="record 'bad'"):
        verb.run({"good": verb.sequence, "bad": verb.sequence * 20 + "?"})


@pytest.mark.parametrize("wrong", ["dna", [1, 2]])
@pytest.mark.parametrize(
    "run",
    [
        lambda model: membrane.predict(PROTEIN, model),
        lambda model: pair.align([PROTEIN, PROTEIN], model=model),
        lambda model: pair.baum_welch(model, [(PROTEIN, PROTEIN)]),
        lambda model: profile.align(model, PROTEIN),
        lambda model: profile.refine(model, PROTEIN),
        lambda model: psmc.decode(model, "TTKTT"),
    ],
)
def test_a_model_of_the_wrong_kind_is_named(run, wrong):
    with pytest.raises(ha.InputError, match=f"object, not this {type(wrong).__name__}"):
        run(wrong)


@pytest.mark.parametrize(
    "function", [*TRAINERS, chromatin.segment], ids=lambda each: f"{each.__module__}.{each.__name__}"
)
def test_options_are_spelt_alike(function):
    names = set(inspect.signature(function).parameters)
    assert {"threads", "progress", *TRAINERS.get(function, ())} <= names
    assert not names & OTHER_SPELLINGS


@pytest.mark.parametrize("domain", DOMAINS)
def test_each_domain_has_the_same_modules(domain):
    modules = ["model", "training", "prediction", "files", "plots"]
    if domain in ("motifs", "pair"):  # their pictures are part of hmmadapters.plots
        modules.remove("plots")
    assert [name for name in modules if not find_spec(f"hmmadapters.models.{domain}.{name}")] == []
