#include "tests/support/file_tests.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/support/files.h"

typedef struct FileTest {
    FileCheck *check;
    void *context;
    const char *path;
    Arena arena;
    int faults;
} FileTest;

static void check_file(void *context) {
    FileTest *test = context;
    Source file = file_read(&test->arena, test->path);
    test->faults = test->check(test->context, &test->arena, &file);
}

static void test_file(void **state) {
    FileTest *test = *state;
    Error error = {0};
    test->arena.error = &error;
    lk_status status = error_try(&error, check_file, test);
    arena_free(&test->arena);
    test->arena.error = NULL;
    if (status != LK_OK)
        fail_msg("%s", error.message);
    assert_int_equal(test->faults, 0);
}

int run_file_tests(FileCheck *check, void *context, char **paths, int count) {
    if (count < 1) {
        fputs("name at least one file to test\n", stderr);
        return EXIT_FAILURE;
    }
    FileTest files[count];
    struct CMUnitTest tests[count];
    for (int i = 0; i < count; i++) {
        files[i] = (FileTest){.check = check, .context = context, .path = paths[i]};
        tests[i] = (struct CMUnitTest){paths[i], test_file, .initial_state = &files[i]};
    }
    int failures = _cmocka_run_group_tests("files", tests, (size_t)count, NULL, NULL);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
