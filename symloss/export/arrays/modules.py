"""Print an exported function as a module."""

from __future__ import annotations

import re
from keyword import iskeyword

from symloss.algebra.definition import Definition
from symloss.errors import SymlossError
from symloss.export.arrays.emitting.copying import copied
from symloss.export.arrays.emitting.printing import Module
from symloss.export.arrays.functions import RUNNERS
from symloss.export.arrays.program import Program
from symloss.export.arrays.stages import SUMMARIES, Stages
from symloss.export.printing import to_text

_RUNTIME = "symloss.export.arrays.runtime"
_PLAIN_NAME = re.compile(r"(?!input_)[A-Za-z]\w*(?<!_)", re.ASCII)
_NEED_SYMLOSS = ("gradient", "precise_change")


def source(definition: Definition, backend: str = "numpy") -> str:
    """Return a module that defines the function, under the definition's name.

    The module of a closed form does not import symloss.
    """
    if backend not in RUNNERS:
        raise SymlossError(f"There is no source for {backend!r}. Choose from {', '.join(RUNNERS)}.")
    program, module = Program(definition), Module()
    stages = Stages(program, is_differentiable=backend != "numpy")
    names = [name for name in stages.names if program.has_binder or name not in _NEED_SYMLOSS]
    for stage in names:
        module.add(stages.kernel(stage), SUMMARIES[stage])
    wanted = [(function.__module__, name) for name, function in module.functions.items()]
    imports, support = copied([*wanted, (f"{_RUNTIME}.checks", "Signature"), RUNNERS[backend]])
    fields = "".join(
        f"    {key}={value!r},\n" for key, value in program.signature._asdict().items()
    )
    kernels = ", ".join(f'"{stage}": {stage}' for stage in names)
    head = (
        f'"""The {definition.name.replace("_", " ")}, for {backend}. Written by symloss."""',
        "from __future__ import annotations",
        "\n".join(imports),
        "\n".join(f"# {line}".rstrip() for line in _printable(to_text(definition))),
        f'__all__ = ["{definition.name}"]',
    )
    blocks = (
        "\n\n".join(head),
        _entry(program, RUNNERS[backend][1]),
        *module.blocks,
        *["# What follows is the same for every formula."] * bool(support),
        *support,
        f"SIGNATURE = Signature(\n{fields})\nKERNELS = {{{kernels}}}",
    )
    return "\n\n\n".join(blocks) + "\n"


def _printable(text: str) -> list[str]:
    """Return lines that cannot end a comment, whatever the parameters are called."""
    return ["".join(filter(str.isprintable, line)) for line in text.splitlines()]


def _is_free(name: str, taken: set[str]) -> bool:
    """Say whether a user's name can stand in the code as it is, and clash with none of ours."""
    return bool(_PLAIN_NAME.fullmatch(name)) and not iskeyword(name) and name not in taken


def _entry(program: Program, runner: str) -> str:
    points = [point.detail for point in program.points]
    taken = {*points, "y", runner, "SIGNATURE", "KERNELS"}
    pairs = zip(program.signature.parameters, program.parameters, strict=True)
    parameters = [name if _is_free(name, taken) else term.detail for name, term in pairs]
    per_class = program.signature.per_class
    declared = [*points, *["y=None"] * per_class, *["*"] * bool(parameters), *parameters]
    gives = "a value a class, or the one that the label y names" if per_class else "a value a row"
    passed = f"[{', '.join(points)}], {'y' if per_class else None}, [{', '.join(parameters)}]"
    return (
        f"def {program.signature.name}({', '.join(declared)}):\n"
        f'    """Return {gives}. Classes are the last axis."""\n'
        f"    return {runner}(SIGNATURE, KERNELS, {passed}).run()"
    )
