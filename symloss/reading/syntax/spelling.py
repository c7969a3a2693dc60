"""The many spellings of each sign, function and letter."""

import re
import unicodedata


def _table(spellings: dict[str, str]) -> dict[str, str]:
    """Map each of the spellings that a value lists to its key."""
    return {other: key for key, others in spellings.items() for other in others.split()}


SIGNS = _table(
    {
        "SIGN +": "+",
        "SIGN -": "- − – — ‐ ‑ ‒",
        "TIMES *": r"* .* × · ⋅ ∙ • ∗ ⊙ \cdot \times \ast \odot",
        "TIMES /": r"/ ./ ÷ ∕ ⁄ \div",
        "TIMES @": "@",
        "POWER ^": "^ ** .^ ˆ",
        "UNDER _": r"_ \_",
        "RELATION <": r"< \lt",
        "RELATION >": r"> \gt",
        "RELATION <=": r"<= ≤ ⩽ \le \leq \leqslant",
        "RELATION >=": r">= ≥ ⩾ \ge \geq \geqslant",
        "RELATION =": r"= == := ≔ \coloneqq \triangleq \equiv",
        "RELATION !=": r"!= ≠ \ne \neq",
        "RELATION in": r"∈ \in",
        "_AND &": "&",
        "_AND and": r"&& ∧ \land \wedge",
        "_OR or": r"∨ \lor \vee",
        "NOT not": r"~ ¬ \neg \lnot",
        "COMMA ,": ",",
        "COMMA ;": ";",
        "COMMA :": r": \colon",
        "DOTS ...": r".. ... … ⋯ \dots \ldots \cdots \dotsb \dotsc",
        "NAME oo": r"∞ \infty",
        "NAME ⊤": r"⊤ ᵀ \top \intercal",
        "BIG Σ": r"∑ Σ \sum",
        "BIG Π": r"∏ Π \prod",
        "FUNCTION sqrt": r"√ \sqrt",
        "FUNCTION cbrt": "∛",
        "FUNCTION indicator": "𝟙",
        "FRACTION frac": r"\frac \dfrac \tfrac \cfrac \nicefrac",
        "OPEN (": "(",
        "OPEN [": r"[ \lbrack",
        "OPEN {": "{",
        r"OPEN \{": r"\{ \lbrace",
        "OPEN <": r"⟨ 〈 \langle",
        "OPEN |": r"\lvert",
        "OPEN ||": r"\lVert",
        "_CLOSE (": ")",
        "_CLOSE [": r"] \rbrack",
        "_CLOSE {": "}",
        r"_CLOSE \{": r"\} \rbrace",
        "_CLOSE <": r"⟩ 〉 \rangle",
        "_CLOSE |": r"\rvert",
        "_CLOSE ||": r"\rVert",
        "BAR |": r"| ∣ \vert \mid",
        "BAR ||": r"|| ‖ ∥ \| \Vert",
        "STOP .": ".",
    }
)
"""The type and the plain spelling of each sign. A closing bracket is spelt as its opening one."""

PRIME = "′"
"""What follows the letter of an index such as ``y'``."""

SIZES = re.compile(r"\\(?:(left|[bB]igg?l)|(right|[bB]igg?r)|[bB]igg?m?|middle)")
LAYOUT = re.compile(
    r"\\(forall|(display|text|script)style|(no)?limits|nonumber|notag|allowbreak|substack|boxed"
    r"|underline|math(rm|op|bf|it)|rm|bf)"
)

_CIRCULAR = [f"{name}{h}" for name in ("sin", "cos", "tan", "cot", "sec", "csc") for h in ("", "h")]
TRIGONOMETRIC = (*_CIRCULAR, *(f"a{name}" for name in _CIRCULAR))

RESERVED_FUNCTIONS = _table(
    {
        **{name: name for name in ("sum", "prod", "max", "min", "norm", "cumsum", "exp", "sqrt")},
        **{name: name for name in ("abs", "erf", "erfc", "lambertw", "log2", "log10")},
        **{name: name for name in _CIRCULAR},
        **{f"a{name}": f"a{name} ar{name} arc{name}" for name in _CIRCULAR},
        **{name: name for name in ("argmax", "argmin")},
        "log": "log ln",
    }
)
"""Functions that need no bracket, and whose names no parameter can have. All are in lower case."""

FUNCTIONS = RESERVED_FUNCTIONS | _table(
    {
        **{name: name for name in ("log1p", "expm1", "xlogy", "cbrt", "square", "relu", "mean")},
        **{name: name for name in ("piecewise", "range", "subscript", "indicator")},
        **{name: name for name in ("and", "or", "not")},
        **{name: name for name in ("entr", "entropy", "incompletebeta")},
        **{name: name for name in ("softplus", "logit", "logsigmoid", "logaddexp")},
        **{name: name for name in ("logsumexp", "softmax")},
        "sigmoid": "sigmoid expit",
        "clip": "clip clamp",
        "sum": "total nansum rowsums",
        "prod": "product",
        "max": "maximum amax pmax",
        "min": "minimum amin pmin",
        "abs": "fabs",
        "sign": "sign sgn",
        "cumsum": "accumulate",
        "lambertw": "productlog",
        "where": "where ifelse if",
        "len": "len length numel",
        "dot": "dot inner",
        "^": "pow power",
        "/": "rational",
        "=": "eq",
        "!=": "ne",
        "<": "lt",
        "<=": "le",
        ">": "gt",
        ">=": "ge",
    }
)
"""Every function. Those that are not reserved are functions only before a bracket."""

AGGREGATES = ("sum", "prod", "max", "min", "mean", "argmax", "argmin")
RELATIONS = ("<", "<=", ">", ">=", "=", "!=")
INTERVALS = ("()", "(]", "[)", "[]")

_ENGLISH_WORDS = (
    "of over times minus plus negative twice squared cubed divided by the from to each such that"
)
ENGLISH = frozenset(_ENGLISH_WORDS.split())
"""Words that are prose, and not parameters, where they stand next to a factor."""

_GREEK_WORDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma tau upsilon phi chi psi omega ell"
)
GREEK = frozenset(f"{_GREEK_WORDS} {_GREEK_WORDS.title()}".split())


def letter_name(letter: str) -> str:
    """Return the plain name of a letter or of a TeX command: α and \\alpha are ``alpha``."""
    if letter.startswith("\\["):
        return letter[2:-1].lower()
    if letter.startswith("\\"):
        return letter[1:].removeprefix("var")
    if letter == "ℓ":
        return "ell"
    plain = unicodedata.normalize("NFKC", letter)
    script, *_, name = unicodedata.name(plain[0]).split()
    if script != "GREEK":
        return plain
    name = name.lower().replace("lamda", "lambda")
    return name.title() if plain.isupper() else name
