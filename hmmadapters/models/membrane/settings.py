"""How a model is trained. docs/membrane.md says how the defaults were chosen."""

from dataclasses import dataclass

from ...core.errors import InputError, check_count


@dataclass(frozen=True)
class Training:
    epochs: int = 12  # passes over the membrane proteins; 0 leaves the plain HMM
    units: int = 64
    networks: int = 1  # trained apart, and averaged
    slack: int = 2  # residues by which a helix's annotated end may be off
    learning_rate: float = 0.004
    weight_decay: float = 0.3
    dropout: float = 0.3
    mutation: float = 0.0  # the share of residues that is drawn again, each time a protein is seen
    soluble_share: float = 0.25  # of the proteins without a helix or a signal peptide, in each pass
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in {"epochs": 0, "units": 1, "networks": 1, "slack": 0, "seed": 0}.items():
            check_count(name, getattr(self, name), least)
        for name in ("learning_rate", "weight_decay", "dropout", "mutation", "soluble_share"):
            if not 0 <= getattr(self, name) <= 1 or self.dropout == 1:
                raise InputError(f"{name} must be from 0 to 1, and dropout below 1")
