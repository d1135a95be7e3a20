"""`hmmadapters profile`: build profile HMMs, search with them, and align to them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...core.errors import InputError, located
from ...formats.files import display_name, write_lines, writing
from ...plots.saving import save
from .. import profile_search
from ..messages import showing_progress
from ..options import Output, Plot, Threads, check_files

if TYPE_CHECKING:
    from ...models.profile import Profile

profile = typer.Typer(name="profile", help="Profile HMMs of protein and DNA families, in HMMER3's files.")

Hmm = Annotated[str, typer.Argument(metavar="HMM", help="A HMMER3 text file.")]
Sequences = Annotated[str, typer.Argument(metavar="FASTA", help="Compressed or not; - is standard input.")]
Glocal = Annotated[bool, typer.Option("--glocal", help="A match must cover the whole profile.")]
Name = Annotated[str | None, typer.Option(help="The profile's name.")]
Letters = Annotated[Literal["protein", "dna", "rna"] | None, typer.Option(show_default="told from the letters")]
Pseudocount = Annotated[float | None, typer.Option(min=0, help="Add this to plain counts, and use no priors.")]
Seed = Annotated[int, typer.Option(min=0, help="For the calibration of E-values.")]


@profile.command()
def build(
    alignments: Annotated[
        list[str], typer.Argument(metavar="ALIGNMENT...", help="Stockholm, Clustal, FASTA, A2M or A3M.")
    ],
    output: Output = "-",
    name: Name = None,
    alphabet: Letters = None,
    informat: Annotated[
        Literal["afa", "a2m", "a3m"] | None, typer.Option(help="Whether lower case in FASTA marks inserts; in afa, no.")
    ] = None,
    min_residues: Annotated[
        float | None,
        typer.Option("--min-residues", "--symfrac", show_default="0.5", help="The share of rows that makes a node."),
    ] = None,
    reference: Annotated[bool, typer.Option("--reference", "--hand", help="The RF line marks the nodes.")] = False,
    pseudocount: Pseudocount = None,
    seed: Seed = 0,
) -> None:
    """Build a profile from each multiple alignment."""
    from ...models import profile as profiles
    from ...models.profile.building import stem

    check_files(alignments, [output])
    options: Any = {"min_residues": min_residues, "reference": reference, "pseudocount": pseudocount, "seed": seed}
    built = []
    with showing_progress(output) as progress:
        for path in alignments:
            for alignment in profiles.read_alignments(path, informat):
                title = name or alignment.notes.get("ID") or stem(path)
                with located(display_name(path)):
                    built.append(profiles.build(alignment, title, alphabet=_alphabet(alphabet), **options))
                progress("Building", len(built), None)
    profiles.write(built, output)


@profile.command()
def learn(
    fasta: Sequences,
    output: Output = "-",
    start: Annotated[str | None, typer.Option(metavar="HMM", help="Refine this profile, keeping its nodes.")] = None,
    name: Name = None,
    alphabet: Letters = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Learn a profile from unaligned sequences of one family, by Baum-Welch."""
    from ...models import profile as profiles
    from ...models.profile.building import stem

    check_files([fasta, start], [output])
    with showing_progress(output) as progress:
        options: Any = {"seed": seed, "threads": threads, "progress": progress}
        if start is None:
            learnt = profiles.learn(Path(fasta), name or stem(fasta), alphabet=_alphabet(alphabet), **options)
        else:
            learnt = profiles.refine(_one(start, name), Path(fasta), **options).profile
    profiles.write(learnt, output)


profile.command("search", help=profile_search.SEARCH_HELP)(profile_search.search)
profile.command("scan", help=profile_search.SCAN_HELP)(profile_search.search)


@profile.command()
def align(
    hmm: Hmm,
    fasta: Sequences,
    output: Output = "-",
    layout: Annotated[Literal["stockholm", "fasta"], typer.Option("--format")] = "stockholm",
    trim: Annotated[bool, typer.Option("--trim", help="Leave out what lies before and after the match.")] = False,
    glocal: Glocal = False,
    name: Name = None,
    threads: Threads = None,
) -> None:
    """Align sequences through a profile. Stockholm also gets each residue's posterior probability."""
    from ...formats.alignments import aligned_fasta_lines, stockholm_lines
    from ...models import profile as profiles

    check_files([hmm, fasta], [output])
    with writing(output) as text:
        with showing_progress() as progress:
            options: Any = {"mode": _mode(glocal), "trim": trim, "threads": threads, "progress": progress}
            rows = profiles.align(_one(hmm, name), Path(fasta), **options)
        text.writelines((stockholm_lines if layout == "stockholm" else aligned_fasta_lines)(rows))


@profile.command()
def msa(
    fasta: Sequences,
    output: Output = "-",
    layout: Annotated[
        Literal["fasta", "stockholm"] | None, typer.Option("--format", show_default="fasta, or stockholm for FILE.sto")
    ] = None,
    confidence: Annotated[str | None, typer.Option(metavar="FILE", help="A table of each column's confidence.")] = None,
    core: Annotated[
        int | None,
        typer.Option(min=1, show_default="48", help="Align so many by all their pairs, the rest by a profile."),
    ] = None,
    alphabet: Letters = None,
    seed: Annotated[int, typer.Option(min=0, help="For the choice of the core.")] = 0,
    threads: Threads = None,
) -> None:
    """Make a multiple alignment of unaligned sequences. Stockholm also gets each column's confidence."""
    from ...formats.alignments import aligned_fasta_lines, stockholm_lines
    from ...models import profile as profiles

    check_files([fasta], [output, confidence])
    with showing_progress() as progress:
        options: Any = {"core": core, "seed": seed, "threads": threads, "progress": progress}
        rows = profiles.msa(Path(fasta), alphabet=_alphabet(alphabet), **options)
    is_stockholm = layout == "stockholm" if layout else bool({".sto", ".stk"} & set(Path(output).suffixes))
    write_lines(output, (stockholm_lines if is_stockholm else aligned_fasta_lines)(rows))
    if confidence is not None:
        with writing(confidence) as text:
            text.write("column\tletters\tconfidence\n")
            columns = zip(rows.column_sizes(), rows.column_confidence, strict=True)
            text.writelines(f"{number}\t{size}\t{chance:.3f}\n" for number, (size, chance) in enumerate(columns, 1))


@profile.command()
def show(hmm: Hmm, name: Name = None, plot: Plot = None) -> None:
    """Print each profile's name, size and consensus, or draw one as a logo."""
    from ...formats.bed import field_text
    from ...models import profile as profiles

    check_files([hmm], [], plot)
    shown = [_one(hmm, name)] if name or plot else profiles.read(hmm)
    if plot:
        save(shown[0].plot(), plot)
    with writing(None) as text:
        for each in shown:
            print(field_text(each.name), repr(each.alphabet), len(each), each.consensus, sep="\t", file=text)


@profile.command()
def validate(
    hmm: Hmm,
    sequence: Annotated[str, typer.Argument(metavar="SEQUENCE", help="The residues themselves.")],
    states: Annotated[str | None, typer.Option(metavar="TEXT", help="A best path, as in 'N B M1 D2 M3 E'.")] = None,
    viterbi_score: Annotated[float | None, typer.Option(metavar="BITS")] = None,
    forward_score: Annotated[float | None, typer.Option(metavar="BITS", help="Before any bias correction.")] = None,
    glocal: Glocal = False,
    multihit: Annotated[bool, typer.Option("--multihit/--unihit")] = True,
    tolerance: Annotated[float, typer.Option(min=0, metavar="BITS")] = 0.05,
    name: Name = None,
) -> None:
    """Judge a claimed alignment to a profile, and its scores. Exits with 1 for a fault or another convention."""
    from ...validation.profiles import validate_profile
    from .validate import CHECK_FAILED

    claims: Any = {"states": states, "viterbi_score": viterbi_score, "forward_score": forward_score}
    report = validate_profile(
        _one(hmm, name), sequence, _mode(glocal), multihit=multihit, tolerance=tolerance, **claims
    )
    with writing(None) as text:
        print(report, file=text)
    if not report.ok:
        raise typer.Exit(CHECK_FAILED)


def _one(hmm: str, name: str | None) -> "Profile":
    from ...models.profile import read

    found = [each for each in read(hmm) if name in (None, each.name)]
    if len(found) != 1:
        raise InputError(f"{hmm} has {len(found)} profiles" + (f" named {name!r}" if name else "; choose with --name"))
    return found[0]


def _mode(glocal: bool) -> Literal["local", "glocal"]:
    return "glocal" if glocal else "local"


def _alphabet(name: str | None) -> Any:
    from ...core.alphabets import BUILT_IN

    return name and BUILT_IN[name.upper()]


COMMANDS = [profile]
