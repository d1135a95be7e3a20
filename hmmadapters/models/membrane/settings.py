"""How a model is trained. docs/guides/membrane.md says how the defaults were chosen."""

from dataclasses import dataclass

from ...core.errors import check_count, check_range


@dataclass(frozen=True)
class Training:
    epochs: int = 8  # passes over the membrane proteins
    units: int = 64
    networks: int = 3  # trained apart, and averaged
    slack: int = 1  # residues by which a helix's annotated end may be off
    learning_rate: float = 0.012
    weight_decay: float = 1.0
    dropout: float = 0.5
    soluble_share: float = 0.2  # of the proteins without a helix or a signal peptide, in each pass
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in {"epochs": 1, "units": 1, "networks": 1, "slack": 0, "seed": 0}.items():
            check_count(name, getattr(self, name), least)
        for name, most in {"learning_rate": 0.1, "weight_decay": 10, "dropout": 0.9, "soluble_share": 1}.items():
            check_range(name, getattr(self, name), 0, most)
