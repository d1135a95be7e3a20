"""How well predicted labels match annotated ones."""

from collections import Counter
from collections.abc import Iterable

from ...core.errors import InputError
from ...formats.three_line import standardised
from .prediction import TOLERANCE
from .proteins import runs


def accuracy(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """From each protein's (annotated, predicted) labels. A share of nothing is NaN. The guide defines them."""
    n: Counter[str] = Counter()
    for index, pair in enumerate(pairs):
        if len(pair[0]) != len(pair[1]):
            raise InputError(f"protein {index} has {len(pair[0])} annotated labels but {len(pair[1])} predicted ones")
        truth, called = (standardised(str(index), "X" * len(labels), labels).labels for labels in pair)
        has_signal, calls_signal = truth.startswith("S"), called.startswith("S")
        if "H" in truth:
            n.update(_membrane_counts(truth, called))
        else:
            n.update(globular=1, false_membrane="H" in called)
        if not truth.startswith("U"):
            n.update(signals=has_signal, signal_calls=calls_signal, right_signals=has_signal and calls_signal)
            n.update(right_cuts=has_signal and truth.count("S") == called.count("S"))
    shares = {
        "helix F1": (2 * n["right"], n["helices"] + n["calls"]),
        "helix precision": (n["right"], n["calls"]),
        "helix recall": (n["right"], n["helices"]),
        "all helices right": (n["all_right"], n["membrane"]),
        "topology right": (n["topologies"], n["membrane"]),
        "residues on the right side": (n["right_sides"], n["sides"]),
        "membrane proteins found": (n["found"], n["membrane"]),
        "globular with a helix": (n["false_membrane"], n["globular"]),
        "signal precision": (n["right_signals"], n["signal_calls"]),
        "signal recall": (n["right_signals"], n["signals"]),
        "exact cleavage": (n["right_cuts"], n["signals"]),
    }
    return {name: part / whole if whole else float("nan") for name, (part, whole) in shares.items()}


def _membrane_counts(truth: str, called: str) -> dict[str, int]:
    helices, calls = ([run[1:] for run in runs(labels) if run[0] == "H"] for labels in (truth, called))
    calls = [(start, end) for start, end in calls if 2 * truth.count("U", start, end) <= end - start]
    right = sum(any(abs(a - c) <= TOLERANCE and abs(b - d) <= TOLERANCE for c, d in calls) for a, b in helices)
    sides = [one == other for one, other in zip(truth, called, strict=True) if one in "io" and other in "io"]
    all_right = right == len(helices) == len(calls)
    return {
        **{"membrane": 1, "found": "H" in called, "helices": len(helices), "calls": len(calls), "right": right},
        **{"all_right": all_right, "topologies": all_right and 2 * sum(sides) > len(sides)},
        **{"sides": len(sides), "right_sides": sum(sides)},
    }
