import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.models.profile import (
    Profile,
    Targets,
    align,
    background,
    domain_table,
    hit_alignment,
    read,
    scan,
    scoring,
    search,
    windows,
    write,
)
from tests.models.profile.cases import family, member, noise

PROFILE, REPEAT = family(40), family(60, 1, ha.DNA)
TARGETS = {
    "none": noise(300, 1),
    "one": noise(50, 2) + member(PROFILE, 1) + noise(30, 3),
    "empty": "",
    "tandem": noise(20, 4) + "".join(member(PROFILE, seed) for seed in (2, 3, 4)) + noise(20, 5),
    "half": noise(50, 6) + PROFILE.consensus[:20] + noise(50, 7),
}


def starts(hit):
    return [domain.aligned_start - domain.first_node for domain in hit.domains]


def reverse_complement(dna):
    return dna[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.mark.parametrize("filters", [True, False])
def test_planted_domains_are_found_where_they_are(filters):
    hits = search(PROFILE, TARGETS, max_e_value=1e-3, filters=filters)
    assert {hit.target: starts(hit) for hit in hits} == {"tandem": [20, 60, 100], "one": [50], "half": [50]}
    assert hits == sorted(hits, key=lambda hit: hit.e_value)
    for hit in hits:
        assert hit.score + hit.bias == pytest.approx(PROFILE.score(TARGETS[hit.target]), abs=1e-6)
        assert hit.e_value == pytest.approx(5 * hit.p_value)


def test_a_glocal_match_pays_for_the_nodes_that_it_lacks():
    local, glocal = ({hit.target: hit.score for hit in search(PROFILE, TARGETS, mode=m)} for m in ("local", "glocal"))
    assert glocal["one"] > local["one"]
    assert glocal["half"] < local["half"] - 5


def test_every_way_to_give_targets_and_share_work_agrees(tmp_path):
    (path := tmp_path / "t.fa").write_text("".join(f">{name}\n{text.lower()}*\n" for name, text in TARGETS.items()))
    profiles = [PROFILE, replace(PROFILE, name="copy", calibration=None)]
    expected = search(profiles, TARGETS, threads=1)
    assert [hit.profile for hit in expected] == ["family0"] * 3 + ["copy"] * 3
    assert search(profiles, path, threads=2) == search(profiles, Targets.of(TARGETS)) == expected
    with ThreadPoolExecutor(2) as executor:
        assert search(profiles, path, executor=executor) == expected


def test_cutoffs_replace_e_values():
    assert [hit.target for hit in search(replace(PROFILE, notes={"GA": "120 20;"}), TARGETS, cutoff="GA")] == ["tandem"]
    with pytest.raises(ha.InputError, match="no TC cutoff"):
        search(PROFILE, TARGETS, cutoff="TC")


def test_a_cutoff_is_its_first_two_scores_and_for_dna_its_first():
    (hit,) = search(replace(PROFILE, notes={"GA": "120 20; 999 999;"}), TARGETS, cutoff="GA")
    assert (len(hit.domains), hit.below_cutoff) == (3, ())
    (hit,) = search(replace(REPEAT, notes={"GA": "30 999"}), REPEAT.consensus, cutoff="GA")
    assert starts(hit) == [0]


def test_profiles_and_targets_may_share_a_name(tmp_path):
    write([PROFILE, replace(family(30, 7), name=PROFILE.name)], tmp_path / "p.hmm")
    profiles = read(tmp_path / "p.hmm")
    (path := tmp_path / "t.fa").write_text("".join(f">t\n{member(profiles[index], 1)}\n" for index in (0, 1, 0)))
    hits = search(profiles, path, max_e_value=1e-3)
    assert [(hit.profile_index, hit.target_index, hit.n_domain_trials) for hit in hits] == [
        (0, 0, 2),
        (0, 2, 2),
        (1, 1, 1),
    ]
    assert [line.split()[5] for line in domain_table(hits, profiles) if line[0] != "#"] == ["40", "40", "30"]
    assert list(align(PROFILE, path).rows) == ["t", "t_2", "t_3"]
    path.write_text(f">t\n{REPEAT.consensus}\n" * 2)
    assert search(REPEAT, path, max_e_value=1e-3).to_frame()["target"].tolist() == ["t", "t"]


def test_the_size_of_dna_is_given_in_megabases():
    text = noise(940, 0, ha.DNA) + REPEAT.consensus
    counted, given = (search(REPEAT, text, megabases=size)[0].e_value for size in (None, 2))
    assert given == pytest.approx(2000 * counted, rel=1e-12, abs=0)


def test_e_values_count_chance_hits():
    targets = {str(seed): noise(150, seed) for seed in range(2000)}
    assert 25 < len(search(PROFILE, targets, max_e_value=50, filters=False)) < 80


def test_a_low_complexity_match_is_mostly_bias():
    biased = replace(PROFILE, matches=0.3 * PROFILE.matches + 0.7 * np.eye(20)[13], calibration=None)
    assert biased.score(sequence := noise(50) + "Q" * 40 + noise(50, 1)) > 100
    assert search(biased, sequence, max_e_value=1e-3) == search(biased, sequence, max_e_value=1e-3, filters=False) == []


def test_a_very_long_tandem_array_is_cut_into_regions(monkeypatch):
    monkeypatch.setattr(scoring, "_CELLS", 1)
    monkeypatch.setattr(scoring, "_ABSENT", 1e-6)
    (hit,) = search(PROFILE, "".join(member(PROFILE, seed) for seed in range(60)))
    assert starts(hit) == list(range(0, 2400, 40))
    assert hit.score > 3000


@pytest.mark.parametrize("piece", [1, 1 << 20])
def test_dna_is_searched_on_both_strands_and_across_pieces(monkeypatch, piece):
    monkeypatch.setattr(windows, "BATCH", piece)
    seam, text = 20 * windows.longest_hit(REPEAT), list(noise(30_000, 0, ha.DNA))
    planted = {0: "+", seam - 30: "-", 2 * seam - 1: "+", 3 * seam: "-", 4 * seam - 60: "+", 29_940: "-"}
    for start, strand in planted.items():
        text[start : start + 60] = (str if strand == "+" else reverse_complement)(REPEAT.consensus.upper())
    targets = {"a": "ACGT", "long": "".join(text), "b": "NN" + reverse_complement(REPEAT.consensus.upper()), "c": ""}
    hits = search(REPEAT, targets, max_e_value=1e-4)
    found = sorted((hit.target, hit.domains[0].aligned_start, hit.domains[0].aligned_end, hit.strand) for hit in hits)
    assert found == [("b", 2, 62, "-"), *(("long", start, start + 60, strand) for start, strand in planted.items())]
    assert {hit.target_length for hit in hits} == {62, 30_000}


def test_dna_with_no_diagonal_at_all_gets_no_window(monkeypatch):
    flat, seen = Profile("flat", ha.DNA, [[0.25] * 4] * 2, [[1, 0, 0, 0.5, 0.5, 1, 0]] * 3), []
    monkeypatch.setattr(windows.filters, "forward_survivors", lambda _, __, spans, *rest: seen.extend(spans) or [])
    assert search(flat, {"a": "C" * 300, "b": "G" * 300}) == seen == []


def test_targets_of_the_wrong_kind_are_refused():
    with pytest.raises(ha.InvalidSequence, match="DNA or RNA, but the profile is for proteins"):
        search(PROFILE, "".join(random.Random(0).choices("ACGT", k=200)))
    with pytest.raises(ha.InvalidSequence, match=r"record 'none'.*is this a protein"):
        search(REPEAT, {"none": "ACE"})
    with pytest.raises(ha.InputError, match="cannot search the same targets"):
        search([PROFILE, REPEAT], TARGETS)


@pytest.mark.parametrize(
    ("targets", "cause"), [("missing.fa", "pathlib.Path"), ([], "no sequences"), ([7], "must be text")]
)
def test_what_is_no_sequence_is_refused(targets, cause):
    with pytest.raises(ha.InvalidSequence, match=cause):
        search(PROFILE, targets)


def summary(hits):
    return {hit.target: (hit.is_included, [domain.is_included for domain in hit.domains]) for hit in hits}


def test_scores_replace_e_values_in_each_threshold():
    tandem, one, half = search(PROFILE, TARGETS)
    low, middle, high = sorted(domain.score for domain in tandem.domains)
    assert [hit.target for hit in search(PROFILE, TARGETS, min_score=half.score + 0.01)] == ["tandem", "one"]
    (hit,) = search(PROFILE, TARGETS, min_score=one.score + 1, min_domain_score=middle, include_domain_score=high)
    assert sorted((domain.score, domain.is_included) for domain in hit.domains) == [(middle, False), (high, True)]
    assert [domain.score for domain in hit.below_cutoff] == [low]
    assert summary(search(PROFILE, TARGETS, include_e_value=one.e_value))["half"] == (False, [False])
    with pytest.raises(ha.InputError, match="give no score beside it"):
        search(PROFILE, TARGETS, cutoff="GA", min_score=3)


def test_the_alignment_of_hits_has_their_residues_at_their_nodes():
    text = PROFILE.consensus
    targets = {"t": noise(9) + text[3:12] + "www" + text[12:25] + text[28:] + noise(9, 1), "u": "U" + text[1:]}
    rows = hit_alignment(search(PROFILE, targets)).rows
    assert rows["t/10-46"] == f"---{text[3:12]}www{text[12:25]}---{text[28:]}"
    reverse = hit_alignment(search(REPEAT, {"r": reverse_complement(REPEAT.consensus.upper())}))
    assert reverse.rows == {"r/60-1": REPEAT.consensus.upper()}


def test_iterations_reach_members_that_the_query_alone_misses():
    vague = replace(PROFILE, matches=0.75 * PROFILE.matches + 0.25 / 20)
    targets = {str(seed): noise(30, seed) + member(vague, seed) for seed in range(60)} | {"none": noise(300, 99)}
    found = [
        {
            hit.target
            for hit in search({"q": member(PROFILE, 77)}, iter(targets.values()), iterations=n)
            if hit.e_value < 1e-3
        }
        for n in (1, 9)
    ]
    assert 0 < len(found[0]) < 40 < 55 < len(found[1]) and "60" not in found[1]


def test_a_scan_turns_the_search_around_and_can_resolve_overlaps():
    other, part = (
        family(30, 5),
        replace(PROFILE, name="part", matches=PROFILE.matches[:30], transitions=PROFILE.transitions[:31], inserts=None),
    )
    profiles, text = [part, PROFILE, other], other.consensus + noise(9) + PROFILE.consensus
    hits = scan(profiles, {"x": text, "y": noise(50)})
    assert {hit.profile: hit.score for hit in hits} == {hit.profile: hit.score for hit in search(profiles, text)}
    assert [hit.n_trials for hit in hits] == [3] * 3
    assert [hit.profile for hit in scan(profiles, text, architecture=True)] == ["family5", "family0"]


def test_the_name_of_a_file_is_no_query():
    with pytest.raises(ha.InputError, match=r"pathlib.Path"):
        search("family.hmm", TARGETS)


@pytest.mark.parametrize("size", [40, 1000])
def test_only_a_long_profile_holds_blas_to_one_thread(size, monkeypatch):
    held, serial_blas, profile = [], background.serial_blas, family(size)
    monkeypatch.setattr(background, "serial_blas", lambda: held.append(True) or serial_blas())
    assert search(replace(profile), member(profile, 1), threads=1)
    assert bool(held) == (size == 1000)
