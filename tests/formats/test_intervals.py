import numpy as np
import pandas
import pytest

from hmmadapters import InputError
from hmmadapters.formats.bed import Interval, bed_lines, field_text
from hmmadapters.formats.intervals import intervals_by_record, match_names, read_intervals


def test_exact_numbers_from_r_and_pandas_are_read(tmp_path):
    (path := tmp_path / "a.bed").write_text('"chr1" 1e+05 1.5e+07\nchr1\t5.0\t7.0\tan island\n')
    assert read_intervals(path) == [("chr1", 100_000, 15_000_000, ""), ("chr1", 5, 7, "an island")]


@pytest.mark.parametrize("number", ["1.23E+08", "5.5", "1e-05", "1e+99"])
def test_rounded_and_fractional_numbers_are_refused(tmp_path, number):
    (path := tmp_path / "a.bed").write_text(f"chr1\t0\t{number}\n")
    with pytest.raises(InputError, match="line 1"):
        read_intervals(path)


def test_a_frame_gives_its_rows():
    assert read_intervals(pandas.DataFrame({"chrom": [2], "start": [1.0], "end": [4]})) == [Interval("2", 1, 4)]


@pytest.mark.parametrize(("name", "sequence"), [("2", "chr2"), ("Chr02", "2"), ("MT", "chrM"), ("U00096", "U00096.3")])
def test_another_spelling_of_a_name_is_refused(name, sequence):
    with pytest.raises(InputError, match=f"on '{name}', but the sequence is named '{sequence}'"):
        match_names(["chr1", name], ["chr1", sequence], subset=True)


def test_intervals_on_other_records_are_never_dropped_in_silence():
    rows = [("a", 0, 1), ("b", 0, 1), ("b", 2, 3)]
    with pytest.raises(InputError, match="on 'b', not among the sequences"):
        intervals_by_record(rows, {"a": 5})
    with pytest.warns(UserWarning, match="2 of 3 intervals are left out"):
        assert intervals_by_record(rows, {"a": 5}, subset=True) == {"a": [Interval("a", 0, 1)]}
    with pytest.raises(InputError, match="not among"):
        intervals_by_record(rows, {"c": 5}, subset=True)
    with pytest.raises(InputError, match="ends at 3, but record 'b' has a length of 2"):
        intervals_by_record(rows, {"a": 5, "b": 2})


def test_columns_are_arrays_lists_or_one_value():
    lines = bed_lines("#a", np.array([0, 5]), [5, 9], ["x", "=SUM(1)"], [0.9876, 0], ".", [("%.2f", np.ones(2))])
    assert "".join(lines) == "%23a\t0\t5\tx\t988\t.\t1.00\n%23a\t5\t9\t%3DSUM(1)\t0\t.\t1.00\n"
    assert "".join(bed_lines(["a"], [0], [1], extra=[("%g", [0.5])])) == "a\t0\t1\t0.5\n"
    assert list(map(field_text, ["-", "+1", "-SUM(1)"])) == ["-", "+1", "%2DSUM(1)"]
