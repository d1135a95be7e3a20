"""Hits as HMMER writes them: its report to read, and its tables to parse. Positions count from 1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN
from ...formats.alignments import stockholm_lines
from ...formats.bed import field_text
from .hits import Domain, Hit
from .model import Profile
from .queries import hit_alignment

_NAMES = ("target name", "accession", "query name", "accession")
_SCORES = ("E-value", "score", "bias")
_PROTEINS = (*_NAMES, *_SCORES, *_SCORES, "exp", "reg", "clu", "ov", "env", "dom", "rep", "inc")
_NUCLEOTIDES = (*_NAMES, "hmmfrom", "hmm to", "alifrom", "ali to", "envfrom", "env to", "sq len", "strand", *_SCORES)
_DOMAINS = (
    *(*_NAMES[:2], "tlen", *_NAMES[2:], "qlen", *_SCORES, "#", "of", "c-Evalue", "i-Evalue", "score", "bias"),
    *("hmm from", "hmm to", "ali from", "ali to", "env from", "env to", "acc"),
)

_RANKING_HEAD = """Scores for complete sequences (score includes all domains):
   --- full sequence ---   --- best 1 domain ---    -#dom-
    E-value  score  bias    E-value  score  bias    exp  N  Name and description
    ------- ------ -----    ------- ------ -----   ---- --  --------------------
"""
_DOMAINS_HEAD = """\
   #    score  bias  c-Evalue  i-Evalue hmmfrom  hmm to    alifrom  ali to    envfrom  env to     acc
 ---   ------ ----- --------- --------- ------- -------    ------- -------    ------- -------    ----
"""

_COLUMNS = 80  # of an alignment, on a line

_Row = tuple[Sequence[Any], str]  # the fields, and the description


class _Side(NamedTuple):
    """The profile or the sequence of a hit, as it is written."""

    name: str
    accession: str
    length: int
    description: str


def target_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each hit, as in the --tblout of hmmsearch or hmmscan or, for DNA, of nhmmer."""
    if profiles[0].alphabet == PROTEIN:
        return _lines(_PROTEINS, map(_protein_row, hits))
    return _lines(_NUCLEOTIDES, map(_nucleotide_row, hits))


def domain_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each domain, as in the --domtblout of hmmsearch or hmmscan."""
    rows: list[_Row] = []
    for hit in hits:
        found, query = _sides(hit)
        whole = [*found[:3], *query[:3], *_scores(hit, hit)]
        for number, domain in enumerate(hit.domains, 1):
            own = number, len(hit.domains), _conditional(hit, domain), *_scores(hit, domain), *_places(hit, domain)
            rows.append(([*whole, *own, f"{domain.accuracy:.2f}"], found.description))
    return _lines(_DOMAINS, rows)


def report(
    hits: Sequence[Hit], profiles: Sequence[Profile], *, alignments: bool = True, is_scan: bool = False
) -> Iterator[str]:
    """The lines of the main output of hmmsearch or, for a scan, of hmmscan. `profiles` are those of the `Hits`.

    A scan lists only the sequences that have a hit.
    """
    is_scan = is_scan or any(hit.is_scan for hit in hits)
    queries = {} if is_scan else {index: _side_of(profile) for index, profile in enumerate(profiles)}
    by_query = defaultdict(list)
    for hit in hits:
        by_query[index := hit.target_index if is_scan else hit.profile_index].append(hit)
        queries[index] = _sides(hit)[1]
    yield f"# {'hmmscan' if is_scan else 'hmmsearch'} :: its layout, written by hmmadapters\n\n"
    for index, query in queries.items():
        yield f"Query:       {query.name}  [{'ML'[is_scan]}={query.length}]\n"
        yield f"Accession:   {query.accession}\n" * (query.accession != "-")
        yield f"Description: {query.description}\n" * bool(query.description)
        yield from _ranking(by_query[index])
        yield f"\n\nDomain annotation for each {'model' if is_scan else 'sequence'}:\n"
        for hit in by_query[index]:
            yield from _domain_lines(hit)
            if alignments and hit.domains:
                yield from _alignment_lines(hit, profiles[hit.profile_index])
        yield f"\nInternal pipeline statistics summary:\nHits reported: {len(by_query[index])}\n//\n"
    yield "[ok]\n"


def stockholm_of_hits(hits: Sequence[Hit]) -> Iterator[str]:
    """An alignment in Stockholm for each profile that includes a domain, as from HMMER's -A."""
    for _, own in groupby(sorted(hits, key=attrgetter("profile_index")), attrgetter("profile_index")):
        if alignment := hit_alignment(own):
            yield from stockholm_lines(alignment)


def _ranking(hits: list[Hit]) -> Iterator[str]:
    yield _RANKING_HEAD
    width, is_included = max((len(_sides(hit)[0].name) for hit in hits), default=0), True
    for hit in hits:
        if is_included and not (is_included := hit.is_included):
            yield "  ------ inclusion threshold ------\n"
        scores = "{:>11} {:>6} {:>5} {:>10} {:>6} {:>5}".format(*_scores(hit, hit), *_scores(hit, _best(hit)))
        counts = f"{hit.expected_domains:6.1f} {len(hit.domains):2}"
        yield f"{scores} {counts}  {_sides(hit)[0].name:<{width}}  {_sides(hit)[0].description}\n"
    if not hits:
        yield "\n   [No hits detected that satisfy reporting thresholds]\n"


def _domain_lines(hit: Hit) -> Iterator[str]:
    yield f">> {_sides(hit)[0].name}  {_sides(hit)[0].description}\n"
    yield _DOMAINS_HEAD if hit.domains else "   [No individual domains that satisfy reporting thresholds]\n"
    for number, domain in enumerate(hit.domains, 1):
        (e_value, score, bias), places = _scores(hit, domain), _places(hit, domain)
        line = f"{number:4} {'?!'[domain.is_included]} {score:>6} {bias:>5} {_conditional(hit, domain):>9} {e_value:>9}"
        lengths = hit.profile_length, hit.target_length, hit.target_length
        for first, last, length in zip(places[::2], places[1::2], lengths, strict=True):
            line += f" {first:7} {last:7} {'.['[first == 1]}{'.]'[last == length]}"  # a bracket marks an end
        yield f"{line} {domain.accuracy:4.2f}\n"
    yield "\n"


def _alignment_lines(hit: Hit, profile: Profile) -> Iterator[str]:
    """The consensus above the sequence. Between them is the residue if they agree, and + if it scores above 0."""
    consensus = "".join(profile.node_notes.get("CONS", profile.consensus))
    names = _word(hit.profile), _word(hit.target)
    width, step = max(map(len, names)), -1 if hit.strand == "-" else 1
    digits = len(str(max(hit.profile_length, hit.target_length)))
    yield "  Alignments for each domain:\n"
    for number, domain in enumerate(hit.domains, 1):
        yield f"  == domain {number}  score: {domain.score:.1f} bits;  "
        yield f"conditional E-value: {_conditional(hit, domain)}\n"
        model, marks = _beside(domain, consensus, profile)
        firsts = [domain.first_node + 1, _places(hit, domain)[2]]
        for start in range(0, len(model), _COLUMNS):
            block, margin = slice(start, start + _COLUMNS), " " * (width + digits + 4)
            for side, (row, under) in enumerate(((model, marks), (domain.residues, domain.confidence))):
                direction, count = step**side, sum(map(str.isalpha, row[block]))
                ends = (firsts[side], firsts[side] + direction * (count - 1)) if count else ("-", "-")
                firsts[side] += direction * count
                yield f"  {names[side]:>{width}} {ends[0]:>{digits}} {row[block]} {ends[1]}\n"
                yield f"{margin}{under[block]}{' PP' * side}\n"
            yield "\n"


def _beside(domain: Domain, consensus: str, profile: Profile) -> tuple[str, str]:
    """The profile's row, and the marks below it."""
    letters = np.frombuffer(domain.residues.encode(), np.uint8)
    is_node, is_match = letters < ord("a"), (letters >= ord("A")) & (letters <= ord("Z"))
    nodes = domain.first_node + is_node.cumsum() - 1
    model = np.where(is_node, np.frombuffer(consensus.encode("ascii", "replace"), np.uint8)[nodes], ord("."))
    is_likely = profile.nodes("local").odds[profile.alphabet.encode(domain.residues.replace("-", "A")), nodes] > 0
    marks = np.where(is_match & is_likely, ord("+"), ord(" "))
    marks = np.where(is_match & (letters | ord(" ") == model | ord(" ")), model, marks)
    return model.astype(np.uint8).tobytes().decode(), marks.astype(np.uint8).tobytes().decode()


def _word(name: str) -> str:
    return field_text("_".join(name.split())) or "-"


def _side(name: str, accession: str, length: int, description: str) -> _Side:
    return _Side(_word(name), _word(accession), length, " ".join(description.split()))


def _side_of(profile: Profile) -> _Side:
    return _side(profile.name, profile.notes.get("ACC", ""), len(profile), profile.notes.get("DESC", ""))


def _sides(hit: Hit) -> tuple[_Side, _Side]:
    """What was found, and the query."""
    sequence = _side(hit.target, "", hit.target_length, hit.description)
    profile = _side(hit.profile, hit.profile_accession, hit.profile_length, hit.profile_description)
    return (profile, sequence) if hit.is_scan else (sequence, profile)


def _best(hit: Hit) -> Domain:
    return max(hit.domains + hit.below_cutoff, key=lambda domain: domain.score)


def _protein_row(hit: Hit) -> _Row:
    domains = sorted(hit.domains + hit.below_cutoff)
    overlaps = sum(later.start < earlier.end for earlier, later in pairwise(domains))
    included = sum(domain.is_included for domain in domains)
    counts = hit.n_regions, hit.n_split, overlaps, len(domains), len(domains), len(hit.domains), included
    scores = *_scores(hit, hit), *_scores(hit, _best(hit))
    found, query = _sides(hit)
    return [*found[:2], *query[:2], *scores, f"{hit.expected_domains:.1f}", *counts], found.description


def _nucleotide_row(hit: Hit) -> _Row:
    found, query = _sides(hit)
    places = *_places(hit, hit.domains[0]), found.length, hit.strand
    return [*found[:2], *query[:2], *places, *_scores(hit, hit)], found.description


def _conditional(hit: Hit, domain: Domain) -> str:
    return f"{domain.p_value * hit.n_domain_trials:.2g}"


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
    yield "# hmmadapters profile\n"
    for row, description in table:
        yield f"{layout.format(*row)} {description or '-'}\n"
