/* A failure as values, and at the places that a generated source gives. */
#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

static lk_engine *engine;

static lk_error error_of(const char *source) {
    lk_run *run = NULL;
    if (run_from_source(engine, source, NULL, &run) == LK_OK)
        assert_int_not_equal(lk_run_execute(run), LK_OK);
    lk_run_free(run);
    lk_error error = {.size = sizeof error};
    lk_last_error_details(&error);
    return error;
}

static void a_bad_index_has_its_array_and_cell(void **state) {
    (void)state;
    lk_error error = error_of(
        "kernel look(table: f32[h, w]) -> f32 over (y: 3, x: 9) { return table[y, x * y]; }\n"
        "plan p() -> r { let r = look(zeros(f32, 4, 10)); }");
    assert_int_equal(error.status, LK_ERROR_RUN);
    assert_int_equal(error.fault, LK_FAULT_INDEX);
    assert_string_equal(error.function, "look");
    assert_string_equal(error.array, "table");
    assert_string_equal(error.file, "<source>");
    assert_true(error.cell_rank == 2 && error.rank == 2 && error.index_count == 2);
    assert_memory_equal(error.cell, ((int64_t[]){2, 5}), 2 * sizeof(int64_t));
    assert_memory_equal(error.index, ((int64_t[]){2, 10}), 2 * sizeof(int64_t));
    assert_memory_equal(error.shape, ((int64_t[]){4, 10}), 2 * sizeof(int64_t));

    error = error_of("plan p(i: i32 = 7) -> r { let a = zeros(f32, 4, 10); let r = a[i]; }");
    assert_true(error.cell_rank == 0 && error.rank == 2 && error.index_count == 1);
    assert_int_equal(error.index[0], 7);
}

static void each_fault_has_its_kind(void **state) {
    (void)state;
    static const struct {
        lk_fault fault;
        int cell_rank;
        const char *source;
    } cases[] = {
        {LK_FAULT_ASSERT, 1, "kernel k() -> i32 over (i: 9) { assert i < 4, \"no\"; return i; }"},
        {LK_FAULT_ASSERT, 0, "plan p(n: i32 = 1) -> n { assert n < 0, \"no\"; }"},
        {LK_FAULT_SHAPE, 0, "kernel k(n: i32 = -1) -> i32 over (i: n) { return i; }"},
        {LK_FAULT_OVERFLOW, 0, "kernel k() -> (s: sum i32) over (i: 9) { emit 1 << 30 to s; }"},
        {LK_FAULT_NONE, 0, "kernel k("}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        lk_error error = error_of(cases[i].source);
        assert_int_equal(error.fault, cases[i].fault);
        assert_int_equal(error.cell_rank, cases[i].cell_rank);
        assert_string_equal(error.array, "");
    }
}

static void marks_give_the_hosts_places(void **state) {
    (void)state;
    static const struct {
        const char *source, *start;
    } cases[] = {{"#at 40 a.apl\nplan p(n: i32 = 1) -> n {\n#at 12:5 my \"b\".apl\r\n\n assert n < "
                  "0, \"no\";\n"
                  "#at 50 c.apl\n}",
                  "my \"b\".apl:12:5: error: no"},
                 {"#at 3 a.apl\n\nplan p() -> n { let n = m; }", "a.apl:3: error: "},
                 {"#at 3 a.apl\n#at\nplan p() -> n { let n = m; }", "<source>:3:25: error: "},
                 {"/*\n#at 3 a.apl\n*/ oops", "<source>:3:4: error: "},
                 {"#at a.apl\n", "<source>:1:1: error: expected '#at LINE FILE'"},
                 {"#at 3\n", "<source>:1:1: error: expected '#at LINE FILE'"},
                 {"#at 99999999999 a", "<source>:1:5: error: this number is too large"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        error_of(cases[i].source);
        assert_memory_equal(lk_last_error(), cases[i].start, strlen(cases[i].start));
    }
    lk_error error = error_of(cases[0].source);
    assert_string_equal(error.file, "my \"b\".apl");
    assert_true(error.line == 12 && error.column == 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bad_index_has_its_array_and_cell),
                                       cmocka_unit_test(each_fault_has_its_kind),
                                       cmocka_unit_test(marks_give_the_hosts_places)};
    engine = engine_with((lk_engine_options){0});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(engine);
    return failures;
}
