"""Models in ChromHMM's format, and enrichments as a table."""

from collections.abc import Iterator, Mapping

from ...formats.bed import field_text
from ...formats.chromhmm_model import read_model
from ...formats.files import FilePath
from .model import ChromatinModel
from .prediction import Enrichment


def load(path: FilePath) -> ChromatinModel:
    """A model file of ChromHMM's, or one that `save` wrote."""
    return ChromatinModel(*read_model(path))


def save(model: ChromatinModel, path: FilePath) -> None:
    """In ChromHMM's format."""
    model.save(path)


def enrichment_lines(table: Mapping[tuple[str, str], Enrichment]) -> Iterator[str]:
    """A row for each state. The keys are a cell type and the name of some intervals."""
    yield "cell\tintervals\tstate\tgenome_share\toverlap_share\tfold\n"
    for names, found in table.items():
        for state, *numbers in zip(*found, strict=True):
            yield "\t".join([*map(field_text, (*names, state)), *(f"{each:.6g}" for each in numbers)]) + "\n"
