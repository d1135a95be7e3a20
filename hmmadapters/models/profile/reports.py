"""Hits as HMMER writes them: its report to read, and its tables to parse. Positions count from 1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from ...core.alphabets import PROTEIN
from ...formats.bed import field_text
from .hits import Domain, Hit
from .model import Profile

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

_Row = tuple[Sequence[Any], str]  # the fields, and the description


def target_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each hit, as in hmmsearch's --tblout or, for DNA, in nhmmer's."""
    if profiles[0].alphabet == PROTEIN:
        return _lines(_PROTEINS, map(_protein_row, hits))
    return _lines(_NUCLEOTIDES, map(_nucleotide_row, hits))


def domain_table(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """A line for each domain, as in hmmsearch's --domtblout."""
    rows: list[_Row] = []
    for hit in hits:
        names = _names(hit)
        whole = [*names[:2], hit.target_length, *names[2:], hit.profile_length, *_scores(hit, hit)]
        for number, domain in enumerate(hit.domains, 1):
            own = number, len(hit.domains), _conditional(hit, domain), *_scores(hit, domain), *_places(hit, domain)
            rows.append(([*whole, *own, f"{domain.accuracy:.2f}"], hit.description))
    return _lines(_DOMAINS, rows)


def report(hits: Sequence[Hit], profiles: Sequence[Profile]) -> Iterator[str]:
    """The lines of hmmsearch's main output. `profiles` is the list that was searched with."""
    by_query = defaultdict(list)
    for hit in hits:
        by_query[hit.profile_index].append(hit)
    yield "# hmmsearch :: its layout, written by hmmadapters\n\n"
    for index, profile in enumerate(profiles):
        yield f"Query:       {_word(profile.name)}  [M={len(profile)}]\n"
        for title, tag in (("Accession:", "ACC"), ("Description:", "DESC")):
            if text := _line(profile.notes.get(tag, "")):
                yield f"{title:<12} {text}\n"
        yield from _ranking(by_query[index])
        yield "\n\nDomain annotation for each sequence:\n"
        for hit in by_query[index]:
            yield from _domain_lines(hit)
        yield f"\nInternal pipeline statistics summary:\nHits reported: {len(by_query[index])}\n//\n"
    yield "[ok]\n"


def _ranking(hits: list[Hit]) -> Iterator[str]:
    yield _RANKING_HEAD
    width, is_included = max((len(_names(hit)[0]) for hit in hits), default=0), True
    for hit in hits:
        if is_included and not (is_included := hit.is_included):
            yield "  ------ inclusion threshold ------\n"
        scores = "{:>11} {:>6} {:>5} {:>10} {:>6} {:>5}".format(*_scores(hit, hit), *_scores(hit, _best(hit)))
        counts = f"{hit.expected_domains:6.1f} {len(hit.domains):2}"
        yield f"{scores} {counts}  {_names(hit)[0]:<{width}}  {_line(hit.description)}\n"
    if not hits:
        yield "\n   [No hits detected that satisfy reporting thresholds]\n"


def _domain_lines(hit: Hit) -> Iterator[str]:
    yield f">> {_names(hit)[0]}  {_line(hit.description)}\n"
    yield _DOMAINS_HEAD if hit.domains else "   [No individual domains that satisfy reporting thresholds]\n"
    for number, domain in enumerate(hit.domains, 1):
        (e_value, score, bias), places = _scores(hit, domain), _places(hit, domain)
        line = f"{number:4} {'?!'[domain.is_included]} {score:>6} {bias:>5} {_conditional(hit, domain):>9} {e_value:>9}"
        lengths = hit.profile_length, hit.target_length, hit.target_length
        for first, last, length in zip(places[::2], places[1::2], lengths, strict=True):
            line += f" {first:7} {last:7} {'.['[first == 1]}{'.]'[last == length]}"  # a bracket marks an end
        yield f"{line} {domain.accuracy:4.2f}\n"
    yield "\n"


def _word(name: str) -> str:
    return field_text("_".join(name.split())) or "-"


def _line(text: str) -> str:
    return " ".join(text.split())


def _names(hit: Hit) -> list[str]:
    return [_word(name) for name in (hit.target, "", hit.profile, hit.profile_accession)]


def _best(hit: Hit) -> Domain:
    return max(hit.domains + hit.below_cutoff, key=lambda domain: domain.score)


def _protein_row(hit: Hit) -> _Row:
    domains = sorted(hit.domains + hit.below_cutoff)
    overlaps = sum(later.start < earlier.end for earlier, later in pairwise(domains))
    included = sum(domain.is_included for domain in domains)
    counts = hit.n_regions, hit.n_split, overlaps, len(domains), len(domains), len(hit.domains), included
    scores = *_scores(hit, hit), *_scores(hit, _best(hit))
    return [*_names(hit), *scores, f"{hit.expected_domains:.1f}", *counts], hit.description


def _nucleotide_row(hit: Hit) -> _Row:
    places = *_places(hit, hit.domains[0]), hit.target_length, hit.strand
    return [*_names(hit), *places, *_scores(hit, hit)], hit.description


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
    yield "# hmmadapters profile search\n"
    for row, description in table:
        yield f"{layout.format(*row)} {_line(description) or '-'}\n"
