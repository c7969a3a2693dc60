"""Print an exported function as a module."""

from __future__ import annotations

from symloss.algebra.definition import Definition
from symloss.errors import SymlossError
from symloss.export.arrays.copying import copied
from symloss.export.arrays.functions import RUNNERS
from symloss.export.arrays.printing import Module
from symloss.export.arrays.program import Program

_RUNTIME = "symloss.export.arrays.runtime"
_SUMMARIES = {
    "quick": "Return the formula, the rows that cancel, and the rows that are out of range.",
    "quick_observed": "Do the same for the observed class alone.",
    "careful": "Return the formula without cancellation, and the rows that are out of range.",
    "on_face": "Return the formula a vanishing step from the points, towards the uniform one.",
    "allowed": "Say whether the parameters satisfy their condition.",
}


def source(definition: Definition, backend: str = "numpy") -> str:
    """Return a module that defines the function, under the definition's name.

    The module of a closed form does not import symloss.
    """
    if backend not in RUNNERS:
        raise SymlossError(f"There is no source for {backend!r}. Choose from {', '.join(RUNNERS)}.")
    program, module = Program(definition, is_differentiable=backend != "numpy"), Module()
    for stage in program.stages:
        module.add(program.kernel(stage), _SUMMARIES[stage])
    wanted = [(function.__module__, name) for name, function in module.functions.items()]
    imports, support = copied([*wanted, (f"{_RUNTIME}.checks", "Signature"), RUNNERS[backend]])
    fields = "".join(
        f"    {key}={value!r},\n" for key, value in program.signature._asdict().items()
    )
    stages = ", ".join(f'"{stage}": {stage}' for stage in program.stages)
    head = (
        f'"""The {definition.name.replace("_", " ")}, for {backend}. Written by symloss."""',
        "from __future__ import annotations",
        "\n".join(imports),
        f'__all__ = ["{definition.name}"]',
    )
    blocks = (
        "\n\n".join(head),
        _entry(program, RUNNERS[backend][1]),
        *module.blocks,
        "# What follows is the same for every formula.",
        *support,
        f"SIGNATURE = Signature(\n{fields})\nKERNELS = {{{stages}}}",
    )
    return "\n\n\n".join(blocks) + "\n"


def _entry(program: Program, runner: str) -> str:
    points = [point.detail for point in program.points]
    parameters = [parameter.detail for parameter in program.parameters]
    per_class = program.signature.per_class
    declared = [*points, *["y=None"] * per_class, *["*"] * bool(parameters), *parameters]
    gives = "a value a class, or the one that the label y names" if per_class else "a value a row"
    passed = f"[{', '.join(points)}], {'y' if per_class else None}, [{', '.join(parameters)}]"
    return (
        f"def {program.signature.name}({', '.join(declared)}):\n"
        f'    """Return {gives}. Classes are the last axis."""\n'
        f"    return {runner}(SIGNATURE, KERNELS, {passed}).run()"
    )
