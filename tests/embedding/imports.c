/* How a host gives a program its imports, and takes what it prints. */
#include <stdio.h>

#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/embedding/scratch.h"

static lk_engine *engine;

static const char *find_import(void *context, const char *path, size_t *length) {
    static const char *const FILES[][2] = {
        {"lib/two.lk", "import \"../one.lk\"; const TWO = ONE + 1;"},
        {"one.lk", "const ONE = 1;"},
        {"faulty.lk", "\nconst X = nothing;"},
        {"ping.lk", "import \"pong.lk\";"},
        {"pong.lk", "import \"./ping.lk\";"}};
    (void)context;
    for (int i = 0; i < COUNT_OF(FILES); i++) {
        *length = strlen(FILES[i][1]);
        if (strcmp(path, FILES[i][0]) == 0)
            return FILES[i][1];
    }
    return NULL;
}

static bool keep_line(void *lines, const char *line) {
    size_t length = strlen(lines);
    (void)snprintf((char *)lines + length, 100 - length, "%s;", line);
    return length < 10;
}

/* `lines` gets what it prints. */
static lk_status run_with(lk_compile_options options, const char *source, char *lines) {
    lk_program *program = NULL;
    lk_run *run = NULL;
    options.size = sizeof options;
    lk_status status = lk_compile(engine, source, strlen(source), &options, &program);
    if (!status)
        status = run_of_program(
            program,
            &(lk_run_options){sizeof(lk_run_options), .context = lines, .on_print = keep_line},
            &run);
    status = status ? status : lk_run_execute(run);
    lk_run_free(run);
    lk_program_free(program);
    return status;
}

static void a_file_that_is_reached_twice_counts_once(void **state) {
    (void)state;
    char lines[100] = "";
    expect_ok(run_with((lk_compile_options){.find_import = find_import},
                       "import \"lib/two.lk\"; import \"one.lk\";\n"
                       "plan p(n: i32 = TWO) -> n { print \"sum\", n + ONE, 0.5, true; }",
                       lines));
    assert_string_equal(lines, "sum 3 0.5 true;");
}

static void errors_name_their_file(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"import \"faulty.lk\";", "faulty.lk:2:11"},
        {"import \"absent.lk\";", "cannot import absent.lk"},
        {"import \"ping.lk\";", "circular: ping.lk imports pong.lk imports ping.lk"},
        {"import \"one.lk\"; const ONE = 2;", "'ONE'"}};
    for (int i = 0; i < COUNT_OF(CASES); i++)
        expect_status(run_with((lk_compile_options){.find_import = find_import}, CASES[i][0], NULL),
                      LK_ERROR_COMPILE, CASES[i][1]);
}

static void files_are_read_only_on_request(void **state) {
    const char *source = "import \"seven.lk\"; plan p(n: i32 = SEVEN) -> n { print n; }";
    FILE *file = fopen(scratch_path(state, "seven.lk"), "w");
    assert_true(file &&
                fputs("\xEF\xBB\xBF"
                      "const SEVEN = 7;\r\n",
                      file) >= 0 &&
                fclose(file) == 0);
    char lines[100] = "";
    lk_compile_options options = {.name = scratch_path(state, "main.lk")};
    expect_status(run_with(options, source, lines), LK_ERROR_COMPILE, "no way to find imports");
    options.read_imports = true;
    expect_ok(run_with(options, source, lines));
    assert_string_equal(lines, "7;");
    expect_status(run_with(options, "import \".\";", lines), LK_ERROR_COMPILE, "not a file");
}

static void a_host_can_stop_a_run_from_its_lines(void **state) {
    (void)state;
    char lines[100] = "";
    expect_status(run_with((lk_compile_options){0},
                           "plan p(n: i32 = 50) -> n { for t in 0..n { print \"t\", t; } }", lines),
                  LK_ERROR_CANCELLED, "");
    assert_string_equal(lines, "t 0;t 1;t 2;t 3;");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_file_that_is_reached_twice_counts_once),
                                       cmocka_unit_test(errors_name_their_file),
                                       SCRATCH_TEST(files_are_read_only_on_request),
                                       cmocka_unit_test(a_host_can_stop_a_run_from_its_lines)};
    engine = engine_with((lk_engine_options){0});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(engine);
    return failures;
}
