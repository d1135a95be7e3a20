from operator import attrgetter

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.formats.data_file import DataFile
from hmmadapters.inference.records import naming_records
from hmmadapters.spec.sequences import encode

NAN = np.nan


def gaussian(n_features):
    return ha.ModelSpec([1], [[1]], ha.GaussianEmissions([[0] * n_features], [[1] * n_features]))


def letters(alphabet):
    return ha.ModelSpec([1], [[1]], [[1 / len(alphabet)] * len(alphabet)], alphabet=alphabet)


@pytest.fixture
def read(tmp_path):
    def read(text, spec=None, columns=None, by=None):
        (tmp_path / "data").write_bytes(text if isinstance(text, bytes) else text.encode())
        source = DataFile(tmp_path / "data", spec and spec.emissions, columns, by)
        data = source.read()
        read.summary = source.summary
        with naming_records(data.names, "data"):
            values, bounds = (
                attrgetter("values", "bounds")(encode(data, spec.emissions)) if spec else (data.rows, data.bounds)
            )
        return dict(zip(data.names, np.split(np.asarray(values), bounds[1:-1]), strict=True))

    return read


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
        "Readings, day 3\nTime (ms),a,b\n0,1.5,2\n1,,4\n2,-5,6\n",
        "Readings, day 3\nx,y\n1.5,2\n,4\n-5,6\n",
        "Operator,Kim\nRate,1000\n\nleft,right\n1.5,2\n,4\n-5,6\n",
        "sep=;\nTag;a;b\n01.10.2024;1,5;2\n02.10.2024;;4\n02.10.2024;-5;6\n",
        "#pos\ta\tb\n1\t1.5\t2\n2\t.\t4\n3\t-5\t6\n",
        "time,0,1\n0,1.5,2\n1,,4\n2,-5,6\n",
        "id,a,b\n7,1.5,2\n8,NAN,4\n9,-5,6\n",
        "time,a (\xb5A),b\n0,1.5,2\n1,,4\n2,-5,6\n".encode("latin-1"),
    ],
)
def test_a_table_as_people_save_it(read, text):
    np.testing.assert_equal(read(text, gaussian(2)), {"sequence": np.array([[1.5, 2], [NAN, 4], [-5, 6]])})


@pytest.mark.parametrize(
    "text",
    [
        "NA\n1.5\n2\n",
        "Na\nNA\n1.5\n2\n",
        "conc\nNAN\n1.5\n2\n",
        "Recording of 3 May\ncurrent\n#N/A\n1.5\n2\n",
        'Day 3\n""\nx\nNA\n1.5\n2\n',
        "current (pA)\nNA\n1,5\n2\n\n",
        'x\n""\n1.5\n2\n',
        '""\n1.5\n2\n',
    ],
)
def test_one_column(read, text):
    np.testing.assert_equal(read(text, gaussian(1))["sequence"], [[NAN], [1.5], [2]])


@pytest.mark.parametrize(
    ("text", "by"),
    [
        ("7a,1\n7a,2\n08,3\n", "1"),
        ("x,ID\n1,7a\n2,7a\n3,08\n", None),
        ("sequence,t,x\n7a,0,1\n7a,1,2\n,,\n08,0,3", None),
        ("t,cell,x\n0,7a,1\n0,08,3\n1,7a,2\n", "cell"),
    ],
)
def test_a_column_names_the_sequences(read, text, by):
    np.testing.assert_equal(read(text, by=by), {"7a": [[1], [2]], "08": [[3]]})


def test_a_name_may_start_with_a_hash(read):
    np.testing.assert_equal(read("sequence,x\nrun 1,1\n#2,5\n# a note\n#2,6\n"), {"run 1": [[1]], "#2": [[5], [6]]})


def test_a_repeated_time_splits_nothing(read):
    rows = [f"2024-10-27 {hour:02}:00:00,{hour}.5\n" for hour in [0, 1, 2, 2, 3, 4]]
    assert read("timestamp,v\n" + "".join(rows))["sequence"].shape == (6, 1)
    assert read.summary == "Read 1 sequence, 6 rows from line 2, column 'v'; left out 'timestamp'"


def test_a_table_can_be_one_sequence_whatever_its_names(read):
    assert read("sequence,t,x\na,0,1\nb,1,2\n", by="none")["sequence"].tolist() == [[1], [2]]


def test_an_empty_record_is_left_out_and_named(read):
    assert list(read(">a\nHT\n>b\n>c\nT\n", letters("HT"))) == ["a", "c"]
    assert read.summary == "Read 2 sequences; left out 1 empty record: 'b'"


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
        ("a,1\na,2\nTotal,3\n", None, "line 3 has 'Total' .* looks like a summary"),
        ("date,v\n2024-01-01,1\n2024-01-02,5\nMean,3\n", None, "line 4 has 'Mean'"),
        ("date,v\n2024-01-01,1\n2024-01-02,5\nSumme,6\n", None, "line 4 has 'Summe'"),
        ("time,v\n0,1\n1,5\n2,3\n,9\n", None, "line 5, has no time"),
        ("time,gc\n0,40%\n1,41%\n", gaussian(1), "line 2 has '40%' in column 'gc'"),
        ("time,conc\n0,2.5\n1,<0.5\n2,<0.5\n", gaussian(1), "line 3 has '<0.5'"),
        ("time,conc\n0,ND\n1,ND\n", gaussian(1), "line 2 has 'ND'"),
        ("depth,conc\n0,low\n1,high\n2,low\n", gaussian(1), "'depth' may count"),
        ("current\n0.1\n#VALUE!\n5.1\n", None, "line 3 has '#VALUE!'"),
        ("date,conc\n2024-01-01,ND\n2024-01-02,5.1\n2024-01-03,5\n", None, "line 2 has 'ND'"),
        ("2024-01-01,ND\n2024-01-02,5.1\n2024-01-03,5\n", None, "line 1 has 'ND'"),
        ("conc\n-\n5.1\n5.2\n", None, "line 2 has '-'"),
        ("conc\nsaturated\n5.1\n5.2\n", None, "line 2 has 'saturated'"),
        ("time,v\n0,1\n#1,2\n2,3\n", None, "line 3 could be a comment or a row"),
        ("0,1\n5.1,1.5\n5.2,1.5\n", gaussian(2), "could be a header"),
        ("ND\n1.5\n2\n", None, "line 1, 'ND', could be a header"),
        ("p,n.d.\np,1.5\np,2\n", gaussian(1), "line 1"),
        ("missing,<LOD\n1.5,3\n2,4\n", gaussian(2), "could be a header"),
        ("Sun\nrain\nrain\n", letters(["sun", "rain"]), "could be a header"),
        ("cloudy\nrain\ncloud\n", letters(["cloud", "rain"]), "could be a header"),
        ("N\nA\nC\n", letters("ACGT"), "could be a header"),
        ('"x"\n"A"\n"C"\n', letters(ha.DNA), "could be a header"),
        ("subject,value\n1,0.1\n1,0.2\n2,5\n", None, "has 'subject', 'value'; choose with --column"),
        ("depth,value\n0.5,0.1\n1.5,5.2\n2.5,0.3\n", None, "'depth' may count"),
        ("chr1\t0\t100\t0.1\nchr1\t100\t200\t5\n", None, "choose with --column"),
        ("cell,x\np,1\np,0\nq,3\n", None, "'cell' could name several sequences; give --by"),
        ("x,cell\n1,p\n0,p\n3,q\n", None, "'cell' could name several"),
        ("1\n\n2\n", None, "line 2 is empty"),
        ("1,2\n" * 700 + "3\n", None, "line 701 has 1 cells"),
        ("a,b\n1,2\n1,2\n1,1_0\n", None, "line 4 has '1_0' in column 'b'"),
        ("a\tb\n1,234\t2\n", None, "decimals or thousands"),
        ("a;b\n1,5;2.5\n", None, "decimals or thousands"),
        ("x\n1,5\n2,5\n", None, "two numbers, or one"),
        ("chrom,x\np,1\nq,2\np,3\n", None, "rows are not together"),
        ("a,b\n1,2\n", gaussian(1), "has 'a', 'b'; choose"),
        ("1\ninf\n", gaussian(1), "record 'sequence': feature 0 at position 1"),
        (">a\nAC\n", gaussian(1), "this is FASTA"),
        ("ACGT\n", letters(ha.DNA), "neither FASTA"),
        (">a\nHT\n>b\nHx\n", letters("HT"), "record 'b': 'x' at position 1"),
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
        ('"","x"\n"1","A"\n"2","C"\n', letters(ha.DNA), [0, 1]),
        ("word\n%3DSUM(1)\nb\n", letters(["b", "=SUM(1)"]), [1, 0]),
        ("base\na\nNA\nT\n", letters(ha.DNA), [0, 4, 3]),
        ("1\nNA\n0\n", ha.ModelSpec([1], [[1]], [[0.5, 0.5]]), [1, 2, 0]),
    ],
)
def test_symbols(tmp_path, text, spec, codes):
    (tmp_path / "data").write_text(text, encoding="utf-8")
    batch = encode(DataFile(tmp_path / "data", spec.emissions).read(), spec.emissions)
    assert batch.values.tolist() == codes


def test_a_time_that_starts_again_is_refused_but_not_one_that_slips(read):
    with pytest.raises(ha.InputError, match="'time' starts again"):
        read("subject,time,x\n1,0,5\n1,1,6\n1,2,5\n2,0,7\n2,1,8\n", columns=["x"])
    assert len(read("position,x\n0,5\n100,6\n99,5\n200,7\n300,8\n", columns=["x"])["sequence"]) == 5


def test_a_heading_that_is_named_is_not_doubted(read):
    assert read("ND\n1.5\n2\n", columns=["ND"])["sequence"].tolist() == [[1.5], [2]]


def test_the_stem_of_the_symbols_is_a_heading(read):
    assert read("level\nlevel2\nlevel1\n", letters(["level1", "level2"]))["sequence"].tolist() == [1, 0]


def test_a_first_row_of_the_models_words_is_data(tmp_path):
    parts = {"sky": letters(["sun", "rain"]).emissions, "ground": letters(["dry", "wet"]).emissions}
    (tmp_path / "data").write_text("sun,dry\nrain,wet\nsun,wet\n")
    rows = DataFile(tmp_path / "data", ha.ProductEmissions(parts), ["1", "2"]).read().rows
    assert rows.to_numpy().tolist() == [["sun", "dry"], ["rain", "wet"], ["sun", "wet"]]
    with pytest.raises(ha.InputError, match="line 1, 'sun dry', could be a header"):
        DataFile(tmp_path / "data", None, ["1", "2"], as_frame=True).read()


@pytest.mark.parametrize("text", ["True\nNA\nFalse\n", "seen\nTRUE\nNA\nFALSE\n", "t,seen\n1,true\n2,\n3,false\n"])
def test_truth_values_are_ones_and_zeros(read, text):
    np.testing.assert_equal(read(text, gaussian(1))["sequence"], [[1], [NAN], [0]])


def test_a_covariate_beside_symbols_has_its_commas_checked(tmp_path):
    (tmp_path / "data").write_text("coin\tdose\nH\t1,250\nT\t900\n")
    with pytest.raises(ha.InputError, match="decimals or thousands"):
        DataFile(tmp_path / "data", letters("HT").emissions, given=["dose"]).read()
