"""The tokeniser and precedence-climbing parser of formulas."""

import difflib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bnstudio.core.errors import FormulaError
from bnstudio.core.model.definitions.formula.functions import CONSTANTS, DISTRIBUTIONS, FUNCTIONS

COMPARISON_OPERATORS = ("==", "!=", "<", ">", "<=", ">=")

_MAX_LENGTH = 20_000
_MAX_DEPTH = 100
_KEYWORD = r"(?i:and|or|not|if|then|else)\b"
_BARE_NAME = rf"(?!{_KEYWORD})[^\W\d]\w*(?: (?!{_KEYWORD})\w+)*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<text>"(?:[^"]|"")*"|'[^']*'|“[^”]*”)
    |(?P<name>\[(?:[^\]]|\]\])*\]|(?-x:{_BARE_NAME}))
    |(?P<symbol>{_KEYWORD}|\*\*|[=!<>]=|<>|&&|\|\||[-+*/%^<>=!(),?:×−≤≥≠])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
_CANONICAL_SYMBOLS = {
    "**": "^",
    "=": "==",
    "<>": "!=",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "&&": "and",
    "||": "or",
    "!": "not",
    "×": "*",
    "−": "-",
}
_BINARY_PRECEDENCE = {
    "?": 1,
    "or": 2,
    "and": 3,
    **dict.fromkeys(COMPARISON_OPERATORS, 5),
    "+": 6,
    "-": 6,
    "*": 7,
    "/": 7,
    "%": 7,
    "^": 9,
}
_NOT_PRECEDENCE = 4
_NEGATION_PRECEDENCE = 8


class AstNode(NamedTuple):
    """A token, or a call of an operator or a function.

    Attributes
    ----------
    value
        The token's text without quotes, or the canonical name of the operator or function.
    start, end
        The token's span in the formula. For a call, that of its operator or function name.
    depth
        The height of the subtree, which is 0 for a token.
    """

    kind: Literal["number", "text", "name", "symbol", "call", "end"]
    value: str
    start: int
    end: int
    children: tuple[AstNode, ...] = ()
    depth: int = 0

    def matches(self, kind: str, value: str) -> bool:
        """Return whether this node has the given kind and value."""
        return self.kind == kind and self.value == value

    def walk(self) -> Iterator[AstNode]:
        """Yield this node and its descendants, in pre-order."""
        yield self
        for child in self.children:
            yield from child.walk()


def quote_node_name(name: str) -> str:
    """Return `name` as a formula refers to it: in square brackets unless it is a bare name."""
    is_bare = re.fullmatch(_BARE_NAME, name) and name.lower() not in CONSTANTS
    return name if is_bare else f"[{name.replace(']', ']]')}]"


def quote_state_name(text: str) -> str:
    """Return `text` as a string literal."""
    return '"' + text.replace('"', '""') + '"'


def parse_formula(text: str) -> AstNode:
    """Parse `text` into a syntax tree, or raise `FormulaError` with the position of the fault."""
    if len(text) > _MAX_LENGTH:
        raise FormulaError(f"A formula can have {_MAX_LENGTH:,} characters.", text, _MAX_LENGTH)
    parser = _Parser(text)
    tree = parser.parse_expression()
    if parser.next_token.kind != "end":
        raise parser.create_error("An operator is missing here")
    return tree


def _tokenise(text: str) -> Iterator[AstNode]:
    for token_match in _TOKEN.finditer(text):
        lexeme = token_match[0]
        start, end = token_match.span()
        match token_match.lastgroup:
            case "number":
                yield AstNode("number", lexeme, start, end)
            case "text":
                yield AstNode("text", lexeme[1:-1].replace('""', '"'), start, end)
            case "name":
                name = lexeme[1:-1].replace("]]", "]") if lexeme[0] == "[" else lexeme
                yield AstNode("name", name, start, end)
            case "symbol":
                yield AstNode("symbol", _CANONICAL_SYMBOLS.get(lexeme, lexeme.lower()), start, end)
            case _:
                reason = "is never closed" if lexeme in "\"'“[" else "cannot be used here"
                raise FormulaError(f"{lexeme!r} {reason}.", text, start)
    yield AstNode("end", "", len(text), len(text))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_tokenise(text))[::-1]  # A stack, with the next token on top.
        self._depth = 0

    @property
    def next_token(self) -> AstNode:
        return self._tokens[-1]

    def create_error(self, reason: str, node: AstNode | None = None) -> FormulaError:
        return FormulaError(f"{reason}.", self._text, (node or self.next_token).start)

    def parse_expression(self, min_precedence: int = 0) -> AstNode:
        """Parse up to the next operator whose precedence is at most `min_precedence`."""
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self.create_error("The formula is nested too deeply")
        left = self._parse_operand()
        follows_comparison = False
        while self.next_token.kind == "symbol":
            precedence = _BINARY_PRECEDENCE.get(self.next_token.value, 0)
            if precedence <= min_precedence:
                break
            operator = self._tokens.pop()
            if follows_comparison and operator.value in COMPARISON_OPERATORS:
                raise self.create_error("Join two comparisons with 'and'", operator)
            follows_comparison = operator.value in COMPARISON_OPERATORS
            if operator.value == "?":
                if_true = self._parse_until(":")
                left = self._build_call("if", operator, left, if_true, self.parse_expression())
                continue
            if operator.value == "^":
                precedence -= 1  # It is right-associative.
            left = self._build_call(
                operator.value, operator, left, self.parse_expression(precedence)
            )
        self._depth -= 1
        return left

    def _parse_operand(self) -> AstNode:
        if self.next_token.kind == "end":
            raise self.create_error("The formula ends unexpectedly")
        token = self._tokens.pop()
        if token.kind == "name" and self._accept("("):
            return self._parse_function_call(token)
        if token.kind != "symbol":
            return token
        match token.value:
            case "(":
                return self._parse_until(")")
            case "if":
                return self._parse_conditional(token)
            case "+":
                return self.parse_expression(_NEGATION_PRECEDENCE)
            case "-":
                operand = self.parse_expression(_NEGATION_PRECEDENCE)
                return self._build_call("negative", token, operand)
            case "not":
                return self._build_call("not", token, self.parse_expression(_NOT_PRECEDENCE))
        raise self.create_error("A number, a name or a bracket is missing here", token)

    def _parse_conditional(self, token: AstNode) -> AstNode:
        """Parse `if(a, b, c)` or `if a then b else c`. Looking ahead for a comma tells which."""
        bracket_depth = 0
        for lookahead in reversed(self._tokens):
            if lookahead.matches("symbol", "("):
                bracket_depth += 1
            elif lookahead.matches("symbol", ")"):
                bracket_depth -= 1
            if bracket_depth <= 0:
                break
            if bracket_depth == 1 and lookahead.matches("symbol", ",") and self._accept("("):
                return self._parse_function_call(token)
        condition = self._parse_until("then")
        if_true = self._parse_until("else")
        return self._build_call("if", token, condition, if_true, self.parse_expression())

    def _parse_function_call(self, token: AstNode) -> AstNode:
        name = token.value.lower()
        functions = FUNCTIONS | DISTRIBUTIONS
        if name not in functions:
            suggestions = difflib.get_close_matches(name, functions, n=1)
            hint = f". Did you mean {suggestions[0]}" if suggestions else ""
            raise self.create_error(f"There is no function {token.value!r}{hint}", token)
        arguments = [self.parse_expression()]
        parameter_names = functions[name].parameter_names
        while self._accept(","):
            arguments.append(self.parse_expression())
        self._expect(")")
        if len(arguments) != len(parameter_names) and parameter_names[-1] != "…":
            raise self.create_error(
                f"Write this as {token.value}({', '.join(parameter_names)})", token
            )
        return self._build_call(name, token, *arguments)

    def _build_call(self, name: str, token: AstNode, *children: AstNode) -> AstNode:
        depth = 1 + max(child.depth for child in children)
        if depth > 2 * _MAX_DEPTH:
            raise self.create_error("The formula is nested too deeply", token)
        return AstNode("call", name, token.start, token.end, children, depth)

    def _parse_until(self, symbol: str) -> AstNode:
        expression = self.parse_expression()
        self._expect(symbol)
        return expression

    def _accept(self, symbol: str) -> bool:
        """Consume the next token if it is `symbol`, and return whether it was."""
        if not self.next_token.matches("symbol", symbol):
            return False
        self._tokens.pop()
        return True

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self.create_error(f"{symbol!r} is missing here")
