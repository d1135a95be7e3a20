"""Hits in the layouts of hmmsearch's --tblout and --domtblout, and of nhmmer's --tblout. Positions count from 1."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any

from ...core.alphabets import PROTEIN
from ...formats.bed import field_text
from ...formats.files import FilePath, writing
from .hits import Domain, Hit
from .model import Profile

_REPORTED, _INCLUDED = 10.0, 0.01  # HMMER's thresholds on a domain's conditional E-value
_NAMES = ("target name", "accession", "query name", "accession")
_SCORES = ("E-value", "score", "bias")
_PROTEINS = (*_NAMES, *_SCORES, *_SCORES, "exp", "reg", "clu", "ov", "env", "dom", "rep", "inc")
_NUCLEOTIDES = (*_NAMES, "hmmfrom", "hmm to", "alifrom", "ali to", "envfrom", "env to", "sq len", "strand", *_SCORES)
_DOMAINS = (
    *(*_NAMES[:2], "tlen", *_NAMES[2:], "qlen", *_SCORES, "#", "of", "c-Evalue", "i-Evalue", "score", "bias"),
    *("hmm from", "hmm to", "ali from", "ali to", "env from", "env to", "acc"),
)

_Row = tuple[Sequence[Any], str]  # the fields, and the description


@contextmanager
def writing_tables(targets: FilePath | None, domains: FilePath | None) -> Iterator[Callable[..., None]]:
    """Yields `write(hits, profiles)`. The files are opened first, so that a bad name does not cost a search."""
    with ExitStack() as stack:
        wanted = ((target_table, targets), (domain_table, domains))
        texts = [(table, stack.enter_context(writing(path))) for table, path in wanted if path is not None]

        def write(hits: Sequence[Hit], profiles: Sequence[Profile]) -> None:
            for table, text in texts:
                text.writelines(table(hits, profiles))

        yield write


def target_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each hit."""
    if profiles[0].alphabet != PROTEIN:
        rows = (
            (
                [*names, *_places(hit, hit.domains[0]), hit.target_length, hit.strand, *_scores(hit, hit)],
                hit.description,
            )
            for hit, _, names, _ in _described(hits, profiles)
        )
        return _lines(_NUCLEOTIDES, rows)
    return _lines(_PROTEINS, (_protein_row(hit, names, n_hits) for hit, _, names, n_hits in _described(hits, profiles)))


def domain_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each domain. Its conditional E-value counts only the targets that were hit."""
    rows: list[_Row] = []
    for hit, profile, names, n_hits in _described(hits, profiles):
        domains = _passing(hit, n_hits, _REPORTED)
        whole = [*names[:2], hit.target_length, *names[2:], len(profile), *_scores(hit, hit)]
        for number, domain in enumerate(domains, 1):
            own = number, len(domains), f"{domain.p_value * n_hits:.2g}", *_scores(hit, domain), *_places(hit, domain)
            rows.append(([*whole, *own, f"{domain.accuracy:.2f}"], hit.description))
    return _lines(_DOMAINS, rows)


def _described(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[tuple[Hit, Profile, list[str], int]]:
    by_name, counts = {profile.name: profile for profile in profiles}, Counter(hit.profile for hit in hits)
    for hit in hits:
        profile = by_name[hit.profile]
        names = hit.target, "", hit.profile, profile.notes.get("ACC", "")
        yield hit, profile, [field_text("_".join(name.split())) or "-" for name in names], counts[hit.profile]


def _passing(hit: Hit, n_hits: int, e_value: float) -> list[Domain]:
    """A profile's cutoff, where one was used, replaces every threshold on E-values."""
    return [domain for domain in hit.domains if hit.below_cutoff is not None or domain.p_value * n_hits <= e_value]


def _protein_row(hit: Hit, names: list[str], n_hits: int) -> _Row:
    domains = sorted(hit.domains + (hit.below_cutoff or ()))
    best = max(domains, key=lambda domain: domain.score)
    overlaps = sum(later.start < earlier.end for earlier, later in pairwise(domains))
    reported, included = (len(_passing(hit, n_hits, e_value)) for e_value in (_REPORTED, _INCLUDED))
    included *= hit.below_cutoff is not None or hit.e_value <= _INCLUDED
    counts = hit.n_regions, hit.n_split, overlaps, len(domains), len(domains), reported, included
    return [*names, *_scores(hit, hit), *_scores(hit, best), f"{hit.expected_domains:.1f}", *counts], hit.description


def _scores(hit: Hit, scored: Hit | Domain) -> tuple[str, str, str]:
    return f"{scored.p_value * hit.n_trials:.2g}", f"{scored.score:.1f}", f"{scored.bias:.1f}"


def _places(hit: Hit, domain: Domain) -> tuple[int, ...]:
    step = -1 if hit.strand == "-" else 1
    aligned, envelope = (domain.aligned_start + 1, domain.aligned_end), (domain.start + 1, domain.end)
    return domain.first_node + 1, domain.end_node, *aligned[::step], *envelope[::step]


def _lines(titles: Sequence[str], rows: Iterable[_Row]) -> Iterator[str]:
    """Three lines of comments first, since scripts count on that."""
    titles = [f"# {titles[0]}", *titles[1:]]
    table = [(titles, "description of target"), *((list(map(str, row)), text) for row, text in rows)]
    widths = [max(map(len, column)) for column in zip(*(row for row, _ in table), strict=True)]
    table.insert(1, (["#".ljust(widths[0], "-"), *("-" * width for width in widths[1:])], "-" * 21))
    sides = ("<" if title.removeprefix("# ") in _NAMES else ">" for title in titles)
    layout = " ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    yield "# hmmadapters profile search\n"
    for row, description in table:
        yield f"{layout.format(*row)} {' '.join(description.split()) or '-'}\n"
