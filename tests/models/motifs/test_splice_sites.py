"""The human 5' splice site, and the measures that judge its models."""

import numpy as np
import pytest

from hmmadapters.formats.motifs.sites import read_sites
from hmmadapters.models.motifs import Motif, average_precision, human_donor, roc_auc, scan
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


def test_the_ready_model_is_better(sites):
    assert average_precision(*map(human_donor().score, sites["test"])) >= 0.51


def test_the_ready_model_needs_gt():
    assert human_donor().consensus[1:5] == "AGGT"
    assert [hit.start for hit in scan(human_donor(), "CAGGTAAGTCAGGAAAGT", min_score=-99, both_strands=False)] == [0, 4]
