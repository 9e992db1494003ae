#include "tests/support/check.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "tests/support/cases.h"
#include "tests/support/enlarge.h"
#include "tests/support/outcome.h"
#include "tests/support/views.h"

/* How far a result may be from a value written after `~`. */
static const double F32_TOLERANCE = 1e-6, F64_TOLERANCE = 1e-14;

typedef struct Check {
    Checker *checker;
    const Source *source;
    Arena file_arena, arena; /* the second lasts for one case */
    lk_math math;
    lk_program *plain;   /* for the cases with no defines, which share its machine code */
    lk_program *defined; /* for the present case */
    int faults;
} Check;

lk_engine *test_engine(const char *adapter) {
    lk_engine_options options = {
        .size = sizeof options, .threads = MOST_THREADS, .no_cache = true, .adapter = adapter};
    lk_engine *engine = NULL;
    if (lk_engine_create(&options, &engine) != LK_OK)
        fprintf(stderr, "%s\n", lk_last_error());
    return engine;
}

static void need_success(Check *check, lk_status status) {
    if (status != LK_OK)
        error_throw(check->arena.error, status, NOWHERE, "%s", lk_last_error());
}

static lk_plan *plan_of(Check *check, const Case *test) {
    lk_program **program = test->defines.count ? &check->defined : &check->plain;
    if (!*program)
        need_success(check, case_compile(check->checker->engine, test, check->math, program));
    lk_plan *plan = NULL;
    need_success(check, lk_program_plan(*program, test->plan, &plan));
    return plan;
}

static NamedViews arguments_of(Arena *arena, const Case *test, const lk_plan *plan) {
    NamedViews arguments = {0};
    FOR_EACH (binding, test->arguments) {
        lk_type type = parameter_type(plan, binding->name);
        lk_view view = literal_view(arena, &binding->literal, type, binding->name);
        PUSH(arena, arguments, (Named){binding->name, view});
    }
    return arguments;
}

static const char *wrong_result(Arena *arena, const Binding *binding, const Outcome *outcome) {
    const lk_view *actual = named_view(&outcome->results, binding->name);
    if (!actual)
        return " is no result";
    if (binding->type && strcmp(binding->type, lk_type_name(actual->type)) != 0)
        return text_format(arena, " is %s, not %s", lk_type_name(actual->type), binding->type);
    lk_view expected = literal_view(arena, &binding->literal, actual->type, binding->name);
    double tolerance = view_of_parts(*actual).type == LK_F32 ? F32_TOLERANCE : F64_TOLERANCE;
    return view_difference(arena, &expected, actual, binding->approximate ? tolerance : 0);
}

static const char *unmet_expectation(Arena *arena, const Case *test, const Outcome *outcome) {
    bool refused = outcome->status == LK_ERROR_RUN || outcome->status == LK_ERROR_ARGUMENT;
    FOR_EACH (phrase, test->phrases)
        if (!refused || !strstr(outcome->message, *phrase))
            return text_format(arena, "expected an error with \"%s\", but got: %s\n%s", *phrase,
                               lk_status_name(outcome->status), outcome->message);
    if (outcome->status != LK_OK)
        return refused && (test->phrases.count || test->may_fail) ? NULL : outcome->message;
    if (test->printed && strcmp(test->printed, outcome->printed) != 0)
        return text_format(arena, "printed:\n%sinstead of:\n%s", outcome->printed, test->printed);
    FOR_EACH (binding, test->results) {
        const char *wrong = wrong_result(arena, binding, outcome);
        if (wrong)
            return text_format(arena, "%s%s", binding->name, wrong);
    }
    return NULL;
}

/* Returns whether there was a fault. */
static bool report(Check *check, const Case *test, const Configuration *configuration,
                   const char *fault) {
    if (!fault)
        return false;
    fprintf(stderr, "%s:%d: %s%s, %s math, on %s:\n%s\n", check->source->name,
            place_position(test->place).line, test->plan, test->shape,
            check->math == LK_MATH_FAST ? "fast" : "strict",
            configuration_text(&check->arena, configuration), fault);
    check->faults++;
    return true;
}

/* A plan's cases share a turn, and so their code. Its two math modes have different turns. */
static int turn_of(const Check *check, const Case *test) {
    int turn = (int)check->math;
    for (const char *letter = test->plan; *letter; letter++)
        turn += (unsigned char)*letter;
    return check->checker->takes_turns ? turn : EVERY_TURN;
}

static Configurations configurations_of(Check *check, const Case *test, int turn) {
    if (check->checker->only_interprets)
        return interpreter_configurations(&check->arena);
    return check->checker->webgpu
               ? webgpu_configurations(&check->arena, test->uses ? EVERY_TURN : turn)
               : cpu_configurations(&check->arena, turn, &test->forced);
}

/* The math mode changes no code for a plan that has only integers, and compiling takes time. */
static bool has_floats(lk_plan *plan) {
    lk_run *run = NULL;
    char *listing = NULL;
    bool found = lk_run_create(plan, NULL, &run) != LK_OK ||
                 lk_run_listing(run, LK_LISTING_IR, NULL, &listing) != LK_OK ||
                 strstr(listing, "f32") || strstr(listing, "f64");
    lk_text_free(listing);
    lk_run_free(run);
    return found;
}

static void check_case(Check *check, const Case *test, int turn) {
    Arena *arena = &check->arena;
    lk_plan *plan = plan_of(check, test);
    NamedViews arguments = arguments_of(arena, test, plan);
    Outcome reference = outcome_of(arena, plan, &arguments, &REFERENCE_CONFIGURATION, NULL);
    check->checker->runs++;
    check->checker->failed += reference.status != LK_OK;
    if (report(check, test, &REFERENCE_CONFIGURATION, unmet_expectation(arena, test, &reference)))
        return;
    if (check->math == LK_MATH_STRICT && !test->strict_only && !has_floats(plan))
        return;
    Configurations configurations = configurations_of(check, test, turn);
    bool skips_passes =
        turn == EVERY_TURN ? test->skips_passes && !test->uses : test->is_out_of_turn;
    unsigned applied = 0;
    FOR_EACH (configuration, configurations) {
        if (skips_passes && configuration->options.forced & LK_SPECIALISE)
            continue;
        /* Unrolling every short axis makes shaders that lavapipe compiles for minutes. */
        if (check->checker->webgpu && !(test->uses & (LK_UNROLL | LK_LAYOUT)))
            configuration->options.forced &= ~LK_UNROLL;
        Outcome outcome = outcome_of(arena, plan, &arguments, configuration, &reference);
        check->checker->applied |= applied |= outcome.applied;
        if (check->checker->is_chaotic &&
            (outcome.status == LK_OK || outcome.status == LK_ERROR_RUN))
            continue;
        if (check->checker->opengl && outcome.status == LK_ERROR_UNAVAILABLE &&
            strstr(outcome.message, "64, a feature that the GPU"))
            return;
        if (report(check, test, configuration,
                   outcome_difference(arena, &reference, &outcome, configuration->tolerance)) ||
            check->checker->opengl)
            return;
    }
    unsigned unused = check->checker->webgpu || skips_passes ? 0 : test->uses & ~applied;
    if (unused && turn != EVERY_TURN) { /* it may apply at another width */
        check_case(check, test, EVERY_TURN);
        return;
    }
    report(check, test, &(Configuration){0},
           unused ? text_format(arena, "no configuration used %s", optimisation_name(unused))
                  : NULL);
}

static void check_enlarged(Check *check, Case *test) {
    Arena *arena = &check->arena;
    lk_plan *plan = plan_of(check, test);
    if (!enlarge_arguments(test, plan))
        return;
    NamedViews arguments = arguments_of(arena, test, plan);
    Configurations configurations = large_configurations(arena);
    Outcome plain = outcome_of(arena, plan, &arguments, configurations.items, NULL);
    check->checker->runs++;
    check->checker->failed += plain.status != LK_OK;
    for (int i = 1; i < configurations.count && plain.status != LK_ERROR_TIMEOUT; i++) {
        Outcome outcome = outcome_of(arena, plan, &arguments, &configurations.items[i], &plain);
        check->checker->applied |= outcome.applied;
        if (outcome.status != LK_ERROR_TIMEOUT)
            report(check, test, &configurations.items[i],
                   outcome_difference(arena, &plain, &outcome, 0));
    }
}

static bool applies(const Check *check, const Case *test) {
    /* ThreadSanitizer makes a run ten times slower, so it gets a third of a sweep's shapes. */
    if (SEEKS_RACES && check->checker->takes_turns && test->skips_passes)
        return false;
    if (check->checker->webgpu && (test->cpu_only || check->math == LK_MATH_STRICT))
        return false;
    return check->math == LK_MATH_FAST ? !test->strict_only : !test->fast_only;
}

static void forget(lk_program **program) {
    lk_program_free(*program);
    *program = NULL;
}

static void check_cases(void *context) {
    Check *check = context;
    Cases cases = cases_read(&check->file_arena, check->source);
    for (check->math = LK_MATH_FAST; check->math <= LK_MATH_STRICT; check->math++) {
        FOR_EACH (test, cases) {
            if (applies(check, test) && check->checker->enlarges)
                check_enlarged(check, test);
            else if (applies(check, test))
                check_case(check, test, turn_of(check, test));
            forget(&check->defined);
            arena_reset(&check->arena);
        }
        forget(&check->plain);
    }
}

int check_source(Checker *checker, const Source *source) {
    Error error = {0};
    Check check = {.checker = checker,
                   .source = source,
                   .file_arena = {.error = &error},
                   .arena = {.error = &error}};
    if (error_try(&error, check_cases, &check) != LK_OK) {
        fprintf(stderr, "%s\n", error.message);
        check.faults++;
    }
    forget(&check.plain);
    forget(&check.defined);
    arena_free(&check.arena);
    arena_free(&check.file_arena);
    return check.faults;
}
