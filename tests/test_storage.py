import json
from pathlib import Path

import pandas
import pytest

import hmmadapters as ha
from hmmadapters.formats.files import reading
from hmmadapters.formats.model_file import schema
from hmmadapters.models import chromatin, genes, membrane, motifs, pair, profile
from hmmadapters.validation import case_file

TESTS = Path(__file__).parent


def a_profile():
    return profile.build(profile.Alignment({"a": "MKVLE", "b": "MRVLE"}), name="p")


def a_chromatin_model():
    return chromatin.ChromatinModel(ha.ModelSpec([1.0], [[1.0]], ha.BernoulliEmissions([[0.25]])), ("H3K4me3",))


@pytest.mark.parametrize(
    "make", [genes.general, membrane.default, pair.dna, motifs.human_donor, a_profile, a_chromatin_model]
)
def test_every_kind_of_model_comes_back(tmp_path, make):
    ha.save(model := make(), first := tmp_path / "first")
    loaded = ha.load(first)
    assert type(loaded[0] if type(loaded) is list else loaded) is type(model)
    ha.save(loaded, second := tmp_path / "second")
    assert len(second.read_text()) == pytest.approx(len(first.read_text()), rel=0.01)
    with pytest.raises(ha.InputError, match="without as_spec"):
        ha.load(first, as_spec=True)


@pytest.mark.parametrize("extension", ["jaspar", "meme", "transfac"])
def test_motifs_load_from_other_programs_formats(tmp_path, extension):
    motif = motifs.Motif.from_counts([[9, 0, 0, 1], [0, 9, 1, 0]], name="m")
    ha.save(motif, path := tmp_path / f"m.{extension}")
    assert [each.consensus for each in ha.load(path)] == [motif.consensus]


def test_a_stored_file_of_every_format_and_version_opens(tmp_path):
    """The tests beside each file check its results."""

    def version_of(path):
        with reading(path) as file:
            document = json.load(file)
        return document.get("format", schema.FORMAT), document.get("version", 1)

    newest = {schema.FORMAT: schema.VERSION, case_file.FORMAT: case_file.VERSION}
    for make in (genes.general, membrane.default, pair.dna, motifs.human_donor):
        ha.save(make(), tmp_path / "new")
        newest.update([version_of(tmp_path / "new")])
    stored = {path: version_of(path) for pattern in ("*_version_*.json*", "*_v1.json") for path in TESTS.rglob(pattern)}
    assert {(name, version + 1) for name, last in newest.items() for version in range(last)} <= set(stored.values())
    for path, (name, _) in stored.items():
        if name == case_file.FORMAT:
            case = case_file.read_case(path)
            assert ha.validate(case.spec, case.sequence, **case.claims, **case.options).ok
        else:
            assert ha.load(path, as_spec=name == schema.FORMAT) is not None


@pytest.mark.parametrize(
    ("form", "expected"),
    [("logit", -10.86524818680543), ("continuous_time", -10.203757129911457), ("stay_or_jump", -10.894868713587957)],
)
def test_stored_transitions_keep_their_meaning(form, expected):
    table = pandas.DataFrame({"t": [0, 0.5, 2, 2.25], "x": [1, -1, 0.5, 2], "y": [0, 3, 7, 1]})
    model = ha.load(TESTS / f"stored/{form}_version_3.json", as_spec=True)
    assert ha.log_likelihood(model, table) == pytest.approx(expected, abs=1e-10)
