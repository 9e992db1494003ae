"""The stencils in other systems: a module for each, with a function for each kind of problem."""

from collections.abc import Callable
from importlib import import_module

from bench.harness.contest import Contender
from bench.problems import Problem


def entrant(peer: str, problem: Problem) -> Callable[[int], Contender]:
    """Imports the peer, which takes all cores unless the grid is too small to repay them."""
    make: Callable[[Problem], Contender] = getattr(
        import_module(f"{__name__}.with_{peer}"), problem.kind
    )
    return lambda _threads: make(problem)
