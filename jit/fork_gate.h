/* Keeps forks out of the compiler. LLVM has locks and half-made state of its own, which the child
 * of a fork would inherit with no thread to finish them. */
#pragma once

/* Any number of threads may be inside, each only once. A fork waits until all have left. */
void fork_gate_enter(void);
void fork_gate_leave(void);
