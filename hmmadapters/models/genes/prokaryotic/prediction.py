"""From records to named genes."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from ....core.errors import InputError
from ..annotation import Records
from ..genome import Genome
from ..results import Gene, Genes
from .model import ProkaryoticModel
from .scoring import Calls, call, survey
from .training import first_calls, self_train


def find_prokaryotic(
    records: Records, model: ProkaryoticModel, table: int | None, circular: Collection[str], *, adapt: bool
) -> Genes:
    """With `adapt`, the model is only where self-training starts."""
    genome = Genome(records, circular)
    if adapt:
        model, calls = self_train(genome, model, table)
    elif model.coding is None and model.table == 11:
        model, _, calls = first_calls(genome, model, table)
    elif table in (None, model.table):
        calls = call(survey(genome, model), model)
    else:
        raise InputError(f"the model was trained with translation table {model.table}, not {table}")
    return Genes(_named(genome, calls), records, model, circular)


def _named(genome: Genome, calls: Calls) -> list[Gene]:
    lefts, rights, reverse = genome.on_forward_strand(calls.spans.starts, calls.spans.ends)
    records = genome.record_at(lefts)
    offsets, order = genome.offsets[records], np.argsort(lefts, kind="stable")
    columns = records, reverse, lefts - offsets, rights - offsets, *calls[1:], calls.spans.opened, calls.spans.closed
    genes, numbers = [], Counter[int]()
    for record, is_reverse, left, right, *rest in zip(*(each[order].tolist() for each in columns), strict=True):
        numbers[record] += 1
        name = genome.names[record]
        genes.append(Gene(f"{name}_{numbers[record]}", name, "+-"[is_reverse], ((left, right),), *rest))
    return genes
