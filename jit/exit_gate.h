/* Keeps the process from destroying LLVM's static objects while a background thread compiles. */
#pragma once

#include <stdbool.h>

/* Makes exit() wait for the thread that is inside. To be called before any such thread starts. */
void exit_gate_watch(void);

/* For one thread at a time, which is inside the fork gate. Returns false, and stays outside, once
 * the process is exiting. */
bool exit_gate_enter(void);
void exit_gate_leave(void);
