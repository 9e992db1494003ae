/* The kernels compute in integers, and are not symmetric, so any mix-up changes the answer. */
#include "tests/trace/host.h"

#include <stdlib.h>

#include "tests/embedding/expect.h"

static const char SOURCE[] =
    "kernel mix(a: u32[n] wrap, b: u32[n], k: u32 = 5) -> u32 over (i: n) {\n"
    "    return a[i - 1] * 3 + b[i] * 2 + k;\n"
    "}\n"
    "kernel cross(a: u32[n], b: u32[n] wrap) -> (u32, u32) over (i: n) {\n"
    "    return (a[i] + b[i + 1], a[i] * 5 - b[i] * 2);\n"
    "}\n"
    "kernel total(a: u32[n]) -> (all: sum u32) over (i: n) { emit a[i] to all; }\n"
    "plan twice(a: u32[n], k: u32) -> a { for t in 0..2 { a = mix(a, a, k); } }\n";

void begin_trace(Host *host) {
    lk_trace_free(host->trace);
    host->result_count = 0;
    host->steps = 0;
    expect_ok(lk_trace_create(host->engine, "traced", &host->trace));
    expect_ok(lk_trace_parameter(host->trace, "input", LK_U32, 1, &host->input.handle));
}

int host_create(void **state) {
    Host *host = calloc(1, sizeof(Host));
    const lk_engine_options plain = {sizeof plain, .threads = 2, .compile_first = true};
    expect_ok(lk_engine_create(*state ? *state : &plain, &host->engine));
    *state = host;
    expect_ok(lk_compile(host->engine, SOURCE, sizeof SOURCE - 1, NULL, &host->kernels));
    for (uint32_t i = 0; i < CELLS; i++)
        host->input.cells[i] = i * i + 1;
    begin_trace(host);
    return 0;
}

int host_free(void **state) {
    Host *host = *state;
    lk_engine_free(host->engine);
    lk_program_free(host->kernels);
    lk_trace_free(host->trace);
    free(host);
    return 0;
}

lk_plan *callee(Host *host, const char *name) {
    lk_plan *plan = NULL;
    expect_ok(lk_program_plan(host->kernels, name, &plan));
    return plan;
}

Number number(Host *host, uint32_t value) {
    Number made = {.value = value};
    expect_ok(lk_trace_constant(host->trace, &(lk_view){LK_U32, .data = &value}, &made.handle));
    return made;
}

Field captured(Host *host, uint32_t seed) {
    Field made;
    for (uint32_t i = 0; i < CELLS; i++)
        made.cells[i] = seed * 2654435761U + i;
    expect_ok(
        lk_trace_constant(host->trace, &(lk_view){LK_U32, 1, {CELLS}, made.cells}, &made.handle));
    return made;
}

static Field mixed(Field a, Field b, uint32_t k) {
    Field made = {0};
    for (int i = 0; i < CELLS; i++)
        made.cells[i] = a.cells[(i + CELLS - 1) % CELLS] * 3 + b.cells[i] * 2 + k;
    return made;
}

Field mix(Host *host, Field a, Field b, Number k) {
    Field made = mixed(a, b, k.value);
    expect_ok(lk_trace_call(host->trace, callee(host, "mix"),
                            (lk_handle[]){a.handle, b.handle, k.handle}, 3, &made.handle, 1));
    host->steps++;
    return made;
}

void cross(Host *host, Field *a, Field *b) {
    lk_handle handles[] = {a->handle, b->handle};
    expect_ok(lk_trace_call(host->trace, callee(host, "cross"), handles, 2, handles, 2));
    Field first = {.handle = handles[0]};
    Field second = {.handle = handles[1]};
    for (int i = 0; i < CELLS; i++) {
        first.cells[i] = a->cells[i] + b->cells[(i + 1) % CELLS];
        second.cells[i] = a->cells[i] * 5 - b->cells[i] * 2;
    }
    *a = first;
    *b = second;
    host->steps++;
}

Number total(Host *host, Field a) {
    Number made = {0};
    for (int i = 0; i < CELLS; i++)
        made.value += a.cells[i];
    expect_ok(lk_trace_call(host->trace, callee(host, "total"), &a.handle, 1, &made.handle, 1));
    host->steps++;
    return made;
}

Field twice(Host *host, Field a, Number k) {
    Field once = mixed(a, a, k.value);
    Field made = mixed(once, once, k.value);
    expect_ok(lk_trace_call(host->trace, callee(host, "twice"), (lk_handle[]){a.handle, k.handle},
                            2, &made.handle, 1));
    host->steps += 2;
    return made;
}

#define RESULT_NAME(index) ((char[]){(char)('a' + (index)), '\0'})

void add_result(Host *host, Field field) {
    expect_ok(lk_trace_result(host->trace, RESULT_NAME(host->result_count), field.handle));
    host->expected[host->result_count++] = field;
}

static void check_on(Host *host, lk_plan *plan, lk_backend backend) {
    lk_run *run = NULL;
    expect_ok(
        lk_run_create(plan, &(lk_run_options){sizeof(lk_run_options), .backend = backend}, &run));
    expect_ok(lk_run_set(run, "input", &(lk_view){LK_U32, 1, {CELLS}, host->input.cells}));
    expect_ok(lk_run_execute(run));
    for (int i = 0; i < host->result_count; i++) {
        lk_view view;
        expect_ok(lk_run_result(run, RESULT_NAME(i), &view));
        assert_memory_equal(view.data, host->expected[i].cells, sizeof host->expected[i].cells);
    }
    lk_report report = {.size = sizeof report};
    expect_ok(lk_run_report(run, &report));
    assert_int_equal(report.steps, host->steps);
    lk_run_free(run);
}

lk_program *finish_and_check(Host *host) {
    lk_program *program = NULL;
    expect_ok(lk_trace_finish(host->trace, &program));
    check_on(host, lk_program_plan_at(program, 0), LK_BACKEND_REFERENCE);
    check_on(host, lk_program_plan_at(program, 0), LK_BACKEND_CPU);
    return program;
}
