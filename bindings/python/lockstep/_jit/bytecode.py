"""Tells whether two pieces of bytecode do the same."""

import dis
import types
from typing import Any, NamedTuple

# These vary with how a notebook, say, cuts the source up for the compiler.
_INCIDENTAL = {
    "PUSH_NULL",
    "PRECALL",
    "EXTENDED_ARG",
    "NOP",
    "RESUME",
    "COPY_FREE_VARS",
    "MAKE_CELL",
}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")


class Instruction(NamedTuple):
    """A jump is named JUMP or POP_JUMP_IF_..., whichever way it goes."""

    name: str
    value: Any
    text: str
    line: int
    target: int | None = None
    """Where it may jump to, past any plain jumps that are there."""


def instructions_of(code: types.CodeType) -> list[Instruction]:
    kept: list[dis.Instruction] = []
    places = {}
    for each in dis.get_instructions(code):
        places[each.offset] = len(kept)
        kept += [each] * (each.opname not in _INCIDENTAL)
    lines = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    found = []
    for each in kept:
        name = (
            each.opname.replace("_FORWARD", "").replace("_BACKWARD", "").replace("_METHOD", "_ATTR")
        )
        value = code.co_consts[each.arg or 0] if name == "KW_NAMES" else each.argval
        target = places[value] if each.opcode in _JUMPS else None
        line = lines[each.offset] or code.co_firstlineno
        found.append(Instruction(name, value, each.argrepr, line, target))
    return [
        each._replace(target=landing(found, each.target)) if each.target else each for each in found
    ]


def landing(instructions: list[Instruction], at: int) -> int:
    for _ in instructions:
        if at >= len(instructions) or instructions[at].name != "JUMP":
            break
        at = instructions[at].target or 0
    return at


def branches(instructions: list[Instruction], at: int) -> tuple[str, int, int] | None:
    """For a test: what it tests, and where it goes if that is so and if not."""
    name, target = instructions[at].name, instructions[at].target
    if target is None or not name.startswith("POP_JUMP_IF_"):
        return None
    kind, onward = "NONE" if name.endswith("NONE") else "TRUE", landing(instructions, at + 1)
    return (
        (kind, onward, target) if name.endswith(("FALSE", "NOT_NONE")) else (kind, target, onward)
    )


def _are_alike(first: Instruction, second: Instruction) -> bool:
    if first.name != second.name:
        return False
    if isinstance(first.value, types.CodeType) and isinstance(second.value, types.CodeType):
        return does_the_same(first.value, second.value)
    is_qualified_name = isinstance(first.value, str) and "<locals>" in first.value
    return first.target is not None or is_qualified_name or repr(first.value) == repr(second.value)


def does_the_same(first: types.CodeType, second: types.CodeType) -> bool:
    """Follows both along every path. How the paths are laid out does not matter."""
    one, other = instructions_of(first), instructions_of(second)
    handlers = [
        [at for at, i in enumerate(each) if i.name == "PUSH_EXC_INFO"] for each in (one, other)
    ]
    if len(handlers[0]) != len(handlers[1]) or _signature(first) != _signature(second):
        return False
    pending, seen = [(0, 0), *zip(*handlers, strict=True)], set()
    while pending:
        a, b = pending.pop()
        a, b = landing(one, a), landing(other, b)
        if (a, b) in seen or (a, b) == (len(one), len(other)):
            continue
        seen.add((a, b))
        ours, theirs = branches(one, a), branches(other, b)
        if ours and theirs and ours[0] == theirs[0]:
            pending += zip(ours[1:], theirs[1:], strict=True)
        elif not _are_alike(one[a], other[b]):
            return False
        elif one[a].name not in ENDS:
            pending.append((a + 1, b + 1))
            if one[a].target is not None:
                pending.append((one[a].target or 0, other[b].target or 0))
    return True


def _signature(code: types.CodeType) -> tuple[Any, ...]:
    count = code.co_argcount + code.co_kwonlyargcount
    return code.co_posonlyargcount, code.co_argcount, code.co_varnames[:count]
