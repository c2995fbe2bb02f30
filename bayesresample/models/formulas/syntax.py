"""From text in R's or Python's spelling to a syntax tree that binds as R does.

Python's parser does the work, on respelt tokens. R's ``!``, ``&`` and ``|`` bind like Python's ``not``,
``and`` and ``or``, and ``^`` like ``**``. Python has nothing that binds like ``:`` or ``%in%``, so these are
parsed as products and then moved inwards. In the tree an operator that Python lacks is a call of that name.
"""

import ast
import copy
import keyword
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from bayesresample.errors import InputError

_TOKEN = re.compile(
    r"""
      (?P<quoted>`[^`]*`|Q\(\s*(?:'[^']*'|"[^"]*")\s*\))
    | (?P<literal>[rf]?(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"))
    | (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)L?(?![\w.])
    | (?:[A-Za-z]\w*::(?=[\w.]+\())?                # R's splines::ns is ns
      (?P<name>[^\s!-\-/:-@\[-^`{-~]+)              # no ASCII punctuation but . and _
    | (?P<sign>%(?:in|/)?%|\*\*|//|&&|\|\||[<>=!]=|\S)
    """,
    re.VERBOSE,
)
_SIGNS = {"^": "**", "&": "and", "&&": "and", "|": "or"}
_CONSTANTS = {"TRUE": "True", "FALSE": "False", "NULL": "None"}
_PYTHON_WORDS = {"lambda", "if", "else", "for", "in", "is", "and", "or", "not"}
_ENDS_NEGATION = {"&", "&&", "|", "||", ",", ")", "]", "}", "and", "or", "if", "else", "for"}
# Of the operators that bind more tightly than a product.
_TIGHTNESS = {"%in%": 1, "%%": 1, "%/%": 1, ":": 2}
_OPERATORS = {*_TIGHTNESS, "!", "||"}
_PRODUCTS = (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult)


def split_at_tilde(text: str) -> tuple[str, str] | None:
    tilde = next((token for token in _TOKEN.finditer(text) if token[0] == "~"), None)
    return tilde and (text[: tilde.start()].strip(), text[tilde.end() :].strip())


def mentioned_columns(text: str, columns: Iterable[Any]) -> list[Any]:
    """The columns whose names occur in an expression."""
    words = {column_name(token[0]).strip("'\"") for token in _TOKEN.finditer(text)}
    words |= {word.split(".")[0] for word in words}
    return [
        name
        for name in columns
        if name in words or (isinstance(name, str) and not name.isidentifier() and name in text)
    ]


def identifier(column: str) -> str:
    """How the tree spells a column."""
    return column if column.isidentifier() and column not in _CONSTANTS.values() else f"`{column}`"


def column_name(spelt: str) -> str:
    """The name within backticks or patsy's ``Q("...")``."""
    if spelt.startswith("Q("):
        return spelt[2:-1].strip()[1:-1]
    return spelt[1:-1] if spelt.startswith("`") else spelt


def called(node: ast.AST | None) -> str:
    """The name of the function or R operator that a node applies, if any."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def is_bracketed(node: ast.AST) -> bool:
    return bool(vars(node).get("bracketed"))


@dataclass
class _Bracket:
    opening: str
    negations: int = 0  # that are still open
    in_lambda: bool = False  # before its colon


class _Respelling:
    """Python source for a formula, in which ``stand_ins`` replace the names that Python cannot read."""

    def __init__(self, text: str, columns: Container[str]) -> None:
        self.columns = columns
        self.stand_ins: dict[str, str] = {}
        self.brackets = [_Bracket("(")]
        self.after_operand = False
        words = [self._respelt(token, text[token.end() :].lstrip()[:2]) for token in _TOKEN.finditer(text)]
        self.source = " ".join(words) + self._close_negations()

    def _stand_in(self, name: str) -> str:
        return self.stand_ins.setdefault(name, f"_{len(self.stand_ins)}_")

    def _close_negations(self) -> str:
        count, self.brackets[-1].negations = self.brackets[-1].negations, 0
        return " )" * count

    def _respelt(self, token: re.Match[str], following: str) -> str:
        kind = str(token.lastgroup)
        word = token[kind]
        # A column may be called lambda or in. Only Python's word is followed by a name or a bracket.
        is_column = word in self.columns and not re.match(r"[\w(]", following)
        if kind == "sign" or (word in _PYTHON_WORDS and not is_column):
            closing = self._close_negations() if word in _ENDS_NEGATION else ""
            self.after_operand = word in (")", "]", "}")
            return f"{closing} {self._sign(word)}".strip()
        if kind == "quoted":
            name = column_name(word)
            word = self._stand_in(identifier(name) if word.startswith("`") else f"Q({name!r})")
        elif kind == "name":
            word = self._name(word, following)
        self.after_operand = True
        return word

    def _sign(self, sign: str) -> str:
        bracket = self.brackets[-1]
        if sign in ("#", "$", "\\", "`"):  # Python would drop what follows a # as a comment
            raise SyntaxError(f"{sign} has no meaning here")
        if sign in ("(", "[", "{"):
            self.brackets.append(_Bracket(sign))
        elif sign in (")", "]", "}") and len(self.brackets) > 1:
            self.brackets.pop()
        elif sign == "lambda" or (sign == ":" and (bracket.in_lambda or bracket.opening != "(")):
            bracket.in_lambda = sign == "lambda"
        elif sign == "!":
            bracket.negations += 1
            return "( not"
        elif sign == "||":
            return f"or {self._stand_in(sign)} or"
        elif sign in _TIGHTNESS:
            return f"@ {self._stand_in(sign)} @"
        return _SIGNS.get(sign, sign)

    def _name(self, word: str, following: str) -> str:
        """A dot is part of the name in ``Sepal.Length`` and ``as.numeric``, but not in ``x.mean()``."""
        if word.startswith(".") and self.after_operand:
            return word
        if following.startswith("=") and following != "==":
            return word.replace(".", "_") + "_" * keyword.iskeyword(word)
        parts = word.split(".")
        for count in range(len(parts) - following.startswith("("), 0, -1):
            if (column := ".".join(parts[:count])) in self.columns:
                spelt = column if _is_plain(column) else self._stand_in(identifier(column))
                return ".".join([spelt, *parts[count:]])
        if word in _CONSTANTS or word in _CONSTANTS.values():
            return _CONSTANTS.get(word, word)
        return word if all(map(_is_plain, parts)) else self._stand_in(word)


def _is_plain(name: str) -> bool:
    """Python would change other letters, such as the micro sign."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def read(text: str, columns: Container[str]) -> ast.expr:
    """The tree of one side of a formula."""
    try:
        respelling = _Respelling(text, columns)
        tree = ast.parse(respelling.source, mode="eval").body
    except SyntaxError as error:
        raise InputError(
            f"{text!r} cannot be used in a formula: {error.msg}. Put + between terms, name columns "
            "without their table, and put a name with spaces or signs in backticks, as in `dose (mg)`."
        ) from None
    names = {stand_in: name for name, stand_in in respelling.stand_ins.items()}
    source = respelling.source.encode()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
        if isinstance(node, ast.expr):
            before, after = source[: node.col_offset], source[node.end_col_offset :]
            vars(node)["bracketed"] = before.endswith(b"( ") and after.startswith(b" )")
    return _rewritten(tree, _as_in_r)


def _rewritten(tree: ast.expr, change: Callable[[Any, ast.AST], Any]) -> ast.expr:
    """Apply ``change(node, parent)`` from the leaves up. A long sum would be too deep to recurse."""
    root = ast.Expression(tree)
    for parent in reversed(list(ast.walk(root))):
        for field, child in ast.iter_fields(parent):
            is_list = isinstance(child, list)
            setattr(
                parent, field, [change(own, parent) for own in child] if is_list else change(child, parent)
            )
    return root.body


def _apply(operator: str, *operands: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(operator, ast.Load()), list(operands), [])


def _as_in_r(node: Any, parent: ast.AST) -> Any:
    changed: ast.expr
    match node:
        case ast.BinOp(ast.BinOp(left, ast.MatMult(), ast.Name(operator)), ast.MatMult(), right) if (
            operator in _TIGHTNESS
        ):
            changed = _bound(left, operator, right)
        case ast.BoolOp(ast.Or(), [left, ast.Name("||"), right]):
            changed = _apply("||", left, right)
        case ast.BoolOp(op, operands):
            operands = [own for own in operands if getattr(own, "id", "") != "||"]
            changed = _joined(ast.BitAnd() if isinstance(op, ast.And) else ast.BitOr(), operands)
        case ast.UnaryOp(ast.Not(), operand):
            changed = _apply("!", operand)
        case ast.Compare(first, ops, others) if len(ops) > 1:
            steps = zip([first, *others], ops, others, strict=False)
            changed = _joined(ast.BitAnd(), [ast.Compare(copy.deepcopy(a), [op], [b]) for a, op, b in steps])
        case _:
            return node
    vars(changed)["bracketed"] = is_bracketed(node)
    return changed


def _joined(op: ast.operator, operands: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, op, right), operands)


def _bound(left: ast.expr, operator: str, right: ast.expr) -> ast.expr:
    """In ``a * b:c`` the colon takes only the last operand of what stands on its left."""
    if not is_bracketed(left):
        if isinstance(left, ast.BinOp) and isinstance(left.op, _PRODUCTS):
            return ast.BinOp(left.left, left.op, _bound(left.right, operator, right))
        if isinstance(left, ast.Call) and _TIGHTNESS.get(called(left), 3) < _TIGHTNESS[operator]:
            return _apply(called(left), left.args[0], _bound(left.args[1], operator, right))
    return _apply(operator, left, right)


def label(node: ast.expr) -> str:
    """An expression in one standard spelling, which names its term."""
    if isinstance(node, ast.Name):
        # These two would be taken for the constant term.
        return f"`{name}`" if (name := node.id.strip("`")) in ("1", "Intercept") else name
    return ast.unparse(_rewritten(copy.deepcopy(node), _as_printed))


def _as_printed(node: Any, parent: ast.AST) -> Any:
    operator = called(node)
    if operator in ("factor", "as.factor"):
        node.func.id = "C"
    if isinstance(parent, ast.Compare) and isinstance(getattr(node, "op", None), ast.BitAnd | ast.BitOr):
        return ast.Name(f"({ast.unparse(node)})")  # Python would need no brackets here
    if operator not in _OPERATORS:
        return node
    compound = ast.BinOp | ast.Compare
    operands = [
        f"({ast.unparse(own)})" if isinstance(own, compound) else ast.unparse(own) for own in node.args
    ]
    text = (
        f"!{operands[0]}" if operator == "!" else (":" if operator == ":" else f" {operator} ").join(operands)
    )
    is_argument = isinstance(parent, ast.Call) and called(parent) not in _OPERATORS
    stands_alone = is_argument or isinstance(parent, ast.Expression | ast.keyword)
    return ast.Name(f"({text})" if is_bracketed(node) and not stands_alone else text)
