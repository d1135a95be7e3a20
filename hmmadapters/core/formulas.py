"""Regression formulas, such as "~ scale(distance) + sex", which turn a table's columns into numbers.

formulaic does the work. It would run any Python in a formula, so only arithmetic and a few functions are let through:
a formula may come from a model file.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from .arrays import Floats
from .errors import InputError, InvalidModel, InvalidSequence

MAX_LENGTH, MAX_PRODUCTS, MAX_TERMS = 2000, 12, 1000
_ELEMENTARY = {name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "sin", "cos", "pi")}
_FUNCTIONS = [*(name for name in _ELEMENTARY if name != "pi"), "I", "C", "scale", "center", "bs"]
_SUM_OF_NAMES = re.compile(r" *(~ *)?[A-Za-z]\w*( *\+ *[A-Za-z]\w*)* *", re.ASCII)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.Pow, ast.USub)


class Formula:
    """It remembers what it learnt from `data`, the levels of factors and the centres of `scale`, for later tables.

    Attributes:
        columns: those of a table that it reads.
        terms: the names of the design matrix's columns, apart from the intercept, which every formula has.
        levels: for each column that is nothing but a factor, its levels. The first is the baseline.
        means, deviations: of each term in `data`; 0 and 1 without any.
    """

    def __init__(self, text: str, data: Any = None) -> None:
        self._parse(text)
        self.levels: dict[str, list[Any]] = {}
        self._transforms: dict[str, Any] = {}
        if not self.columns:
            self.terms: tuple[str, ...] = ()
            self.means, self.deviations = np.zeros(0), np.ones(0)
        elif data is None:
            self._fit_without_data()
        else:
            table = columns_of(data, self.columns)
            self._fit(table.dropna().infer_objects() if table.isna().to_numpy().any() else table)

    @classmethod
    def columns_in(cls, text: str) -> tuple[str, ...]:
        """The columns that a formula reads, before there is a table to fit it to."""
        self = cls.__new__(cls)
        self._parse(text)
        return self.columns

    def design(self, table: Any) -> Floats:
        """The terms of each row of a data frame, as (rows, terms)."""
        if not self.columns or not len(table):
            return np.zeros((len(table), len(self.terms)))
        terms, design, _ = self._evaluated(columns_of(table, self.columns), deepcopy(self._transforms))
        if terms != self.terms:
            raise InvalidModel(f"the formula {self.text!r} does not have the terms {list(self.terms)}")
        return design

    def settings(self) -> dict[str, Any]:
        """As JSON values."""
        scaling = {"means": self.means.tolist(), "deviations": self.deviations.tolist()}
        learnt = {"levels": self.levels, "transforms": self._transforms}
        return {"text": self.text, "terms": list(self.terms), **scaling, **{k: v for k, v in learnt.items() if v}}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Formula":
        self = cls.__new__(cls)
        self._parse(settings["text"])
        self.terms = tuple(map(str, settings["terms"]))
        self.levels = {column: list(levels) for column, levels in settings.get("levels", {}).items()}
        self._transforms = dict(settings.get("transforms", {}))
        self.means, self.deviations = (np.array(settings[key], np.float64) for key in ("means", "deviations"))
        is_sound = self.means.shape == self.deviations.shape == (len(self.terms),)
        if not (is_sound and np.isfinite([self.means, self.deviations]).all() and (self.deviations > 0).all()):
            raise InvalidModel("a formula needs a finite mean and a positive deviation for each of its terms")
        return self

    def _parse(self, text: str) -> None:
        if not isinstance(text, str) or len(text) > MAX_LENGTH or text.rpartition("~")[0].strip():
            raise InvalidModel(f"a formula is text such as '~ age + sex', with nothing before '~', not {text!r:.80}")
        self.text = text
        self._used_as_numbers: set[str] = set()  # unless they hold text: all columns but those only ever in C(column)
        self.columns: tuple[str, ...] = ()
        self._is_sum = bool(_SUM_OF_NAMES.fullmatch(text))  # which, like "~ 1", needs no parser
        if self._is_sum or text.replace(" ", "") == "~1":
            self.columns = tuple(dict.fromkeys(re.findall(r"[A-Za-z]\w*", text)))
            self._used_as_numbers.update(self.columns)
            return
        if len(re.findall(r"[*^]+", text)) > MAX_PRODUCTS or re.search(r"(\*\*|\^)(?!\s*[23]\b)", text):
            raise InvalidModel(f"a formula may have {MAX_PRODUCTS} products, and only the powers 2 and 3: {text!r}")
        import formulaic

        try:
            terms = list(formulaic.Formula(text))
            factors = [factor for term in terms for factor in term.factors]
            columns = [name for factor in factors for name in self._columns_of(factor)]
        except (formulaic.errors.FormulaicError, SyntaxError, AttributeError) as error:
            raise InvalidModel(f"{text!r} is not a formula: {str(error).splitlines()[0]}") from None
        if not terms or str(terms[0]) != "1":
            raise InvalidModel(f"the formula {text!r} must keep its intercept")
        self.columns = tuple(dict.fromkeys(columns))

    def _columns_of(self, factor: Any) -> Iterator[str]:
        if factor.eval_method.value == "lookup":
            self._used_as_numbers.add(factor.expr)
            yield factor.expr
        elif factor.eval_method.value == "python":
            quoted = dict(enumerate(re.findall(r"`([^`]*)`", factor.expr)))
            numbers = iter(quoted)
            code = re.sub(r"`[^`]*`", lambda _: f"_quoted_{next(numbers)}", factor.expr)
            names = {f"_quoted_{number}": name for number, name in quoted.items()}
            yield from self._names_in(ast.parse(code, mode="eval").body, names)

    def _names_in(self, node: ast.AST, quoted: Mapping[str, str]) -> Iterator[str]:
        """The columns in an expression. Whatever is not arithmetic or a listed function is refused."""
        match node:
            case ast.Constant(value=int() | float()) | ast.Name(id="pi") | ast.cmpop():
                return
            case ast.Attribute(value=ast.Name(id="np"), attr="pi"):
                return
            case ast.Name(id=name):
                self._used_as_numbers.add(column := quoted.get(name, name))
                yield column
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="np"), attr=name), args=[argument]):
                is_plain = all(isinstance(each.value, ast.Constant) for each in node.keywords)
                if (
                    name not in _FUNCTIONS
                    or not is_plain
                    or any(ast.literal_eval(each.value) not in range(100) for each in node.keywords)
                ):
                    raise self._refusal(node)
                if name == "C" and isinstance(argument, ast.Name) and argument.id != "pi":
                    yield quoted.get(argument.id, argument.id)
                else:
                    yield from self._names_in(argument, quoted)
            case _ if isinstance(node, _ARITHMETIC):
                for child in ast.iter_child_nodes(node):
                    yield from self._names_in(child, quoted)
            case _:
                raise self._refusal(node)

    def _refusal(self, node: ast.AST) -> InvalidModel:
        return InvalidModel(
            f"the formula {self.text!r} has {ast.unparse(node)!r}; "
            f"it may have columns, numbers, arithmetic and the functions {', '.join(_FUNCTIONS)}"
        )

    def _fit(self, table: Any) -> None:
        if not len(table):
            raise InvalidSequence(f"no row has all of the columns {list(self.columns)}")
        for name, column in table.items():
            if column.dtype.kind in "mM":
                raise InvalidSequence(f"{name!r} holds dates or durations; make it a number, such as days, or text")
            if name not in self._used_as_numbers or column.dtype.kind not in "biuf":
                self.levels[name] = _levels_of(column, repr(name))
        self.terms, design, learnt = self._evaluated(table, {})
        self._transforms = {
            call: {key: np.asarray(value).tolist() for key, value in state.items()}
            for call, state in learnt.items()
            if state
        }
        if not len(design := design[np.isfinite(design).all(1)]):
            raise InvalidSequence(f"the formula {self.text!r} is not finite at any row")
        self.means, deviations = design.mean(0), design.std(0)
        self.deviations = np.where(np.ptp(design, axis=0) > 0, deviations, 1.0)

    def _fit_without_data(self) -> None:
        if re.search(r"\b(C|scale|center|bs)\s*\(", self.text):
            raise InvalidModel(f"the formula {self.text!r} takes its levels, centres or knots from a table: give data=")
        self.terms = self._evaluated(columns_of(dict.fromkeys(self.columns, (1.0,)), self.columns), {})[0]
        self.means, self.deviations = np.zeros(len(self.terms)), np.ones(len(self.terms))

    def _evaluated(self, table: Any, transforms: dict[str, Any]) -> tuple[tuple[str, ...], Floats, dict[str, Any]]:
        """The names of the terms, their (rows, terms) values, and what the transforms know afterwards."""
        import pandas as pd

        columns = {}
        for name, column in table.items():
            if name in self.levels:
                if (unknown := column[~column.isin(self.levels[name])]).size:
                    raise InvalidSequence(
                        f"{name!r} is {unknown.tolist()[0]!r} in row {unknown.index[0]}, "
                        f"but its levels are {self.levels[name]!r:.200}"
                    )
                if column.dtype.kind in "biuf":  # pandas would not take 1.0 for the level True
                    column = column.astype(type(self.levels[name][0]))
                columns[name] = pd.Categorical(column, self.levels[name])
            elif column.dtype.kind in "biuf":
                columns[name] = column.to_numpy(np.float64, na_value=np.nan)
            else:
                raise InvalidSequence(f"{name!r} is not a column of numbers; to make it a factor, give the model data=")
        if self._is_sum and not self.levels:
            return self.columns, np.column_stack(list(columns.values())), {}
        import formulaic

        functions = _ELEMENTARY | {"C": formulaic.utils.stateful_transforms.stateful_transform(_as_factor)}
        spec = formulaic.ModelSpec(
            formulaic.Formula(self.text), na_action="ignore", output="numpy", transform_state=transforms
        )
        try:
            with np.errstate(all="ignore"):  # the caller names the row of what is not finite
                matrix = spec.get_model_matrix(pd.DataFrame(columns), context=functions)
        except formulaic.errors.FormulaicError as error:
            cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
            raise InvalidSequence(f"the formula {self.text!r} fails on this table: {cause}") from None
        made = matrix.model_spec
        return tuple(made.column_names[1:]), np.asarray(matrix, np.float64)[:, 1:], made.transform_state


def _levels_of(column: Any, title: str) -> list[Any]:
    levels = column.astype("category").cat.remove_unused_categories().cat.categories.tolist()
    if len(levels) > MAX_TERMS:
        raise InvalidSequence(f"{title} is a factor of {len(levels):,} levels; the limit is {MAX_TERMS:,}")
    return levels


def _as_factor(values: Any, _state: Any = None, **options: Any) -> Any:
    """C(), which keeps the levels of numbers too, as in C(age > 60). Those of a column that is a factor are known."""
    import pandas as pd
    from formulaic.transforms import C

    if (values := pd.Series(values)).dtype.kind in "biuf":
        if "levels" not in _state:
            _state["levels"] = _levels_of(values, "what is in C()")
        levels = _state["levels"]
        if (unknown := values[~values.isin(levels)]).size:
            raise InvalidSequence(f"C() is given {unknown.tolist()[0]!r}, but its levels are {levels!r:.200}")
        names = [str(level).removesuffix(".0") for level in levels]
        values = pd.Series(pd.Categorical(values, levels).rename_categories(names))
    return C(values, **options)


def columns_of(table: Any, names: tuple[str, ...]) -> Any:
    """These columns of a data frame, or of a mapping from names to columns, as a data frame."""
    import pandas as pd

    try:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(f"covariates are a data frame, or columns of one length by name: {error}") from None
    labels = frame.columns.tolist()
    if missing := [name for name in names if name not in labels]:
        raise InvalidSequence(f"there is no column {missing[0]!r}; the columns are {labels!r:.300}")
    if repeated := [name for name in names if labels.count(name) > 1]:
        raise InvalidSequence(f"several columns are named {repeated[0]!r}")
    chosen = frame if labels == list(names) else frame.take([labels.index(name) for name in names], axis=1)
    return chosen.infer_objects()  # or numbers that are held as objects would be taken for a factor
