"""Whatever happens to a profile, an alignment, ChromHMM's files or a .psmcfa, all that is read from it can be used."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.models import chromatin, profile, psmc
from tests.formats import test_damaged_files as shared
from tests.formats.test_alignments import CLUSTAL, FASTA, STOCKHOLM

HMM = (Path(__file__).parents[1] / "models/profile/saved.hmm").read_text().replace("NSEQ", "GA -9 -9;\nNSEQ")
DNA = {"a": "TTACGACGNNACRGT" * 3, "b": "A"}
TRACKS = chromatin.Tracks("cell", "chr1", ("x",), np.array([[0], [1], [2]]))
MODEL = (
    "2 1 E -9.5 3\nprobinit 1 1.0\nprobinit 2 0.0\n"
    "transitionprobs 1 1 0.9\ntransitionprobs 1 2 0.1\ntransitionprobs 2 1 0.2\ntransitionprobs 2 2 0.8\n"
    "emissionprobs 1 0 x 0 0.99\nemissionprobs 1 0 x 1 0.01\nemissionprobs 2 0 x 0 0.3\nemissionprobs 2 0 x 1 0.7\n"
).replace(" ", "\t")


def searched(path):
    profiles = profile.read(path)
    profile.write(profiles, path.with_name("written.hmm"))
    hits = profile.search(profiles, DNA, threads=1) + profile.search(profiles, DNA, threads=1, filters=False)
    assert all(np.isfinite([hit.score, hit.e_value]).all() for hit in hits)
    return [*profile.target_table(hits, profiles), profile.align(profiles[0], DNA, threads=1)]


def built(path):
    return [profile.build(each).matches.tolist() for each in profile.read_alignments(path)]


def segmented(path):
    return list(chromatin.segment(chromatin.load(path), TRACKS, threads=1)["cell"].bed_lines())


READERS = {
    "a.hmm": (searched, HMM),
    "a.sto": (built, STOCKHOLM.replace("//", "#=GF GA 2 1;\n#=GC RF xxx..xxxxx\n#=GR a PP 999..99999\n//")),
    "a.aln": (built, CLUSTAL),
    "a.afa": (built, FASTA),
    "model.txt": (segmented, MODEL),
    "a_binary.txt": (lambda path: repr(chromatin.read_binarized(path)), "cell\tchr1\nx\ty\n0\t1\n2\t0\n1\t1\n"),
    "a.psmcfa": (lambda path: psmc.fit(path, pattern="2*2", iterations=0).log_likelihood, ">a\nTTKN\nTT\n>b\ntk\n"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=max(settings().max_examples // 2, 50))
@given(data=st.data())
def test_damage_is_never_a_traceback(folder, name, data):
    read, text = READERS[name]
    (path := folder / name).write_text(data.draw(shared.damaged(text)), encoding="utf-8")
    with suppress(ha.InputError):
        read(path)


def test_all_but_impossible_steps_still_count():
    rare = profile.Profile("rare", ha.DNA, [[1, 1e-320, 0, 0]] * 2, [[0.5, 0.5, 0, 1e-320, 1, 1, 0]] * 3)
    assert profile.align(rare, {"a": "AC"}, mode="glocal").confidence == {"a": "**"}
    assert rare.composition == pytest.approx([0.25] * 4)  # nearly all that it emits is inserted


def test_a_line_of_odd_spaces_is_blank(tmp_path):
    (path := tmp_path / "a.aln").write_text(CLUSTAL.replace("  *  ", "\u00a0*\x1c"), encoding="utf-8")
    assert next(profile.read_alignments(path)).rows["b"] == "V----NVDEV"


EXTREMES = st.sampled_from([0, 1e-320, 1e-200, 1e-30, 0.01, 1])


@given(st.integers(1, 20), st.data(), st.sampled_from(["local", "glocal"]), st.booleans())
def test_extreme_probabilities_give_finite_scores(size, data, mode, filters):
    def rows(count, width):
        values = np.resize(data.draw(st.lists(EXTREMES, min_size=1, max_size=11)), (count, width)).astype(float)
        values[:, 0] += values.sum(1) == 0
        return values / values.sum(1, keepdims=True)

    with suppress(ha.InputError):
        odd = profile.Profile("odd", ha.DNA, rows(size, 4), np.hstack([rows(size + 1, width) for width in (3, 2, 2)]))
        targets = {**DNA, "c": odd.consensus * 3}
        for hit in profile.search(odd, targets, mode=mode, filters=filters, threads=1):
            (domain,) = hit.domains
            assert np.isfinite(domain[:10]).all()
            assert 0 <= domain.start <= domain.aligned_start < domain.aligned_end <= domain.end <= hit.target_length
        assert profile.align(odd, {"c": odd.consensus}, mode=mode).sequences()["c"].upper() == odd.consensus.upper()


@pytest.mark.parametrize("name", READERS)
def test_windows_text_and_bgzip_read_as_the_clean_file(tmp_path, monkeypatch, name):
    monkeypatch.setitem(shared.READERS, name, READERS[name])
    shared.test_windows_text_and_bgzip_read_as_the_clean_file(tmp_path, name)
