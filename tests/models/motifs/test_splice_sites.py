"""The human splice sites, and the measures that judge their models."""

import json

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.formats.motifs.sites import read_sites
from hmmadapters.models.motifs import Motif, average_precision, human_acceptor, human_donor, roc_auc, scan
from hmmadapters.models.motifs.splice_sites import READY, file_of
from tests.data import data_file


@pytest.fixture(scope="module")
def sites():
    return {
        part: [read_sites(data_file(f"splice/donor_{part}.{kind}.fa.gz")) for kind in ("true", "decoy")]
        for part in ("train", "test")
    }


def test_areas_with_ties():
    true, decoys = [3, 2, -np.inf], [2, 1, -np.inf, -np.inf]
    assert roc_auc(true, decoys) == pytest.approx((4 + 3.5 + 1) / 12)
    assert average_precision(true, decoys) == pytest.approx((1 + 2 / 3 + 3 / 7) / 3)


@pytest.mark.parametrize(
    ("order", "published"),
    [(0, (0.9647, 0.450, 0.9646, 0.459)), (1, (0.9695, 0.472, 0.9694, 0.471)), (2, (0.9731, 0.501, 0.9710, 0.478))],
)
def test_markov_models_match_the_datas_table(sites, order, published):
    true, decoy = (Motif.from_sites(each, order, 0.5) for each in sites["train"])
    areas = []
    for rate in true.against(decoy).score, true.log_probability:
        scores = [rate(each) for each in sites["test"]]
        areas += [round(roc_auc(*scores), 4), round(average_precision(*scores), 3)]
    assert tuple(areas) == published


def test_the_ready_models_are_better(sites):
    acceptors = [read_sites(data_file(f"splice/acceptor_test.{kind}.fa.gz")) for kind in ("true", "decoy")]
    assert average_precision(*map(human_donor().score, sites["test"])) >= 0.56
    assert average_precision(*map(human_acceptor().score, acceptors)) >= 0.53


def test_a_gc_donor_is_weak_but_possible():
    assert human_donor().consensus[1:5] == "AGGT"
    strong, weak, dead = human_donor().score(["CAGGTAAGT", "CAGGCAAGT", "CAGGAAAGT"])
    assert strong - 3 > weak > 0 and dead == -np.inf


def test_an_acceptor_needs_ag():
    intron = "TTCTTTCTCTTTTCTTTC"
    hits = scan(human_acceptor(), f"{intron}AGGTG{intron}AAGTG", min_score=-99, both_strands=False)
    assert [hit.start for hit in hits] == [0] and hits[0].score > 5


@pytest.mark.parametrize("name", READY)
def test_a_ready_model_scores_the_sum_of_its_weights(name):
    motif, weights = READY[name][0](), json.loads(file_of(name).read_text())["terms"]
    sites = np.array([ha.DNA.encode(site) for site in motif.sample(50) if name != "human-donor" or site[4] == "T"])
    sums = sum(np.reshape(table, (4,) * len(group))[tuple(sites[:, group].T)] for group, table in weights)
    assert np.ptp(motif.score(sites) * np.log(2) - sums) < 1e-9
