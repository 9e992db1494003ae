/* Traces through the public API: their answers, their lifetimes, and their misuse. */
#include "tests/embedding/expect.h"
#include "tests/support/dice.h"
#include "tests/trace/host.h"

enum { FIELDS = 5 };

typedef struct Script {
    Host *host;
    Field fields[FIELDS];
    Number number;
    uint32_t clock;
} Script;

static void play_block(Script *script, Dice *dice, int depth);

/* Each round makes the same choices, apart from a rare slip. */
static void play_loop(Script *script, Dice *dice, int depth) {
    int rounds = dice_between(dice, 2, 9);
    int slip = dice_between(dice, 0, 30);
    Dice start = {dice_bits(dice)};
    for (int round = 0; round < rounds; round++)
        play_block(script, &(Dice){start.state + (round == slip)}, depth + 1);
}

static void play_block(Script *script, Dice *dice, int depth) {
    Host *host = script->host;
    for (int left = dice_between(dice, 1, 4); left > 0; left--) {
        Field *to = &DICE_PICK(dice, script->fields);
        Field *from = &DICE_PICK(dice, script->fields);
        Field other = DICE_PICK(dice, script->fields);
        switch (dice_between(dice, 0, depth < 3 ? 10 : 7)) {
        case 0: *to = mix(host, *from, other, script->number); break;
        case 1: *to = mix(host, *to, other, number(host, script->clock++)); break;
        case 2: *to = mix(host, *to, captured(host, script->clock++), number(host, 1)); break;
        case 3: *to = mix(host, *from, captured(host, 7), number(host, script->clock / 4)); break;
        case 4: cross(host, to, from); break;
        case 5: script->number = total(host, *from); break;
        case 6: *to = twice(host, *from, script->number); break;
        case 7: *to = *from, *from = other; break;
        default: play_loop(script, dice, depth);
        }
    }
}

static void random_traces_give_the_hosts_answer(void **state) {
    Host *host = *state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        begin_trace(host);
        Script script = {host, .number = number(host, 3)};
        for (uint32_t i = 0; i < FIELDS; i++)
            script.fields[i] = i % 2 ? captured(host, i) : host->input;
        Dice dice = {seed};
        for (int part = 0; part < 3; part++) {
            play_block(&script, &dice, 0);
            add_result(host, DICE_PICK(&dice, script.fields));
        }
        for (int i = 0; i < FIELDS; i++)
            add_result(host, script.fields[i]);
        lk_program_free(finish_and_check(host));
    }
}

static uint32_t first_element(lk_run *run, const char *result) {
    lk_view view;
    expect_ok(lk_run_result(run, result, &view));
    return *(const uint32_t *)view.data;
}

static void scalars_go_in_and_out_and_the_plan_outlives_its_makers(void **state) {
    Host *host = *state;
    Number k = {0};
    expect_ok(lk_trace_parameter(host->trace, "k", LK_U32, 0, &k.handle));
    lk_handle handles[] = {host->input.handle, host->input.handle};
    expect_ok(lk_trace_call(host->trace, callee(host, "mix"), handles, 2, handles, 1));
    expect_ok(lk_trace_result(host->trace, "by default", handles[0]));
    Field stepped = mix(host, host->input, host->input, k);
    expect_ok(lk_trace_result(host->trace, "total", total(host, stepped).handle));
    expect_ok(lk_trace_result(host->trace, "k", k.handle));
    lk_program *program = NULL;
    expect_ok(lk_trace_finish(host->trace, &program));
    lk_trace_free(host->trace);
    lk_program_free(host->kernels);
    host->trace = NULL;
    host->kernels = NULL;

    lk_plan *plan = NULL;
    expect_ok(lk_program_plan(program, "traced", &plan));
    lk_port port = {.size = sizeof port};
    assert_true(lk_plan_parameter(plan, 0, &port));
    assert_string_equal(port.declared, "u32[_]");
    lk_run *run = NULL;
    expect_ok(lk_run_create(plan, NULL, &run));
    lk_program_free(program);
    uint32_t input[] = {1, 10};
    expect_ok(lk_run_set(run, "input", &(lk_view){LK_U32, 1, {2}, input}));
    expect_ok(lk_run_set_number(run, "k", 100));
    expect_ok(lk_run_execute(run));
    assert_int_equal(first_element(run, "by default"), 37);
    assert_int_equal(first_element(run, "total"), 255);
    assert_int_equal(first_element(run, "k"), 100);
    lk_run_free(run);
}

static void a_trace_may_call_a_traced_plan(void **state) {
    Host *host = *state;
    Field once = twice(host, host->input, number(host, 1));
    add_result(host, once);
    lk_program *inner = finish_and_check(host);
    begin_trace(host);
    expect_ok(lk_trace_call(host->trace, lk_program_plan_at(inner, 0), &host->input.handle, 1,
                            &once.handle, 1));
    lk_program_free(inner);
    host->steps = 2;
    add_result(host, mix(host, once, once, number(host, 2)));
    lk_program_free(finish_and_check(host));
}

static void shapes_are_checked_when_the_plan_runs(void **state) {
    Host *host = *state;
    add_result(host, mix(host, host->input, captured(host, 1), number(host, 1)));
    lk_program *program = finish_and_check(host);
    lk_run *run = NULL;
    expect_ok(lk_run_create(lk_program_plan_at(program, 0), NULL, &run));
    expect_ok(lk_run_set(run, "input", &(lk_view){LK_U32, 1, {2}, host->input.cells}));
    assert_int_not_equal(lk_run_execute(run), LK_OK);
    assert_true(strstr(lk_last_error(), "mix") && strstr(lk_last_error(), "19"));
    lk_run_free(run);
    lk_program_free(program);
}

/* More rounds than a rehearsal follows in full. */
static void a_rolled_loop_may_change_a_shape(void **state) {
    enum { ROUNDS = 500 };
    Host *host = *state;
    static const char source[] =
        "kernel grow(a: u32[n] clamp) -> u32 over (i: n + 1) { return a[i - 1] + 1; }";
    lk_program *program = NULL;
    expect_ok(lk_compile(host->engine, source, sizeof source - 1, NULL, &program));
    lk_handle u = host->input.handle;
    for (int round = 0; round < ROUNDS; round++)
        expect_ok(lk_trace_call(host->trace, lk_program_plan_at(program, 0), &u, 1, &u, 1));
    expect_ok(lk_trace_result(host->trace, "u", u));
    lk_program_free(program);
    expect_ok(lk_trace_finish(host->trace, &program));

    uint32_t seed = 7;
    uint32_t grown[1 + ROUNDS];
    lk_run *run = NULL;
    expect_ok(lk_run_create(lk_program_plan_at(program, 0), NULL, &run));
    expect_ok(lk_run_set(run, "input", &(lk_view){LK_U32, 1, {1}, &seed}));
    expect_ok(lk_run_set_output(run, "u", &(lk_view){LK_U32, 1, {1 + ROUNDS}, grown}));
    expect_ok(lk_run_execute(run));
    assert_int_equal(grown[ROUNDS], 7 + ROUNDS);
    lk_run_free(run);
    lk_program_free(program);
}

static void handles_belong_to_one_live_trace(void **state) {
    Host *host = *state;
    lk_handle stale = host->input.handle;
    lk_handle made;
    begin_trace(host);
    expect_status(lk_trace_call(host->trace, callee(host, "total"), &stale, 1, &made, 1),
                  LK_ERROR_USAGE, "another trace");
    expect_status(lk_trace_result(host->trace, "r", stale), LK_ERROR_USAGE, "another trace");
    expect_status(lk_trace_result(host->trace, "r", (lk_handle){host->input.handle.trace, 99}),
                  LK_ERROR_USAGE, "handle");
    add_result(host, host->input);
    lk_program_free(finish_and_check(host));
    expect_status(
        lk_trace_call(host->trace, callee(host, "total"), &host->input.handle, 1, &made, 1),
        LK_ERROR_USAGE, "ended");
    lk_program *program = NULL;
    expect_status(lk_trace_finish(host->trace, &program), LK_ERROR_USAGE, "ended");
}

static void a_wrong_call_is_named_and_leaves_the_trace_whole(void **state) {
    Host *host = *state;
    lk_trace *trace = host->trace;
    lk_plan *kernel = callee(host, "mix");
    lk_handle u = host->input.handle;
    lk_handle k = number(host, 1).handle;
    lk_handle made[2];
    lk_program *program = NULL;
    expect_status(lk_trace_finish(trace, &program), LK_ERROR_USAGE, "no result");
    expect_status(lk_trace_call(trace, kernel, &u, 1, made, 1), LK_ERROR_ARGUMENT, "for 'b'");
    expect_status(lk_trace_call(trace, kernel, (lk_handle[]){u, k}, 2, made, 1), LK_ERROR_ARGUMENT,
                  "'b' of 'mix' is u32[n], but it was given a scalar u32");
    expect_status(lk_trace_call(trace, kernel, (lk_handle[]){u, u, k, k}, 4, made, 1),
                  LK_ERROR_ARGUMENT, "takes 3");
    expect_status(lk_trace_call(trace, kernel, (lk_handle[]){u, u}, 2, made, 2), LK_ERROR_ARGUMENT,
                  "1 result");
    expect_status(lk_trace_call(trace, NULL, NULL, 0, NULL, 0), LK_ERROR_USAGE, "null");
    expect_status(lk_trace_parameter(trace, "input", LK_F32, 1, made), LK_ERROR_ARGUMENT,
                  "already");
    expect_status(lk_trace_parameter(trace, "deep", LK_F32, 8, made), LK_ERROR_ARGUMENT, "8 axes");
    expect_status(lk_trace_constant(trace, &(lk_view){LK_F32, 1, {3}, NULL}, made), LK_ERROR_USAGE,
                  "no data");
    expect_status(lk_trace_constant(trace, &(lk_view){LK_F32, 1, {-3}, made}, made),
                  LK_ERROR_ARGUMENT, "-3");
    add_result(host, mix(host, host->input, host->input, number(host, 2)));
    lk_program_free(finish_and_check(host));
}

static void expect_refused_callee(Host *host, lk_engine *engine, lk_math math, const char *phrase) {
    static const char source[] = "kernel one() -> u32 over (i: 1) { return 1; }";
    lk_program *program = NULL;
    expect_ok(lk_compile(engine, source, sizeof source - 1,
                         &(lk_compile_options){sizeof(lk_compile_options), .math = math},
                         &program));
    lk_handle made;
    expect_status(lk_trace_call(host->trace, lk_program_plan_at(program, 0), NULL, 0, &made, 1),
                  LK_ERROR_USAGE, phrase);
    lk_program_free(program);
}

static void callees_share_the_engine_and_the_math_mode(void **state) {
    Host *host = *state;
    total(host, host->input);
    expect_refused_callee(host, host->engine, LK_MATH_STRICT, "math");
    lk_engine *other = NULL;
    expect_ok(lk_engine_create(NULL, &other));
    expect_refused_callee(host, other, LK_MATH_FAST, "another engine");
    lk_engine_free(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HOST_TEST(random_traces_give_the_hosts_answer),
        HOST_TEST(scalars_go_in_and_out_and_the_plan_outlives_its_makers),
        HOST_TEST(a_trace_may_call_a_traced_plan),
        HOST_TEST(shapes_are_checked_when_the_plan_runs),
        HOST_TEST(a_rolled_loop_may_change_a_shape),
        HOST_TEST(handles_belong_to_one_live_trace),
        HOST_TEST(a_wrong_call_is_named_and_leaves_the_trace_whole),
        HOST_TEST(callees_share_the_engine_and_the_math_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
