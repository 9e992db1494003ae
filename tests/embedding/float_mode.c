/* The host's floating-point mode neither changes a result nor is changed, on any of its threads. */
#include <fenv.h>
#include <pthread.h>

#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { CELLS = 200 };

/* It rounds, overflows, divides by zero and makes subnormals, when compiled and when run. */
static const char SOURCE[] =
    "const THIRD = 1.0 / 3 + (0.3 - 0.25 - 0.05) * 1e15;\n"
    "kernel rough(by: f32) -> f32 over (i: 200) {\n"
    "    let v = f32(i) * THIRD + by;\n"
    "    return i % 4 == 0 ? v * 1e38 : i % 4 == 1 ? v / f32(i - 1) : i % 4 == 2 ? v * 1e-41 : "
    "sin(v);\n"
    "}\n"
    "plan go(a: f32) -> (u, total, seen) {\n"
    "    let u = rough(a / 7 + 0.1);\n"
    "    let total = sum(rough(a * 1e-39));\n"
    "    emit a to seen;\n"
    "}\n";

static void enter_odd_mode(void) {
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_INVALID);
}

static bool keeps_subnormals(void) {
    volatile float tiny = 1e-38F;
    volatile float half = tiny / 2;
    return half > 0;
}

static bool is_in_odd_mode(void) {
    volatile float one = 1;
    volatile float tiny = 1e-20F;
    return !fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_INVALID) && one + tiny > 1 &&
           keeps_subnormals();
}

typedef struct Loan {
    void (*work)(void *job, int i);
    void *job;
    bool restored;
} Loan;

static void *work_in_odd_mode(void *argument) {
    Loan *loan = argument;
    enter_odd_mode();
    loan->work(loan->job, 1);
    loan->restored = is_in_odd_mode();
    return NULL;
}

static int loans, faults;

static void lend_one_thread(void *context, int count, void (*work)(void *job, int i), void *job) {
    (void)context, (void)count;
    Loan loan = {work, job, false};
    pthread_t thread;
    if (pthread_create(&thread, NULL, work_in_odd_mode, &loan) == 0)
        pthread_join(thread, NULL);
    work(job, 0);
    loans++;
    faults += !loan.restored;
}

static bool check_mode_in_callback(void *context, const char *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
    faults += !keeps_subnormals();
    return true;
}

static void compute(uint32_t *bits, lk_lend_threads *lend, lk_math math, lk_backend backend,
                    bool odd) {
    if (odd)
        enter_odd_mode();
    lk_engine *engine = engine_with((lk_engine_options){.threads = 2, .lend = lend});
    const lk_compile_options options = {.size = sizeof options, .math = math};
    lk_program *program = NULL;
    expect_ok(lk_compile(engine, SOURCE, sizeof SOURCE - 1, &options, &program));
    lk_run *run = NULL;
    expect_ok(lk_run_create(lk_program_plan_at(program, 1),
                            SHARED_RUN(.backend = backend, .on_emit = check_mode_in_callback),
                            &run));
    expect_ok(lk_run_set_number(run, "a", 0.7));
    expect_ok(lk_run_set_output(run, "u", &(lk_view){LK_F32, 1, {CELLS}, bits}));
    expect_ok(lk_run_execute(run));
    lk_run_free(run);
    lk_program_free(program);
    lk_engine_free(engine);
    faults += odd ? !is_in_odd_mode() : !keeps_subnormals();
    fesetenv(FE_DFL_ENV);
}

static void check_modes(lk_lend_threads *lend, lk_backend backend) {
    for (lk_math math = LK_MATH_FAST; math <= LK_MATH_STRICT; math++) {
        uint32_t usual[CELLS];
        uint32_t odd[CELLS];
        compute(usual, NULL, math, backend, false);
        compute(odd, lend, math, backend, true);
        assert_memory_equal(usual, odd, sizeof usual);
        assert_int_equal(faults, 0);
    }
}

static void on_the_pool(void **state) {
    (void)state;
    check_modes(NULL, LK_BACKEND_CPU);
}

static void in_the_interpreter(void **state) {
    (void)state;
    check_modes(NULL, LK_BACKEND_REFERENCE);
}

static void on_lent_threads(void **state) {
    (void)state;
    check_modes(lend_one_thread, LK_BACKEND_CPU);
    assert_true(loans > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_pool),
        cmocka_unit_test(in_the_interpreter),
        cmocka_unit_test(on_lent_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
