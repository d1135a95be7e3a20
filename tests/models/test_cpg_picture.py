import numpy as np

from hmmadapters import DNA
from hmmadapters.models.cpg import plots, prediction
from hmmadapters.models.cpg.model import default_spec
from hmmadapters.models.cpg.settings import Rule


def test_the_longest_records_are_drawn_with_their_gaps_and_islands(monkeypatch):
    monkeypatch.setattr(plots, "MAX_RECORDS", 2)
    texts = {"a": "AT" * 9, "b": "N" * 500 + "AT" * 900 + "CGGC" * 100 + "AT" * 900, "c": "", "d": "AT" * 20, "e": "A"}
    drawn = plots.Picture()
    records = map(drawn.note_record, ((name, DNA.encode(text)) for name, text in texts.items()))
    [island] = map(drawn.note_island, prediction.scan(records, default_spec(), Rule(), on_track=[drawn.note_track]))
    top, bottom = drawn.figure().axes
    assert (top.get_ylabel(), bottom.get_ylabel()) == ("b", "d")
    assert "longest 2 of 5" in top.get_title("left")

    def extent(shapes):
        x, y = np.concatenate([path.vertices for path in shapes.get_paths()]).T
        return x[y > 0.5].min(), x[y > 0.5].max()

    gaps, _, means, marks = map(extent, top.collections)
    np.testing.assert_allclose([gaps, marks], [(0, 500), (island.start, island.end)], atol=5)  # a bin
    np.testing.assert_allclose(means, (2300, 2700), atol=30)
