"""Arithmetic on channels, such as `cpu / traffic`. It is parsed into steps for a stack machine, never run as code."""

import ast
import re

MAX_LENGTH = 500

Step = tuple[str, str | float | None]

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {"abs": 1, "sqrt": 1, "log": 1, "min": 2, "max": 2}
_QUOTED = re.compile(r"`([^`]*)`")


def compile_expression(text: str) -> list[Step]:
    """Postfix steps: `("channel", name)`, `("number", value)`, or an operator or function with None."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression may be at most {MAX_LENGTH} characters long")
    try:
        return _steps(ast.parse(_QUOTED.sub(lambda name: repr(name[1]), text.strip()), mode="eval").body)
    except SyntaxError, OverflowError:
        raise ValueError(f"{text!r} is not arithmetic; put `backticks` around a name that has spaces") from None


def _steps(node: ast.expr) -> list[Step]:
    match node:
        case ast.Constant(str(name)):
            return [("channel", name)]
        case ast.Constant(int(number) | float(number)):
            return [("number", float(number))]
        case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute()):
            return [("channel", ast.unparse(node))]
        case ast.UnaryOp(ast.USub(), operand):
            return [("number", 0.0), *_steps(operand), ("-", None)]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return [*_steps(left), *_steps(right), (_OPERATORS[type(operator)], None)]
        case ast.Call(ast.Name(name), arguments, []) if _FUNCTIONS.get(name) == len(arguments):
            return [*(step for argument in arguments for step in _steps(argument)), (name, None)]
    raise ValueError(
        f"{ast.unparse(node)!r} is not allowed; use channels, numbers, + - * / ** and {', '.join(_FUNCTIONS)}"
    )
