/* A folder of a test's own, as cmocka's state. */
#pragma once

#include <glob.h>

int scratch_create(void **state);
int scratch_remove(void **state);

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_create, scratch_remove)

/* The path of `name` in the folder, valid until the next call. */
const char *scratch_path(void **state, const char *name);
/* The files that match `pattern` in the folder, for globfree(). */
glob_t scratch_files(void **state, const char *pattern);
