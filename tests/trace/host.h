/* A host that records kernel calls, and works out each one's answer in C as it goes. */
#pragma once

#include <stdint.h>

#include "lockstep.h"

enum { CELLS = 19, MOST_PORTS = 16 };

typedef struct Field {
    lk_handle handle;
    uint32_t cells[CELLS];
} Field;

typedef struct Number {
    lk_handle handle;
    uint32_t value;
} Number;

typedef struct Host {
    lk_engine *engine;
    lk_program *kernels;
    lk_trace *trace;
    Field input, expected[MOST_PORTS];
    int result_count;
    uint64_t steps;
} Host;

/* As cmocka's state, with a trace begun whose one parameter is `input`. The state before, if any,
 * is the engine's options. */
int host_create(void **state);
int host_free(void **state);
#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, host_create, host_free)

void begin_trace(Host *host);
lk_plan *callee(Host *host, const char *name);

Number number(Host *host, uint32_t value);
Field captured(Host *host, uint32_t seed);

/* The kernels and the plan of the same names. */
Field mix(Host *host, Field a, Field b, Number k);
void cross(Host *host, Field *a, Field *b);
Number total(Host *host, Field a);
Field twice(Host *host, Field a, Number k);

void add_result(Host *host, Field field);
/* Ends the trace, and checks every result of its plan on the interpreter and the CPU. */
lk_program *finish_and_check(Host *host);
