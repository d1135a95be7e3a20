"""NLTK's HiddenMarkovModelTagger."""

import math
from typing import Any

from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist
from nltk.tag.hmm import HiddenMarkovModelTagger


def answer(problem: Any, task: str) -> Any:
    def distribution(row: Any) -> Any:
        return DictionaryProbDist(dict(enumerate(row.tolist())))

    def table(rows: Any) -> Any:
        return DictionaryConditionalProbDist(dict(enumerate(map(distribution, rows))))

    states, symbols = (list(range(size)) for size in problem.emissions.shape)
    parts = table(problem.transitions), table(problem.emissions), distribution(problem.start)
    tagger, words = HiddenMarkovModelTagger(symbols, states, *parts), problem.observations.tolist()
    if task == "viterbi":
        return tagger.best_path(words)
    return tagger.log_probability([(word, None) for word in words]) * math.log(2)
