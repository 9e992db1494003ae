/* The walks are on a backend that asks for the CPU's passes, and runs nothing. */
#include "export/survey.h"

#include <string.h>

#include "backends/cpu/cpu.h"
#include "export/samples.h"
#include "runtime/run.h"

/* A walk ends here. Later rounds of a loop are like the first. */
enum { MOST_STEPS = 1500, MOST_READS = 1 << 12 };

/* What all that a plan reads of its arrays comes to, so that each way from a test is taken. */
static const double GUESSES[] = {1e6, 1, 0};

typedef struct Survey {
    Backend backend;
    Export *job;
    lk_program *program;
    Error *error;
    Walker *walker;
    StopFlag stop;
    double guess;
    int steps, reads;
} Survey;

static void cut_short(Survey *survey) {
    error_throw(survey->error, LK_ERROR_CANCELLED, NOWHERE, "the walk was cut short");
}

static void count_steps(Backend *backend, Graph *graph) {
    Survey *survey = (Survey *)backend;
    if ((survey->steps += graph->sources.count) > MOST_STEPS)
        cut_short(survey);
}

static void guess_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                           void *into) {
    (void)first;
    Survey *survey = (Survey *)backend;
    if (count > 1) /* an item of a stream, which nobody will look at */
        return;
    scalar_store(value->type, into,
                 scalar_cast(value->type, LK_F64, (Scalar){.f64 = survey->guess}));
    if (++survey->reads > MOST_READS)
        cut_short(survey);
}

static void begin(Backend *backend, Result *results, int count) {
    (void)backend, (void)results, (void)count;
}

static void do_nothing(Backend *backend) {
    (void)backend;
}

static bool admit_all(void *context, const Derivation *derivation) {
    (void)context, (void)derivation;
    return true;
}

/* A sample that does not suit the plan just ends its walk early. */
static void walk_sample(Survey *survey, const Function *plan, const Argument *sample) {
    Result *results = NEW_ARRAY(survey->job->arena, Result, plan->results.count);
    for (int i = 0; i < COUNT_OF(GUESSES) && (i == 0 || survey->reads); i++) {
        survey->guess = GUESSES[i];
        survey->steps = survey->reads = 0;
        Execution execution = {plan,
                               sample,
                               results,
                               &survey->backend,
                               &survey->stop,
                               &survey->program->derived,
                               .take_item = ignore_item};
        if (walk(survey->walker, &execution) == LK_ERROR_INTERNAL)
            error_rethrow(survey->error);
    }
}

static void walk_samples(Survey *survey, const Function *plan, SampleList samples) {
    FOR_EACH (sample, samples)
        walk_sample(survey, plan, *sample);
}

/* Returns whether the plan has any. */
static bool walk_examples(Survey *survey, const lk_plan *plan) {
    const Export *job = survey->job;
    bool has_example = false;
    for (int i = 0; i < job->options.example_count; i++) {
        const lk_run *example = job->options.examples[i];
        if (strcmp(lk_plan_name(plan), lk_plan_name(example->plan)) != 0)
            continue;
        walk_samples(
            survey, plan->function,
            sample_arguments(job->arena, plan->function, example->arguments, example->is_set));
        has_example = true;
    }
    return has_example;
}

/* Examples come first, since a kernel has only so many versions. */
static void walk_plans(void *context) {
    Survey *survey = context;
    Arena *arena = survey->job->arena;
    const lk_plan *plans = survey->program->plans.items;
    bool *has_example = NEW_ARRAY(arena, bool, survey->program->plans.count);
    FOR_EACH (plan, survey->program->plans)
        has_example[plan - plans] = walk_examples(survey, plan);
    FOR_EACH (plan, survey->program->plans) {
        if (!has_function(survey->job, plan))
            continue;
        walk_samples(survey, plan->function, sample_arguments(arena, plan->function, NULL, NULL));
        if (!has_example[plan - plans])
            walk_samples(survey, plan->function, sample_small_extents(arena, plan->function));
    }
}

void survey_plans(Export *job, int level) {
    Error *error = job->arena->error;
    Survey survey = {{.begin = begin,
                      .run = count_steps,
                      .read = guess_elements,
                      .deliver = do_nothing,
                      .end = do_nothing},
                     job,
                     job->copies[level],
                     .error = error};
    survey.program->derived.admits = admit_all;
    lk_run_options options = {.lanes = job->target->levels[level].vector_bytes / 4};
    Backend *cpu =
        error_need(error, cpu_new(job->program->engine->machine, &options, error, &survey.stop));
    survey.backend.batch_steps = cpu->batch_steps;
    survey.backend.takes = cpu->takes;
    survey.backend.target = cpu->target;
    cpu->destroy(cpu);

    survey.walker = error_need(error, walker_new(error));
    lk_status status = error_try(error, walk_plans, &survey);
    walker_free(survey.walker);
    if (status)
        error_rethrow(error);
}
