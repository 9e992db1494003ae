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

/* Each reads past the end of `table`, under its own names, and on its own line. */
static lk_run *run_numbered(lk_engine *engine, int number, const char *factor) {
    char source[512];
    (void)snprintf(source, sizeof source,
                   "%.*skernel k%d(t%d: f32[n]) -> f32 over (i%d: n) {\n"
                   "assert i%d < 99, \"m%d\"; let v%d = %s; return t%d[2 * i%d] * v%d; }",
                   number, "\n\n\n\n", number, number, number, number, number, number, factor,
                   number, number, number);
    static float table[9];
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, SHARED_RUN(), &run));
    (void)snprintf(source, sizeof source, "t%d", number);
    expect_ok(lk_run_set(run, source, &(lk_view){LK_F32, 1, {9}, table}));
    return run;
}

static void expect_own_error(lk_engine *engine, int number, const char *factor) {
    char phrase[128];
    int line = 0;
    lk_run *run = run_numbered(engine, number, factor);
    (void)snprintf(
        phrase, sizeof phrase,
        "read of t%d[10] is outside 't%d', whose shape is [9], in kernel 'k%d' at i%d = 5", number,
        number, number, number);
    expect_status(lk_run_execute(run), LK_ERROR_RUN, phrase);
    lk_last_error_cause(&line, NULL);
    assert_int_equal(line, number + 2);
    lk_run_free(run);
}

static void names_make_no_difference(void **state) {
    for (int number = 1; number <= 3; number++) {
        lk_engine *engine = engine_with((lk_engine_options){.cache_path = *state});
        expect_own_error(engine, number, number < 3 ? "f32(0.0)" : "f32(-0.0)");
        assert_int_equal(entries(state).count, number < 3 ? 1 : 2);
        lk_engine_free(engine);
    }
}

static void remove_entries(void **state) {
    glob_t files = scratch_files(state, "*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(unlink(files.gl_pathv[i]), 0);
    globfree(&files);
}

/* Code that was compiled again would be stored again. */
static void equal_kernels_share_their_code(void **state) {
    lk_engine *engine = engine_with((lk_engine_options){.cache_path = *state});
    lk_run *first = run_numbered(engine, 1, "f32(3)");
    expect_status(lk_run_execute(first), LK_ERROR_RUN, "t1[10]");
    remove_entries(state);
    expect_own_error(engine, 2, "f32(3)");
    expect_status(lk_run_execute(first), LK_ERROR_RUN, "t1[10]");
    lk_run_free(first);
    expect_own_error(engine, 3, "f32(3)");
    assert_int_equal(entries(state).count, 0);
    lk_engine_free(engine);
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
        SCRATCH_TEST(names_make_no_difference),
        SCRATCH_TEST(equal_kernels_share_their_code),
        SCRATCH_TEST(damaged_entries_are_replaced),
        SCRATCH_TEST(runs_do_without_it),
        SCRATCH_TEST(a_timeout_is_seen_between_compilations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
