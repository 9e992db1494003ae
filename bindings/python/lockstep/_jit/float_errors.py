"""NumPy's warnings and errors for an overflow, a division by zero or an invalid operation.

Where each one matters, a plan is *watched*: it fails on any number that is not finite, and NumPy
then runs its statements. Otherwise it runs at full speed, and warns for all its lines at once.
"""

import enum
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lockstep._jit.nodes import (
    BOOL,
    U8,
    Item,
    Node,
    Read,
    Reduction,
    Segment,
    Shape,
    identity,
    is_whole,
    walk,
)

# By their bits in a report: NumPy's name for each, and its words.
KINDS = {4: ("over", "overflow"), 2: ("divide", "divide by zero"), 1: ("invalid", "invalid value")}
_PASSING_ON = {"{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} * {0}", "-{0}", "abs({0})", "sqrt({0})"}
"""Expressions that are not finite if an operand is not."""
_DIVISIONS = {"{0} / {1}", "{0} % {1}", "rem({0}, {1})"}


class Policy(enum.Enum):
    QUIET = enum.auto()
    WATCHED = enum.auto()
    UNDERFLOW = enum.auto()
    """Which leaves no trace in a result, so that only NumPy can tell."""


def _is_each_warning_wanted() -> bool:
    for action, message, category, module, line in warnings.filters:
        if issubclass(RuntimeWarning, category):
            if action in ("error", "always", "all"):
                return True
            if not (message or module or line):
                return False
    return False


def policy() -> Policy:
    """What this thread's `np.errstate` and the filters of warnings call for."""
    modes, quiet = np.geterr(), {"ignore"} if _is_each_warning_wanted() else {"ignore", "warn"}
    if quiet.issuperset(modes.values()):
        return Policy.QUIET
    return Policy.WATCHED if modes["under"] in quiet else Policy.UNDERFLOW


# ---- Watched plans ----


def watch(items: list[Item]) -> None:
    """Adds the checks to a finished recording."""
    for segment in (item for item in walk(items) if isinstance(item, Segment)):
        faults: dict[Shape, Node] = {}
        for text, shape, source in list(_tests(segment.nodes)):
            operands = (source, _whole(faults[shape])) if shape in faults else (source,)
            text = f"({text}) | {{1}}" if shape in faults else text
            segment.nodes.append(Node("apply", BOOL, shape, operands, text, 1))
            faults[shape] = segment.nodes[-1]
        for shape, fault in faults.items():
            if shape:
                count = Node("apply", U8, shape, (_whole(fault),), "u8({0})")
                fault = Node("reduce", U8, (), (_whole(count),), Reduction("max", shape))
                segment.nodes += [count, fault]
            segment.nodes.append(Node("forbid", fault.dtype, (), (Read(fault),)))


def _whole(node: Node) -> Read:
    return Read(node, identity(node.shape))


def _passed_on(node: Node) -> list[Node]:
    """The operands that cannot have an element that is not finite unless the node has one."""
    if node.operation == "store" and not node.detail.is_in_place:
        reads, shape = node.operands[1:], node.detail.shape
    elif node.operation == "apply" and node.detail in (*_PASSING_ON, "{0} / {1}"):
        reads, shape = node.operands[: 1 if "/" in node.detail else 2], node.shape
    else:
        return []
    return [each.node for each in reads if is_whole(each, shape)]


def _tests(nodes: list[Node]) -> Iterator[tuple[str, Shape, Read]]:
    """Conditions, of which one holds for some cell if NumPy would warn of any of the nodes."""
    suspects: dict[Node, None] = {}
    for node in nodes:
        is_arithmetic = node.operation in ("reduce", "builtin") or (
            node.operation == "apply" and node.cost
        )
        if node.dtype.kind in "fc":
            covered = [each for each in _passed_on(node) if each in suspects]
            suspects = {each: None for each in suspects if each not in covered}
            if is_arithmetic or covered:
                suspects[node] = None
        elif node.operation == "apply" and node.dtype.kind in "iu":
            yield from _integer_tests(node)
    for node in suspects:
        is_real = node.dtype.kind == "f"
        text = "!isfinite({0})" if is_real else "!isfinite(re({0})) || !isfinite(im({0}))"
        yield text, node.shape, _whole(node)


def _integer_tests(node: Node) -> Iterator[tuple[str, Shape, Read]]:
    first = node.operands[0]
    if node.detail in _DIVISIONS:
        yield "i64({0}) == 0 || i64({0}) == -1", node.shape, node.operands[1]
    elif first.node.dtype.kind == "f":
        yield "!(abs({0}) < 2147483648.0)", node.shape, first
    elif not node.shape and node.detail in _PASSING_ON:  # NumPy's scalars warn when they wrap
        limit = (
            np.iinfo(node.dtype).max ** 0.5 if "*" in node.detail else np.iinfo(node.dtype).max / 2
        )
        may_borrow = node.dtype.kind == "u" and "-" in node.detail
        for each in node.operands:
            yield f"abs(f64({{0}})) >= {0.0 if may_borrow else limit}", (), each


# ---- Other plans ----


def _totals(values: Sequence[Any]) -> list[Any]:
    with np.errstate(all="ignore"):
        return [np.sum(each) for each in values if np.result_type(each).kind in "fc"]


def confirmed(raised: int, inputs: Sequence[Any], results: Sequence[Any]) -> int:
    """Those of a report's exceptions that left a trace, which no input accounts for."""
    totals = _totals(results)
    if np.isfinite(totals).all():
        return 0
    kept = [each for each in inputs if not any(each is result for result in results)]
    if not np.isfinite(_totals(kept)).all():
        return 0
    return raised if np.isnan(totals).any() else raised & ~1


def warn(raised: int, names: dict[str, Any], file: str, first: int, last: int) -> None:
    """`names` are the globals of the function that has these lines."""
    modes, registry = dict(np.geterr()), names.setdefault("__warningregistry__", {})
    for bit, (name, words) in KINDS.items():
        if raised & bit and modes[name] != "ignore":
            text = f"{words} encountered in the plan for lines {first}-{last}"
            module = names.get("__name__", "<string>")
            warnings.warn_explicit(text, RuntimeWarning, file, first, module, registry)
