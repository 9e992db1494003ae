/* The child of a fork can compile and run, whatever the parent's other threads were doing. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

typedef struct Parent {
    lk_engine *engine;
    lk_program *_Atomic program;
    lk_run *started;
    atomic_bool finished;
    lk_status status;
} Parent;

static int use_what_was_inherited(void *context) {
    Parent *parent = context;
    lk_status status = sample_run(parent->program, 0, SHARED_RUN());
    status = status ? status : sample_round(parent->engine, 1, SHARED_RUN(.timeout = 1000));
    lk_program_free(parent->program);
    lk_engine_free(parent->engine);
    return (int)status;
}

static int use_a_new_engine(void *context) {
    (void)context;
    return (int)sample_round(engine_with((lk_engine_options){.threads = 2}), 2, SHARED_RUN());
}

static void start_parent(Parent *parent) {
    parent->engine = engine_with((lk_engine_options){.threads = 3});
    lk_program *program = NULL;
    expect_ok(sample_compile(parent->engine, 0, &program));
    parent->program = program;
}

static void end_parent(Parent *parent) {
    expect_ok(sample_run(parent->program, 0, SHARED_RUN()));
    lk_program_free(parent->program);
    lk_engine_free(parent->engine);
}

static void after_a_run(void **state) {
    (void)state;
    Parent parent = {0};
    start_parent(&parent);
    expect_ok(sample_run(parent.program, 0, SHARED_RUN()));
    assert_int_equal(status_of_child(use_what_was_inherited, &parent), LK_OK);
    assert_int_equal(status_of_child(use_a_new_engine, NULL), LK_OK);
    end_parent(&parent);
}

static void *compile_and_run(void *context) {
    Parent *parent = context;
    for (int round = 0; !parent->finished && !parent->status; round++)
        parent->status = round % 2 ? sample_round(parent->engine, round, SHARED_RUN())
                                   : sample_run(parent->program, 0, SHARED_RUN());
    return NULL;
}

static void while_another_thread_compiles_and_runs(void **state) {
    (void)state;
    Parent parent = {0};
    start_parent(&parent);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, compile_and_run, &parent), 0);
    int status = LK_OK;
    for (int round = 0; round < 8 && status == LK_OK; round++) {
        usleep(1500);
        status = status_of_child(use_what_was_inherited, &parent);
    }
    parent.finished = true;
    pthread_join(other, NULL);
    assert_int_equal(status, LK_OK);
    assert_int_equal(parent.status, LK_OK);
    end_parent(&parent);
}

static int wait_for_parents_run(void *context) {
    Parent *parent = context;
    lk_status status = lk_run_poll(parent->started, 1000) ? lk_run_wait(parent->started) : LK_OK;
    lk_run_free(parent->started);
    return status == LK_ERROR_CANCELLED ? use_what_was_inherited(parent) : -1;
}

static void a_started_run_goes_on_in_the_parent_alone(void **state) {
    (void)state;
    Parent parent = {0};
    start_parent(&parent);
    expect_ok(run_from_source(parent.engine,
                              "plan idle(v: u32 = 0) -> v { while v != 1 { v += 2; } }",
                              SHARED_RUN(.timeout = 1000), &parent.started));
    expect_ok(lk_run_start(parent.started));
    assert_false(lk_run_poll(parent.started, 0.02));
    assert_int_equal(status_of_child(wait_for_parents_run, &parent), LK_OK);
    assert_false(lk_run_poll(parent.started, 0));
    lk_run_free(parent.started);
    end_parent(&parent);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_run),
        cmocka_unit_test(while_another_thread_compiles_and_runs),
        cmocka_unit_test(a_started_run_goes_on_in_the_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
