/* Sources as editors and word processors save them. */
#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static lk_engine *engine;

static void harmless_differences_give_the_same_result(void **state) {
    (void)state;
    static const char *const sources[] = {
        "plan p() -> v {\n    // six\n    let v = 2 * 3;\n}\n",
        "plan p() -> v {\r\n    // six\r\n    let v = 2 * 3;\r\n}\r\n",
        "plan p() -> v {\r    // six\r    let v = 2 * 3;\r}\r",
        (BYTE_ORDER_MARK "plan p() -> v {\n    let v = 2 * 3;\n}\n"),
        "plan\tp() -> v {\n\tlet v =\t2 * 3;\n}\n",
        "plan p() -> v {\n    // Schrödinger’s ∂u/∂t − é\n    let v = 2 * 3;\n}\n",
        "plan p() -> v {\n    // in Latin-1: Schr\xF6ss\xE9\n    let v = 2 * 3;\n}\n",
        "plan p() -> v {\n    let v = 2 * 3;\n} // no last newline",
    };
    for (int i = 0; i < COUNT_OF(sources); i++) {
        lk_run *run = NULL;
        expect_ok(run_from_source(engine, sources[i], NULL, &run));
        expect_ok(lk_run_execute(run));
        lk_view result;
        expect_ok(lk_run_result(run, "v", &result));
        assert_int_equal(*(int32_t *)result.data, 6);
        lk_run_free(run);
    }
}

static void expect_refusal(const char *source, size_t length, const char *phrase) {
    lk_program *program = NULL;
    expect_status(lk_compile(engine, source, length, NULL, &program), LK_ERROR_COMPILE, phrase);
    assert_non_null(strstr(lk_last_error_cause(NULL, NULL), phrase));
}

#define EXPECT_REFUSAL(source, phrase) expect_refusal(source, sizeof(source) - 1, phrase)

static void look_alikes_are_named(void **state) {
    (void)state;
    EXPECT_REFUSAL("plan p(v: i32) -> v { assert v > 0, “positive”; }", "quot");
    EXPECT_REFUSAL("plan p(v: i32) -> v { v = v − 1; }", "minus");
    EXPECT_REFUSAL("plan p(v: i32) -> v { v = v – 1; }", "dash");
    EXPECT_REFUSAL("\xFF\xFEp\0l\0a\0n\0", "UTF-16");
    EXPECT_REFUSAL("\xFE\xFF\0p\0l\0a\0n", "UTF-16");
    EXPECT_REFUSAL("p\0l\0a\0n\0", "UTF-16");
}

static void places_count_lines_and_characters(void **state) {
    (void)state;
    int line = 0;
    int column = 0;
    EXPECT_REFUSAL(BYTE_ORDER_MARK "const A = nope;", "nope");
    lk_last_error_cause(&line, &column);
    assert_true(line == 1 && column == 11);
    EXPECT_REFUSAL("// é\r\nplan p(v: i32) -> v { assert v > 0, \"é\"; v = nope; }\r\n", "nope");
    lk_last_error_cause(&line, &column);
    assert_true(line == 2 && column == 46);
    assert_null(strchr(lk_last_error(), '\r'));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(harmless_differences_give_the_same_result),
        cmocka_unit_test(look_alikes_are_named),
        cmocka_unit_test(places_count_lines_and_characters),
    };
    engine = engine_with((lk_engine_options){0});
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(engine);
    return failed;
}
