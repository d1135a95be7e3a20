import pytest
from matplotlib.figure import Figure

from hmmadapters import InputError
from hmmadapters.plots.saving import save


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_extension_chooses_the_format(tmp_path, name, magic):
    save(Figure(figsize=(1, 1)).add_subplot(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic)


def test_a_failure_leaves_the_old_file(tmp_path):
    (old := tmp_path / "a.svg").write_text("old")
    figure = Figure()
    figure.text(0, 0, "$x^$")
    with pytest.raises(ValueError, match="x\\^"):
        save(figure, old)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize("name", ["a", "a.bed", "missing/a.png"])
def test_bad_names(tmp_path, name):
    with pytest.raises(InputError, match=name):
        save(Figure(), tmp_path / name)
