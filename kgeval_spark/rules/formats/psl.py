"""The logical subset of PSL's rule syntax."""

import re
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.exceptions import VisitError

from kgeval_spark.errors import InputError
from kgeval_spark.identity import encode_term
from kgeval_spark.rules.model import Atom, Rule, Term

_GRAMMAR = r"""
    rule: WEIGHT ":" body ("->" | ">>") literal _SQUARED?
        | WEIGHT ":" literal ("<-" | "<<") body _SQUARED?   -> head_first
    body: _part (("&&" | "&") _part)*
    _part: literal | unequal
    literal: [NOT] (NAME | STRING) "(" term "," term ")"
    unequal: "(" term ("!=" | "~=") term ")" | term ("!=" | "~=") term
    term: NAME | STRING
    NOT: /[!~](?!=)/
    _SQUARED: /\^\s*2/
    WEIGHT: /-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
    NAME: /[^\W\d]\w*/
    STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
    %ignore /\s+/
    %ignore /(#|\/\/).*/
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_Part = Atom | tuple[Term, Term]

# PSL has more than we do. Each pattern is tried on the line with its quoted text removed.
_UNSUPPORTED = (
    (r"^[^:]*\.\s*$", "hard rules are not supported. Give the rule a weight, as in '10: ...'"),
    (r"^[^:]*$", "the rule has no weight. Start it with one, as in '1.0: ...'"),
    (r"[<>\s)]=|\)\s*[+*/]", "arithmetic rules and equalities are not supported"),
    (r"\|", "disjunctions are not supported. Move the other atoms into the body, negated"),
    (r"^(?!.*(->|>>|<-|<<))", "rules without a body (priors) are not supported"),
    (r"\w\(\s*[^,()]*(,[^,()]*,[^()]*)?\)", "an atom takes two terms, a subject and an object"),
)


def parse_psl(text: str, source: str, line: int) -> Rule:
    try:
        return _Builder().transform(_parser().parse(text))
    except VisitError:
        raise InputError(source, "a \\u escape names no character.", line) from None
    except UnexpectedInput as error:
        bare = re.sub(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", "q", text.strip())
        cause = next(
            (cause for pattern, cause in _UNSUPPORTED if re.search(pattern, bare)),
            f"the rule cannot be read at column {error.column}. Write it like "
            '\'1.0: p(X, Y) & "ex:q"(Y, "constant") -> r(X, Y)\'',
        )
        raise InputError(source, cause + ".", line) from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="rule", parser="lalr")


def _text(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPES.get(match[1], match[1])

    if token.type != "STRING":
        return str(token)
    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", unescape, token[1:-1])
    # JSON writes a character past U+FFFF as a pair of escapes.
    return encode_term(text.encode("utf-16", "surrogatepass").decode("utf-16"))


@v_args(inline=True)
class _Builder(Transformer[Token, Rule]):
    def rule(self, weight: Token, body: tuple[_Part, ...], head: Atom) -> Rule:
        atoms = tuple(part for part in body if isinstance(part, Atom))
        unequal = tuple(part for part in body if not isinstance(part, Atom))
        return Rule(float(weight), atoms, head, unequal)

    def head_first(self, weight: Token, head: Atom, body: tuple[_Part, ...]) -> Rule:
        return self.rule(weight, body, head)

    def body(self, *parts: _Part) -> tuple[_Part, ...]:
        return parts

    def literal(self, negation: Token | None, predicate: Token, subject: Term, object: Term) -> Atom:
        return Atom(_text(predicate), subject, object, negation is not None)

    def unequal(self, left: Term, right: Term) -> tuple[Term, Term]:
        return left, right

    def term(self, token: Token) -> Term:
        return Term(_text(token), variable=token.type == "NAME")
