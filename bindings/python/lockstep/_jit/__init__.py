"""`lockstep.jit`: runs the array statements of a NumPy function as plans.

The *driver* runs a function statement by statement, on ordinary Python objects. Before a statement
it asks for a *region*: as many statements as the *recorder* can follow. The recorder interprets
their syntax with no side effect, and gives a graph of array operations, which becomes a plan, and
a *tape*, which reads the plan's arguments and checks that the recording still holds. What the
recorder cannot follow, errors included, Python runs. So no placeholder ever reaches a user's code,
and nothing is patched.

    function -> driver -> region -> statements -> expressions -> library, ufuncs, indexing -> nodes
                   |         |          `-> branches, loops -> carried, sweeps
                   |         `----> schedule -> plans, kernels -> the text of a program
                   `-> pieces, source, liveness
"""
