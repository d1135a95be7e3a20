import pytest

import hmmadapters as ha
from hmmadapters.models import chromatin, genes, membrane, motifs, pair, profile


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
