/* What the machine or LLVM cannot do is an error with a cause, and the host lives on. */
#include <sys/prctl.h>

#include "base/numbers.h"
#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

static const char RAMP[] = "kernel ramp() -> f32 over (i: 999) { return f32(i); }";

static void an_unknown_processor_is_refused(void **state) {
    (void)state;
    static const char *const targets[] = {"x86_64-linux-gnu:icelake", "x86_64-linux-gnu:i486",
                                          "aarch64-linux-gnu:skylake", "z80-linux-gnu"};
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    char *text = NULL;
    expect_ok(run_from_source(engine, RAMP, NULL, &run));
    for (int i = 0; i < COUNT_OF(targets); i++)
        expect_status(lk_run_listing(run, LK_LISTING_ASSEMBLY, targets[i], &text), LK_ERROR_USAGE,
                      i < 3 ? strchr(targets[i], ':') + 1 : "z80");
    expect_ok(lk_run_listing(run, LK_LISTING_ASSEMBLY, "x86_64-linux-gnu:icelake-server", &text));
    lk_text_free(text);
    lk_run_free(run);
    lk_engine_free(engine);
}

static int run_without_executable_memory(void *context) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, OLD_KERNEL = 77 };
    (void)context;
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
        return OLD_KERNEL;
    lk_run *run = NULL;
    run_from_source(engine_with((lk_engine_options){0}), RAMP, NULL, &run);
    return lk_run_execute(run) == LK_OK || !strstr(lk_last_error(), "executable");
}

static void denied_executable_memory_is_named(void **state) {
    (void)state;
    int status = status_of_child(run_without_executable_memory, NULL);
    if (status == 77) /* before Linux 6.3, a process cannot deny it to itself */
        skip();
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unknown_processor_is_refused),
                                       cmocka_unit_test(denied_executable_memory_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
