#include "tests/examples/fixture.h"

#include <string.h>

#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"

static Error error;
static Arena arena = {.error = &error};
static Dice dice;
static lk_engine *engine;
static lk_program *program;
static lk_plan *plan;
static NamedViews arguments;
static Outcome outcome;

int fixture_setup(void **state) {
    (void)state;
    engine = test_engine(NULL);
    return engine ? 0 : -1;
}

int fixture_teardown(void **state) {
    (void)state;
    lk_program_free(program);
    lk_engine_free(engine);
    arena_free(&arena);
    program = NULL;
    return 0;
}

static void read_source(void *context) {
    Source *source = context;
    *source = file_read(&arena, source->name);
}

void example_open(const char *name, const char *plan_name, lk_math math) {
    lk_program_free(program);
    program = NULL;
    arguments.count = 0;
    Source source = {.name = text_format(&arena, SOURCE_DIR "/examples/%s.lk", name)};
    if (error_try(&error, read_source, &source) != LK_OK)
        fail_msg("%s", error.message);
    lk_compile_options options = {.size = sizeof options, .name = source.name, .math = math};
    if (lk_compile(engine, source.text, strlen(source.text), &options, &program) != LK_OK ||
        lk_program_plan(program, plan_name, &plan) != LK_OK)
        fail_msg("%s", lk_last_error());
}

lk_view example_array(lk_type type, const int *shape) {
    lk_view like = {.type = type};
    for (; shape[like.rank]; like.rank++)
        like.shape[like.rank] = shape[like.rank];
    return view_zeros(&arena, like);
}

lk_view example_noise(lk_view array) {
    for (int64_t i = 0; i < view_count(&array); i++)
        view_set(&array, i, dice_fraction(&dice));
    return array;
}

void example_set(const char *parameter, lk_view array) {
    PUSH(&arena, arguments, (Named){parameter, view_copy(&arena, &array)});
}

void example_set_number(const char *parameter, double number) {
    lk_view scalar = ARRAY(parameter_type(plan, parameter), 0);
    view_set(&scalar, 0, number);
    example_set(parameter, scalar);
}

void example_execute(void) {
    Configuration threaded = {.options = {.threads = 2, .grain = 64}};
    outcome = outcome_of(&arena, plan, &arguments, &threaded, NULL);
    if (outcome.status != LK_OK)
        fail_msg("%s", outcome.message);
    Outcome reference = outcome_of(&arena, plan, &arguments, &REFERENCE_CONFIGURATION, NULL);
    const char *difference = outcome_difference(&arena, &reference, &outcome, 0);
    if (difference)
        fail_msg("against the interpreter, %s", difference);
}

lk_view example_result(const char *name) {
    const lk_view *result = named_view(&outcome.results, name);
    assert_non_null(result);
    return result ? *result : (lk_view){0};
}

double example_number(const char *name) {
    return at(example_result(name), 0);
}

void assert_result(const char *name, lk_view expected, double tolerance) {
    lk_view actual = example_result(name);
    const char *difference = view_difference(&arena, &expected, &actual, tolerance);
    if (difference)
        fail_msg("%s%s", name, difference);
}
