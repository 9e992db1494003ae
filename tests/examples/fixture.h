/* Runs the programs in examples/ from cmocka tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/outcome.h"
#include "tests/support/views.h"

int fixture_setup(void **state);
int fixture_teardown(void **state);

/* Starts a run of `plan` in examples/NAME.lk. Strict math makes it comparable with C bit for bit.
 */
void example_open(const char *name, const char *plan, lk_math math);

/* Zeros that last until the teardown. An extent of 0 ends the shape. */
#define ARRAY(type, ...) example_array(type, (const int[LK_MAX_RANK]){__VA_ARGS__})
lk_view example_array(lk_type type, const int *shape);
/* The same, with numbers in [0, 1). */
#define NOISE(type, ...) example_noise(ARRAY(type, __VA_ARGS__))
lk_view example_noise(lk_view array);

/* An array is copied, so the test may go on to work its own answer out in it. */
void example_set(const char *parameter, lk_view array);
void example_set_number(const char *parameter, double number);

/* Executes on the CPU, and checks that the interpreter gives the same bits. */
void example_execute(void);
lk_view example_result(const char *name);
double example_number(const char *name);

/* See view_difference(). */
void assert_result(const char *name, lk_view expected, double tolerance);

static inline double at(lk_view array, int64_t position) {
    return (double)view_get(&array, position);
}
