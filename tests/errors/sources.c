/* Sources as editors save them, sources that strain the compiler, and bad overrides. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "tests/support/check.h"

static Error error;
static Arena arena = {.error = &error};
static lk_engine *engine;

/* The message, or "" if it compiles. `define` may be null. */
static const char *message_of(const char *source, size_t length, const char *define) {
    lk_compile_options options = {
        .size = sizeof options, .name = "a.lk", .defines = &define, .define_count = define != NULL};
    lk_program *program = NULL;
    lk_status status = lk_compile(engine, source, length, &options, &program);
    lk_program_free(program);
    return status == LK_OK ? "" : lk_last_error();
}

static void assert_refused(const char *source, const char *define, const char *phrase) {
    const char *message = message_of(source, strlen(source), define);
    if (!strstr(message, phrase))
        fail_msg("\"%s\" lacks \"%s\"", message, phrase);
}

static void line_ends_and_a_byte_order_mark_change_nothing(void **state) {
    (void)state;
    const char *whole = "a.lk:2:11: error: unknown name 'B'";
    assert_refused("// \u00e9\nconst A = B;\n", NULL, whole);
    assert_refused("\uFEFF// \u00e9\r\nconst A = B;\r\n", NULL, whole);
    assert_refused("// \u00e9\rconst A = B;", NULL, whole);
    assert_refused("\tconst A = B;\r\n", NULL, "\n  \tconst A = B;\n  \t          ^");
}

static void control_characters_are_spelt_out(void **state) {
    (void)state;
    assert_refused("/*\033[2J\xC2\x9B*/ const A = B; // \177\u00e9", NULL,
                   "\n  /*\\x1b[2J\\x9b*/ const A = B; // \\x7f\u00e9"
                   "\n                            ^");
    assert_refused("const A = 1;", "B\033=1", "'B\\x1b'");
}

static void utf_16_is_named(void **state) {
    (void)state;
    static const char SOURCE[] = "\xFF\xFE/\0/\0";
    assert_non_null(strstr(message_of(SOURCE, sizeof SOURCE - 1, NULL), "save it as UTF-8"));
}

static void bad_overrides_are_named(void **state) {
    (void)state;
    const char *source = "type real = f32; const RADIUS = 4; const LIMIT: u8 = 1;";
    assert_refused(source, "RADUIS=2", "'RADIUS'");
    assert_refused(source, "RADIUS", "NAME=VALUE");
    assert_refused(source, "RADIUS=2 +", "expected an expression");
    assert_refused(source, "LIMIT=300", "does not fit in u8");
    assert_refused(source, "real=double", "unknown type 'double'");
    assert_refused(source, "real=1", "must be a type");
}

static const char *repeated(const char *start, const char *part, int count) {
    Text text = {.arena = &arena};
    text_add(&text, "%s", start);
    for (int i = 0; i < count; i++)
        text_add(&text, "%s", part);
    return text_string(&text);
}

static void great_depth_and_length_are_refused(void **state) {
    (void)state;
    assert_refused(repeated("const A = ", "(", 100000), NULL, "nested too deeply");
    assert_refused(repeated("const A = ", "-", 100000), NULL, "nested too deeply");
    assert_refused(repeated("plan p() {", "if true {", 100000), NULL, "nested too deeply");
    assert_refused(repeated("const A = 1", " + 1", 100000), NULL, "too long");
}

static void inlining_cannot_grow_without_end(void **state) {
    (void)state;
    Text text = {.arena = &arena};
    text_add(&text, "kernel k(v: f32) -> f32 over (i: 1) { return f0(v); }\n");
    for (int i = 0; i < 40; i++)
        text_add(&text, "fn f%d(v: f32) -> f32 { return f%d(f%d(v)); }\n", i, i + 1, i + 1);
    text_add(&text, "fn f40(v: f32) -> f32 { return v * v; }\n");
    assert_refused(text_string(&text), NULL, "too large");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(control_characters_are_spelt_out),
        cmocka_unit_test(utf_16_is_named),
        cmocka_unit_test(bad_overrides_are_named),
        cmocka_unit_test(great_depth_and_length_are_refused),
        cmocka_unit_test(inlining_cannot_grow_without_end),
    };
    engine = test_engine(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(engine);
    arena_free(&arena);
    return failures;
}
