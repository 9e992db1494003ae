/* Compiled code on disk, as a host sees it. An entry that is stored again is a new file, so a file
 * that stays shows that its kernel was not compiled. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/embedding/scratch.h"

static lk_status round_with(lk_engine_options options, int salt, int lanes) {
    lk_engine *engine = engine_with(options);
    lk_status status = sample_round(engine, salt, SHARED_RUN(.lanes = lanes));
    lk_engine_free(engine);
    return status;
}

static int run_sample(void *folder) {
    return (int)round_with((lk_engine_options){.cache_path = folder}, 0, 4);
}

typedef struct Entries {
    size_t count;
    uint64_t identity;
} Entries;

static Entries entries(void **state) {
    glob_t files = scratch_files(state, "*");
    Entries found = {files.gl_pathc, 0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat status;
        assert_int_equal(stat(files.gl_pathv[i], &status), 0);
        found.identity = found.identity * 1000003 + status.st_ino;
    }
    globfree(&files);
    return found;
}

static void another_process_finds_the_code(void **state) {
    assert_int_equal(status_of_child(run_sample, *state), LK_OK);
    Entries cold = entries(state);
    assert_true(cold.count > 0);
    assert_int_equal(run_sample(*state), LK_OK);
    assert_int_equal(entries(state).identity, cold.identity);
}

static void other_constants_and_widths_get_their_own(void **state) {
    const lk_engine_options options = {.cache_path = *state};
    size_t before = 0;
    for (int variant = 0; variant < 3; variant++) {
        expect_ok(round_with(options, variant > 0, variant > 1 ? 8 : 4));
        assert_true(entries(state).count > before);
        before = entries(state).count;
    }
}

static void damaged_entries_are_replaced(void **state) {
    assert_int_equal(run_sample(*state), LK_OK);
    Entries whole = entries(state);
    glob_t files = scratch_files(state, "*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(truncate(files.gl_pathv[i], 300), 0);
    globfree(&files);
    assert_int_equal(run_sample(*state), LK_OK);
    assert_int_equal(entries(state).count, whole.count);
    assert_int_not_equal(entries(state).identity, whole.identity);
}

static void runs_do_without_it(void **state) {
    expect_ok(round_with((lk_engine_options){.cache_path = *state, .no_cache = true}, 0, 4));
    assert_int_equal(entries(state).count, 0);
    assert_int_equal(run_sample("/dev/null/no such folder"), LK_OK);
    chmod(*state, 0500);
    assert_int_equal(run_sample(*state), LK_OK);
    chmod(*state, 0700);
}

/* The entries show how many kernels were compiled before the run stopped. */
static void a_timeout_is_seen_between_compilations(void **state) {
    enum { KERNELS = 300 };
    Error error = {0};
    Arena arena = {.error = &error};
    Text source = {.arena = &arena};
    for (int i = 0; i < KERNELS; i++)
        text_add(&source, "kernel k%d(u: i32[n]) -> i32 over (i: n) { return u[i] + %d; }\n", i, i);
    text_add(&source, "plan all() -> u { var u = zeros(i32, 9); ");
    for (int i = 0; i < KERNELS; i++)
        text_add(&source, "u = k%d(u); ", i);
    text_add(&source, "}");
    lk_engine *engine = engine_with((lk_engine_options){.cache_path = *state});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, text_string(&source), SHARED_RUN(.timeout = 0.02), &run));
    expect_status(lk_run_execute(run), LK_ERROR_TIMEOUT, "");
    assert_true(entries(state).count < KERNELS);
    lk_run_free(run);
    lk_engine_free(engine);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(another_process_finds_the_code),
        SCRATCH_TEST(other_constants_and_widths_get_their_own),
        SCRATCH_TEST(damaged_entries_are_replaced),
        SCRATCH_TEST(runs_do_without_it),
        SCRATCH_TEST(a_timeout_is_seen_between_compilations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
