import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.formats.data_file import read_encoded, read_sequences

NAN = np.nan


def gaussian(n_features):
    return ha.ModelSpec([1], [[1]], ha.GaussianEmissions([[0] * n_features], [[1] * n_features]))


def letters(alphabet):
    return ha.ModelSpec([1], [[1]], [[1 / len(alphabet)] * len(alphabet)], alphabet=alphabet)


@pytest.fixture
def read(tmp_path):
    def read(text, spec=None, columns=None):
        (tmp_path / "data").write_bytes(text.encode())
        return dict(read_sequences(tmp_path / "data", spec, columns))

    return read


@pytest.mark.parametrize("spec", [None, gaussian(2)])
@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\nNA,4\n-5,6",
        "\ufeffa,b\r\n1.5,2\r\n,4\r\n\r\n-5,6\r\n,\r\n",
        "Readings, day 3;\n;\na;b\n1,5;2\n#N/A;4\n\N{MINUS SIGN}5;6\n",
        "# made today\na\tb\t\n1.5\t2\t\nNaN\t4\t\n# a note\n-5\t6\t\n",
        '"","a","b"\n"1",1.5,2\n"2",NA,4\n"3",-5,6\n',
        '"a" "b"\n"1" 1.5 2\n"2" NA 4\n"3" -5 6\n',
        ",0,1\n0,1.5,2\n1,,4\n2,-5,6\n",
        "time,a,b\n0.1,1.5,2\n0.2,,4\n0.3,-5,6\n",
        "date,a,b,label\n2020-01-01,1.5,2,x\n2020-01-02,,4,x\n2020-01-03,-5,6,y\n",
        "time,a,b\n(s),-,(pA)\n1,1.5,2\n2,,4\n3,-5,6\n",
        "  1.5   2\n  nan   4\n   -5   6 \n",
        'a,b\n"1,5",2\n,4\n-5,6\n',
    ],
)
def test_a_table_as_people_save_it(read, text, spec):
    np.testing.assert_equal(read(text, spec), {"sequence": np.array([[1.5, 2], [NAN, 4], [-5, 6]])})


@pytest.mark.parametrize(
    "text",
    ["NA\n1.5\n2\n", 'Day 3\n""\nx\nNA\n1.5\n2\n', "current (pA)\nNA\n1,5\n2\n\n", 'x\n""\n1.5\n2\n', '""\n1.5\n2\n'],
)
def test_one_column(read, text):
    np.testing.assert_equal(read(text, gaussian(1))["sequence"], [[NAN], [1.5], [2]])


@pytest.mark.parametrize(
    "text", ["7a,1\n7a,2\n8,3\n", "x,ID\n1,7a\n2,7a\n3,8\n", "cell,t,x\n7a,0,1\n7a,1,2\n,,\n8,0,3"]
)
def test_a_column_names_the_sequences(read, text):
    np.testing.assert_equal(read(text), {"7a": [[1], [2]], "8": [[3]]})


def test_columns_are_chosen_in_order(read):
    assert read("a,b,c\n1,2,3\n4,5,6\n", gaussian(2), ["c", "1"])["sequence"].tolist() == [[3, 1], [6, 4]]


@pytest.mark.parametrize(
    "text",
    ["sequence,x\np,\np,\np,2\n", "Day 3,\np,\np,\np,2\n", "date,x\n2020-01-01,\n2020-01-02,\n2020-01-03,2\n"],
)
def test_empty_cells_in_the_first_rows_keep_their_positions(read, text):
    np.testing.assert_equal(list(read(text, gaussian(1)).values()), [np.array([[NAN], [NAN], [2]])])


def test_a_long_table_keeps_every_digit(read):
    values = np.random.default_rng(0).normal(size=(3000, 2))
    assert np.array_equal(read("".join(f"{a!r}\t{b!r}\n" for a, b in values.tolist()))["sequence"], values)


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        ("", None, "empty"),
        ("x\nabout 1\n2\n3\n4\n", None, "line 2 has 'about 1' in column 'x'"),
        ("#DIV/0!\n2\n3\n4\n", None, "line 1 has '#DIV/0!'"),
        ("a,1\na,2\nTotal,3\n", None, "looks like a sum"),
        ("1\n\n2\n", None, "line 2 is empty"),
        ("1,2\n" * 700 + "3\n", None, "line 701 has 1 cells"),
        ("a,b\n1,2\n1,2\n1,1_0\n", None, "line 4 has '1_0' in column 'b'"),
        ("a\tb\n1,234\t2\n", None, "decimals or thousands"),
        ("a;b\n1,5;2.5\n", None, "decimals or thousands"),
        ("x\n1,5\n2,5\n", None, "two numbers, or one"),
        ("p,1\nq,2\np,3\n", None, "rows of 'p' are not together"),
        ("a,b\n1,2\n", gaussian(1), "columns 'a', 'b'; choose"),
        ("1\ninf\n", gaussian(1), "record 'sequence': feature 0 at position 1"),
        (">a\nAC\n", gaussian(1), "this is FASTA"),
        ("ACGT\n", letters(ha.DNA), "neither FASTA"),
        (">a\nHT\n>b\nHx\n", letters("HT"), "record 'b': 'x' at position 1"),
        (">a\nHT\n>b\n", None, "record 'b': the sequence is empty"),
    ],
)
def test_faults_are_named(read, text, spec, message):
    with pytest.raises(ha.InputError, match=f"data: .*{message}"):
        read(text, spec)


@pytest.mark.parametrize(
    ("text", "spec", "codes"),
    [
        ("\n>a b\nac\nN\n", letters(ha.DNA), [0, 1, 4]),
        (">a\néè\n", letters("èé"), [1, 0]),
        (">a\nsun rain\nsun\n", letters(["sun", "rain"]), [0, 1, 0]),
        ("weather\nlight rain\nNA\nsun\nlight rain\n", letters(["sun", "light rain"]), [1, 2, 0, 1]),
        ('"","x"\n"1",6\n"2",1\n', letters("123456"), [5, 0]),
        ("base\na\nNA\nT\n", letters(ha.DNA), [0, 4, 3]),
        ("1\nNA\n0\n", ha.ModelSpec([1], [[1]], [[0.5, 0.5]]), [1, 2, 0]),
    ],
)
def test_symbols(tmp_path, text, spec, codes):
    (tmp_path / "data").write_text(text, encoding="utf-8")
    [(_, batch)] = read_encoded(tmp_path / "data", spec)
    assert batch.values.tolist() == codes
