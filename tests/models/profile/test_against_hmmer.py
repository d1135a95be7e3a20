import csv
import io
from dataclasses import replace

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.models.profile import build, domain_table, from_sequences, read, scan, search, target_table, write
from tests.data import data_file
from tests.models.profile.cases import FOUR_ROWS, family, member, noise

pyhmmer = pytest.importorskip("pyhmmer")


def in_hmmer(profile, folder):
    write(profile, folder / "p.hmm")
    with pyhmmer.plan7.HMMFile(folder / "p.hmm") as file:
        return file.read()


def hmmer_search(hmm, targets, pipeline=pyhmmer.plan7.Pipeline, **options):
    texts = (pyhmmer.easel.TextSequence(name=name, sequence=text) for name, text in targets.items())
    block = pyhmmer.easel.DigitalSequenceBlock(hmm.alphabet, [text.digitize(hmm.alphabet) for text in texts])
    return pipeline(hmm.alphabet, **options).search_hmm(hmm, block)


def fields(lines):
    return [line.split() for line in lines if not line.startswith("#")]


def assert_alike(ours, theirs):
    """Names and whole numbers are equal, and other numbers within a unit of their last digit."""
    for row, other in zip(ours, theirs, strict=True):
        for field, expected in zip(row, other, strict=True):
            if field != expected:
                assert not expected.isdecimal()
                assert float(field) == pytest.approx(
                    float(expected), rel=0.1 * ("e" in field), abs=0.11 * ("e" not in field)
                )


@pytest.mark.parametrize("rows", [FOUR_ROWS, ["ACGT-A", "AC-TTA"], ["W"]])
def test_hmmer_accepts_what_we_build(tmp_path, rows):
    hmm = in_hmmer(profile := build(rows), tmp_path)
    hmm.validate(tolerance=1e-4)
    assert (hmm.M, hmm.consensus) == (len(profile), profile.consensus)


@pytest.mark.parametrize("alphabet", [ha.PROTEIN, ha.DNA])
@pytest.mark.parametrize("line", ["25.5 25.5;", "25.5;", "25.50 25.50; 17.80 17.80;"])
def test_hmmer_reads_our_cutoffs(tmp_path, alphabet, line):
    notes = {"ACC": "PF1.2", "DESC": "a family", "GA": line, "TC": "undefined"}
    hmm = in_hmmer(replace(family(9, 0, alphabet), notes=notes), tmp_path)
    assert (hmm.cutoffs.gathering, hmm.cutoffs.trusted, hmm.accession) == ((25.5, 25.5), None, "PF1.2")


@pytest.mark.parametrize("lowest_domain", [None, 60, 999])
def test_our_tables_are_hmmers(tmp_path, lowest_domain):
    hmm = in_hmmer(replace(family(50), notes={"GA": f"20 {lowest_domain}"}), tmp_path)
    (profile,) = read(tmp_path / "p.hmm")
    one, two = (member(profile, seed) for seed in range(2))
    targets = {
        "a": noise(40) + one + noise(60, 1) + two[:20] + "XB" + two[25:],
        "b": one[9:] + noise(9),
        "c": noise(99),
    }
    ours = search(profile, targets, cutoff=lowest_domain and "GA")
    theirs = hmmer_search(hmm, targets, bit_cutoffs=lowest_domain and "gathering")
    for table, layout in ((target_table, "targets"), (domain_table, "domains")):
        theirs.write(file := io.BytesIO(), format=layout)
        assert_alike(fields(table(ours, [profile])), fields(file.getvalue().decode().splitlines()))


def test_a_single_sequence_gets_the_profile_of_phmmer():
    amino, text = pyhmmer.easel.Alphabet.amino(), noise(60)
    query = pyhmmer.easel.TextSequence(name="q", sequence=text).digitize(amino)
    hmm = pyhmmer.plan7.Builder(amino).build(query, pyhmmer.plan7.Background(amino))[0]
    (profile,) = from_sequences(text)
    assert profile.matches == pytest.approx(np.array(hmm.match_emissions)[1:], abs=1e-4)
    assert profile.transitions == pytest.approx(np.array(hmm.transition_probabilities), abs=1e-6)


def test_our_scan_tables_are_hmmscans(tmp_path):
    profiles = [family(40, seed) for seed in (10, 11, 12)]
    hmms = [in_hmmer(profile, tmp_path) for profile in profiles]
    text = member(profiles[0]) + noise(30) + member(profiles[2])[5:]
    query = pyhmmer.easel.TextSequence(name="sequence", sequence=text).digitize(hmms[0].alphabet)
    (theirs,), ours = pyhmmer.hmmscan([query], hmms, cpus=1), scan(profiles, text)
    for table, layout in ((target_table, "targets"), (domain_table, "domains")):
        theirs.write(file := io.BytesIO(), format=layout)
        assert_alike(fields(table(ours, ours.profiles)), fields(file.getvalue().decode().splitlines()))


def test_nhmmer_finds_the_same_place_with_our_file(tmp_path):
    hmm = in_hmmer(profile := family(90, 0, ha.DNA), tmp_path)
    mirrored = member(profile)[::-1].translate(str.maketrans("ACGT", "TGCA"))
    targets = {"chr": noise(3000, 1, ha.DNA) + mirrored + noise(3000, 2, ha.DNA)}
    hmmer_search(hmm, targets, pyhmmer.plan7.LongTargetsPipeline).write(file := io.BytesIO(), format="targets")
    ours, theirs = (
        fields(target_table(search(profile, targets), [profile]))[0],
        fields(file.getvalue().decode().splitlines())[0],
    )
    assert ours[:4] + ours[10:12] == theirs[:4] + theirs[10:12]
    assert list(map(int, ours[4:10])) == pytest.approx(list(map(int, theirs[4:10])), abs=5)
    assert float(ours[13]) == pytest.approx(float(theirs[13]), abs=1.5)


@pytest.mark.parametrize("name", ["globins4", "MADE1"])
def test_we_estimate_what_hmmbuild_does(name):
    with pyhmmer.easel.MSAFile(path := data_file(f"profiles/{name}.sto"), digital=True) as file:
        rows = file.read()
    rows.name, profile = name, build(path)
    hmm = pyhmmer.plan7.Builder(rows.alphabet).build_msa(rows, pyhmmer.plan7.Background(rows.alphabet))[0]
    assert profile.matches == pytest.approx(np.array(hmm.match_emissions)[1:], abs=0.03)
    assert profile.transitions == pytest.approx(np.array(hmm.transition_probabilities), abs=0.01)


def test_masked_columns_emit_the_background_as_from_hmmbuild(tmp_path):
    rows = "".join(f"r{seed} {member(family(60), seed)}\n" for seed in range(9))
    (path := tmp_path / "m.sto").write_text(f"# STOCKHOLM 1.0\n#=GF ID m\n{rows}#=GC MM {'m' * 9:.^60}\n//\n")
    with pyhmmer.easel.MSAFile(path, digital=True) as file:
        rows = file.read()
    hmm = pyhmmer.plan7.Builder(rows.alphabet).build_msa(rows, pyhmmer.plan7.Background(rows.alphabet))[0]
    assert build(path).matches == pytest.approx(np.array(hmm.match_emissions)[1:], abs=0.03)
    assert build(path).matches[25:34] == pytest.approx(np.array(hmm.match_emissions)[26:35], abs=1e-6)
    assert in_hmmer(build(path), tmp_path).M == 60
    assert read(tmp_path / "p.hmm")[0].node_notes["MM"].count("m") == 9


@pytest.mark.parametrize(("name", "suffix"), [("fly_chr2R", "faa.gz"), ("globins45", "fa")])
def test_the_hits_of_hmmsearch_on_real_proteins(name, suffix):
    profiles = [read(data_file(f"profiles/{each}.hmm"))[0] for each in ("Pkinase", "fn3", "RRM_1", "globins4")]
    hits = search(profiles, data_file(f"profiles/{name}.{suffix}"), max_e_value=1e-3)
    with data_file(f"profiles/{name}.hmmsearch.tsv").open() as file:
        expected = {
            (row["#profile"], row["target"]): float(row["score"]) for row in csv.DictReader(file, delimiter="\t")
        }
    assert {(hit.profile, hit.target): hit.score for hit in hits} == pytest.approx(expected, abs=0.5)
