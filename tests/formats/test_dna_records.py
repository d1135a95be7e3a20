import pandas
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmadapters import InputError
from hmmadapters.formats.dna_records import named_sequences


def test_a_series_is_named_by_its_index():
    assert list(named_sequences(pandas.Series({"a": "ACG", "b": "TT"}))) == [("a", "ACG"), ("b", "TT")]


def test_two_records_may_not_share_a_name_unless_they_have_none():
    assert len(list(named_sequences([SeqRecord(Seq("AC"))] * 2))) == 2
    with pytest.raises(InputError, match="two records are named 'a'"):
        list(named_sequences([SeqRecord(Seq("AC"), "a")] * 2))
