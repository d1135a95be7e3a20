"""The terms of a regression formula at one row of a table, from their names.

A formula is described as in a model file: its "text", its "terms", the "levels" of its factors, and what its
"transforms" learnt from data. A term such as "site[T.b]:scale(log(x))" is the product of its factors.
"""

import ast
import math
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def is_known(formula: Mapping[str, Any]) -> bool:
    """Not where a term's name does not say what it is: quoted names, multiples such as "2:x", or odd levels."""
    levels = "".join(str(level) for each in formula.get("levels", {}).values() for level in each)
    if re.search(r"`|\{|\b[\d.]+\s*:|:\s*[\d.]", formula["text"]) or re.search(r"[\[\]:]|T\.", levels):
        return False
    labelled = (each for term in formula["terms"] for each in term.split(":") if "[" in each)
    return all(re.match(r"(bs\(.*\)|C\(\w+\)|\w+)\[", each) for each in labelled)


def terms(formula: Mapping[str, Any], row: Mapping[str, Any]) -> dict[str, float]:
    return {term: math.prod(_factor(formula, each, row) for each in term.split(":")) for term in formula["terms"]}


def _factor(formula: Mapping[str, Any], name: str, row: Mapping[str, Any]) -> float:
    """An expression; whether a column has a level; or one function of a basis of splines."""
    expression, _, label = name.removesuffix("]").partition("[")
    node: Any = ast.parse(expression, mode="eval").body
    if not label:
        return _value(formula, node, row)
    if expression.startswith("bs("):
        degree = next((ast.literal_eval(each.value) for each in node.keywords if each.arg == "degree"), 3)
        knots = formula["transforms"][expression]["knots"]
        return b_spline(knots, int(label), degree, _value(formula, node.args[0], row))
    column = expression.removeprefix("C(").removesuffix(")")
    (level,) = (each for each in formula["levels"][column] if str(each) == label.removeprefix("T."))
    return float(row[column] == level)


def _value(formula: Mapping[str, Any], node: ast.AST, row: Mapping[str, Any]) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.Name(id="pi") | ast.Attribute(attr="pi"):
            return math.pi
        case ast.Name(id=column):
            return row[column]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(formula, operand, row)
        case ast.BinOp(left=left, op=sign, right=right) | ast.Compare(left=left, ops=[sign], comparators=[right]):
            return _OPERATORS[type(sign)](_value(formula, left, row), _value(formula, right, row))
        case ast.Call(func=ast.Name(id="I"), args=[argument]):
            return _value(formula, argument, row)
        case ast.Call(func=ast.Name(id="scale" | "center"), args=[argument]):
            learnt = formula["transforms"][ast.unparse(node)]
            return (_value(formula, argument, row) - (learnt["center"] or 0.0)) / (learnt["scale"] or 1.0)
        case ast.Call(func=ast.Name(id=function) | ast.Attribute(attr=function), args=[argument]):
            return getattr(math, function)(_value(formula, argument, row))
    raise ValueError(f"{ast.unparse(node)!r} is not a term")


def b_spline(knots: Sequence[float], index: int, degree: int, x: float) -> float:
    """By the recursion of Cox and de Boor. The last knot belongs to the interval that it ends."""
    if degree == 0:
        low, high = knots[index], knots[index + 1]
        return float(low <= x < high or low < x == high == knots[-1])
    total = 0.0
    if (rise := knots[index + degree] - knots[index]) > 0:
        total += (x - knots[index]) / rise * b_spline(knots, index, degree - 1, x)
    if (fall := knots[index + degree + 1] - knots[index + 1]) > 0:
        total += (knots[index + degree + 1] - x) / fall * b_spline(knots, index + 1, degree - 1, x)
    return total
