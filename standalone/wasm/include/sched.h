/* WASI's has no sets of cores. Nothing looks inside these: see ../threads.c. */
#pragma once

#define CPU_SETSIZE 8192

typedef char cpu_set_t;

int sched_yield(void);
