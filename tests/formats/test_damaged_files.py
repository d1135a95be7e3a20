"""Whatever happens to a file, its reader gives a result or an error that names it."""

import gzip
import json
import re
from contextlib import suppress
from io import StringIO

import pytest
from Bio import SeqIO, bgzf
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.formats import fasta
from hmmadapters.formats.bed import read_bed
from hmmadapters.formats.data_file import DataFile
from hmmadapters.formats.model_file import read_model
from hmmadapters.formats.records import read_encoded
from hmmadapters.formats.three_line import read_three_line
from hmmadapters.models import motifs, pair
from hmmadapters.models.genes.assembly import read_annotated
from hmmadapters.validation.case_file import read_case, read_claim
from hmmadapters.validation.validator import check_claim_names
from tests.formats.test_annotations import GENBANK, GFF3

COIN = ha.ModelSpec(
    [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names=["a", "b"]
)
CASE = {"states": ["a", "b"], "alphabet": ["H", "T"], "start": [1, 0], "transitions": [[0.9, 0.1], ["1/5", 0.8]]}
CASE |= {"emissions": [[0.5, 0.5], [0.9, 0.1]], "sequence": "HT", "path": "ab", "forward": [[0.5, 0], [0.225, 0.005]]}
CASE |= {"decimals": 3, "n_steps": 1, "pseudocount": 0.5, "trained": {"start": [1, 0]}, "log_likelihood": -1.47}
STATE = {"name": "a", "start": 1, "transitions": {"a": 0.9}, "end": 0.1, "emissions": {"H": 0.5, "T": 0.5}}
PAIR = {"format": "hmmadapters-pair-model", "version": 1, "alphabet": ["H", "T"], "delta": 0.1, "epsilon": 0.3}
PAIR |= {"tau": 0.05, "eta": 0.05, "background": [0.5, 0.5], "match": [[0.4, 0.1], [0.1, 0.4]]}
MOTIF = {"name": "m", "counts": [[8, 1, 1, 0], [0, 0, 9, 1]], "background": [0.3, 0.2, 0.2, 0.3]}
XML_ROW = "".join(f'<value letter_id="{base}">0.25</value>' for base in "ACGT")


def motif_scores(path):
    return [(motif.name, motif.consensus, motif.threshold(0.5)) for motif in motifs.read(path)]


def judged_case(path):
    case = read_case(path)
    check_claim_names(case.claims)
    return str(ha.validate(case.spec, case.sequence, **case.options, **case.claims))


def judged(name):
    return lambda path: str(ha.validate(COIN, "HTH", explain=False, **{name: read_claim(name, path, None)}))


def annotated(dna, annotation=None):
    found = read_annotated(dna, annotation)
    return {name: bytes(codes) for name, codes in found.records.items()}, found.genes, found.table, found.has_introns


READERS = {
    "a.gff3": (lambda path: annotated({"c": "ACGT" * 50}, path), GFF3),
    "a.gtf": (lambda path: annotated({"c": "ACGT" * 50}, path), 'c\tx\tCDS\t1\t9\t.\t+\t0\ttranscript_id "t";\n'),
    "a.gbk": (annotated, GENBANK),
    "a.fa": (lambda path: [(n, bytes(codes)) for n, codes in read_encoded(path, ha.DNA)], ">é x\nAC\nGT\n>b\nNN\n"),
    "a.bed": (read_bed, "track name=a\nchr1\t1\t20\tx\nchr2 5 9\n"),
    "a.3line": (read_three_line, ">a x\nMKVL\niiHo\n>b\nMK*\n12\n"),
    "a.sites": (lambda path: motifs.Motif.from_sites(path).consensus, ">a\nacTGAc\n>a\nTCAg\n"),
    "a.jaspar": (motif_scores, ">m x\nA [ 8 0 ]\nC [ 1 0 ]\nG [ 1 9 ]\nT [ 0 1 ]\n"),
    "a.transfac": (motif_scores, "AC m\nXX\nP0 A C G T\n01 8 1 1 0 A\n02 0 0 9 1 G\n//\n"),
    "a.meme": (
        motif_scores,
        "MEME version 4\nALPHABET= ACGT\nBackground letter frequencies\nA 0.3 C 0.2 G 0.2 T 0.3\nMOTIF m x\n"
        "letter-probability matrix: alength= 4 w= 2 nsites= 10\n0.8 0.1 0.1 0\n0 0 0.9 0.1\n",
    ),
    "a.xml": (
        motif_scores,
        f'<MEME><motifs><motif name="m" sites="9"><probabilities><alphabet_matrix><alphabet_array>{XML_ROW}'
        "</alphabet_array></alphabet_matrix></probabilities></motif></motifs></MEME>",
    ),
    "motif.json": (motif_scores, json.dumps({"format": "hmmadapters-motifs", "version": 1, "motifs": [MOTIF]})),
    "pair.json": (lambda path: pair.load(path).to_scores().gap_open, json.dumps(PAIR)),
    "model.json": (
        lambda path: read_model(path).transitions.tolist(),
        json.dumps({"format": "hmmadapters-model", "version": 1, "alphabet": ["H", "T"], "states": [STATE]}),
    ),
    "case.json": (judged_case, json.dumps(CASE)),
    "posteriors.csv": (judged("posteriors"), "Title\nposition;a;b\n1;0,5;0,5\n2;0,75;0,25\n3;0,6;0,4\n"),
    "path.tsv": (judged("path"), "position\tstate\n0\ta\n1\ta\n2\tb\n"),
    "path.bed": (judged("path"), "s\t0\t2\ta\ns\t2\t3\tb\n"),
    "score.txt": (judged("log_likelihood"), "score,value\nlog,-2.25\n"),
    "numbers.csv": (lambda path: repr(DataFile(path).read()), "id,time,x\na,0,1.5\na,1,NA\nb,0,2\nb,1,-3e1\n"),
    "symbols.tsv": (lambda path: repr(DataFile(path, COIN.emissions).read()), "name\tcoin\na\tH\na\tT\nb\tNA\nb\tH\n"),
}
TOKENS = [
    *"\n\t ,;\"'>#[]{}:=-./0\0²٣é\x1c\u2028",
    "",
    "-1",
    "1e999",
    "1e-999",
    "nan",
    "inf",
    "9" * 30,
    "1/0",
    "null",
    "[]",
]
WORD = r"[\w.]+|\W"


@st.composite
def damaged(draw, text):
    """With a few words or lines dropped, repeated or replaced."""
    for _ in range(draw(st.integers(1, 3))):
        parts = re.findall(draw(st.sampled_from([WORD, WORD, r"\[[^][]*\]|\"[^\"]*\"|.|\n", r".*\n?"])), text) or [""]
        at = draw(st.integers(0, len(parts) - 1))
        parts[at : draw(st.sampled_from([at, at + 1, at + 1, at + 1, None]))] = [draw(st.sampled_from(TOKENS + parts))]
        text = "".join(parts)
    return text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=max(settings().max_examples // 2, 50))
@given(data=st.data())
def test_damage_is_never_a_traceback(folder, name, data):
    read, text = READERS[name]
    (path := folder / name).write_text(data.draw(damaged(text)), encoding="utf-8")
    with suppress(ha.InputError):
        read(path)


@pytest.mark.parametrize("name", READERS)
def test_windows_text_and_bgzip_read_as_the_clean_file(tmp_path, name):
    read, text = READERS[name]
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    expected, saved = read(path), ("\ufeff\n" + text.replace("\n", " \n\n")).replace("\n", "\r\n").encode()
    with bgzf.BgzfWriter(path) as file:
        file.write(saved[:9])
        file.flush()
        file.write(saved[9:])
    assert read(path) == expected
    path.write_bytes(gzip.compress(saved)[:-9])
    with pytest.raises(ha.InputError, match=f"{name}: .*truncated"):
        read(path)


@given(
    st.lists(st.tuples(st.text("ab >\t", max_size=4), st.text("ACgt \t\n", max_size=20)), min_size=1),
    st.integers(1, 40),
)
def test_fasta_is_read_as_biopython_reads_it_however_it_is_cut(records, block_length):
    text = "".join(f">r{at}{rest}\n{letters}\n" for at, (rest, letters) in enumerate(records)) + "A"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "_BLOCK_LENGTH", block_length)
        found = [record[:2] for record in fasta.parse_fasta(StringIO(text))]
    assert found == [(each.id, bytes(each.seq)) for each in SeqIO.parse(StringIO(text), "fasta")]
