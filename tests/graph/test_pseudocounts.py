import pytest

import hmmadapters as ha


def test_pseudocounts_go_edge_by_edge_through_silent_states():
    builder = ha.ModelBuilder("xy").silent("hub", start=1, to={"a": 0.5, "b": 0.5})
    builder.state("a", "x").edge("a", "a", 0.5, tie="stay").edge("a", "hub", 0.25).edge("a", "end", 0.25)
    builder.state("b", "y").edge("b", "b", 0.5, tie="stay").edge("b", "end", 0.5)
    added = {"transitions": {("hub", "b"): 6, ("b", "b"): 3}, "ends": {"a": 2}}
    fit = ha.baum_welch(builder.spec(), ["xyy"], pseudocount=added, max_iter=1)
    found = {edge[:2]: edge.probability for edge in fit.model.drawing.edges}
    assert found["hub", "b"] == pytest.approx((1 + 6) / (2 + 6))
    assert found["a", "a"] == found["b", "b"] == pytest.approx((1 + 3) / (3 + 3 + 2))
    assert found["a", "end"] == pytest.approx(0.5 * 2 / 3)
    for wrong, message in [
        ({("b", "a"): 1}, "no such edge"),
        ({("a", "a"): 1, ("b", "b"): 2}, "is tied"),
        ({"a": 1}, "source"),
    ]:
        with pytest.raises(ha.InputError, match=message):
            ha.baum_welch(builder.spec(), "xy", pseudocount={"transitions": wrong})


def test_a_plain_model_takes_them_by_name_too():
    model = ha.ModelSpec([0.5, 0.5], [[0.5, 0.5]] * 2, [[1, 0], [0, 1]], state_names=["a", "b"])
    added = {"transitions": {("a", "a"): 3}, "start": {"b": 1}}
    trained = ha.baum_welch(model, [0, 1], pseudocount=added, max_iter=1).model
    assert trained.transitions[0].tolist() == [0.75, 0.25] and trained.start.tolist() == [0.5, 0.5]
