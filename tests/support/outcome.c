#include "tests/support/outcome.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/views.h"

enum { PATIENCE_SECONDS = 120 }; /* a hang fails its own case */

typedef struct Execution {
    Arena *arena;
    lk_plan *plan;
    const Configuration *configuration;
    lk_run *run;
    LIST(lk_view) fenced;
    LIST(struct Lent {
        const char *name;
        Spaced array;
        bool is_taken; /* an argument that is given up */
    })
    inputs, outputs;
    NamedViews emitted; /* each item, under its result's name */
    const char *printed;
} Execution;

const lk_view *named_view(const NamedViews *views, const char *name) {
    FOR_EACH (named, *views)
        if (strcmp(named->name, name) == 0)
            return &named->view;
    return NULL;
}

lk_type parameter_type(const lk_plan *plan, const char *name) {
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_parameter(plan, i, &port); i++)
        if (strcmp(port.name, name) == 0)
            return port.type;
    return LK_F32;
}

static const char *kept(Arena *arena, const char *text) {
    return arena_string(arena, text, strlen(text));
}

static bool take_item(void *context, const char *result, const lk_view *item) {
    Execution *execution = context;
    Arena *arena = execution->arena;
    PUSH(arena, execution->emitted, (Named){kept(arena, result), view_copy(arena, item)});
    return true;
}

static bool take_line(void *context, const char *line) {
    Execution *execution = context;
    execution->printed = text_format(execution->arena, "%s%s\n", execution->printed, line);
    return true;
}

static lk_status set_argument(Execution *execution, const Named *argument) {
    lk_view view = argument->view;
    Fence fence = execution->configuration->fence;
    if (execution->configuration->spacing && view.rank > 0) {
        Spaced array = spaced_copy(execution->arena, &view, execution->configuration->spacing);
        PUSH(execution->arena, execution->inputs, (struct Lent){argument->name, array, false});
        return lk_run_set_strided(execution->run, argument->name, &array.view, array.strides);
    }
    if (fence && view.rank > 0) {
        view = fenced_input(execution->arena->error, &view, fence);
        PUSH(execution->arena, execution->fenced, view);
    }
    return lk_run_set(execution->run, argument->name, &view);
}

static lk_status set_spaced_output(Execution *execution, const char *name, const lk_view *like) {
    Arena *arena = execution->arena;
    FOR_EACH (input, execution->inputs) {
        const lk_view *view = &input->array.view;
        if (input->is_taken || view->type != like->type || view->rank != like->rank ||
            memcmp(view->shape, like->shape, sizeof(int64_t) * (size_t)like->rank) != 0)
            continue;
        input->is_taken = true;
        PUSH(arena, execution->outputs, (struct Lent){name, input->array, false});
        return lk_run_give_up(execution->run, input->name, name);
    }
    Spaced array = spaced_rubbish(arena, like, execution->configuration->spacing);
    PUSH(arena, execution->outputs, (struct Lent){name, array, false});
    return lk_run_set_output_strided(execution->run, name, &array.view, array.strides);
}

/* A run that fails has no shapes to go by, so each result takes the argument of its own name. */
static void give_up_namesakes(Execution *execution) {
    FOR_EACH (input, execution->inputs)
        lk_run_give_up(execution->run, input->name, input->name);
}

static lk_status set_outputs(Execution *execution, const Outcome *model) {
    lk_status status = LK_OK;
    lk_port port = {.size = sizeof port};
    for (int i = 0; status == LK_OK && lk_plan_result(execution->plan, i, &port); i++) {
        const lk_view *like = named_view(&model->results, port.name);
        if (!like || port.rank == 0 ||
            (port.streamed &&
             (execution->configuration->streamed || execution->configuration->spacing)))
            continue;
        if (execution->configuration->spacing) {
            status = set_spaced_output(execution, port.name, like);
            continue;
        }
        lk_view view =
            fenced_output(execution->arena->error, like, execution->configuration->fence);
        PUSH(execution->arena, execution->fenced, view);
        status = lk_run_set_output(execution->run, port.name, &view);
    }
    return status;
}

/* In memory, so that no save waits for a disk. */
static const char *checkpoint_path(Arena *arena, const char *suffix) {
    return text_format(arena, "/dev/shm/lockstep-test-%d%s", (int)gettid(), suffix);
}

static lk_status execute_in_parts(Execution *execution) {
    lk_status status = LK_ERROR_CANCELLED;
    for (int left = execution->configuration->suspensions;
         left >= 0 && status == LK_ERROR_CANCELLED; left--) {
        if (left)
            lk_run_suspend(execution->run);
        execution->emitted.count = 0;
        status = lk_run_execute(execution->run);
    }
    unlink(checkpoint_path(execution->arena, "")); /* which a failed run leaves */
    unlink(checkpoint_path(execution->arena, ".items"));
    return status;
}

static lk_status execute(Execution *execution, const NamedViews *arguments, const Outcome *model) {
    lk_run_options options = execution->configuration->options;
    options.size = sizeof options;
    options.timeout = PATIENCE_SECONDS;
    options.on_emit = execution->configuration->streamed ? take_item : NULL;
    options.on_print = take_line;
    options.context = execution;
    if (execution->configuration->suspensions) {
        options.checkpoint = checkpoint_path(execution->arena, "");
        options.checkpoint_every = 1e-4;
    }
    lk_status status = lk_run_create(execution->plan, &options, &execution->run);
    for (int i = 0; status == LK_OK && i < arguments->count; i++)
        status = set_argument(execution, &arguments->items[i]);
    if (status == LK_OK && model &&
        (execution->configuration->fence || execution->configuration->spacing))
        status = set_outputs(execution, model);
    if (status == LK_OK && model && model->status == LK_ERROR_RUN)
        give_up_namesakes(execution);
    if (status != LK_OK)
        return status;
    if (execution->configuration->compiles) /* whose guesses may lead to another fault */
        lk_run_compile(execution->run);
    if (execution->configuration->suspensions)
        return execute_in_parts(execution);
    if (execution->configuration->twice) {
        lk_run_execute(execution->run);
        execution->emitted.count = 0;
        execution->printed = "";
    }
    return lk_run_execute(execution->run);
}

/* The items that were taken, as the result that would have gathered them. */
static lk_view stacked_items(const Execution *execution, const char *name, lk_view shape) {
    shape.shape[0] = 0;
    FOR_EACH (item, execution->emitted)
        shape.shape[0] += strcmp(item->name, name) == 0;
    lk_view stack = view_zeros(execution->arena, shape);
    char *next = stack.data;
    FOR_EACH (item, execution->emitted)
        if (strcmp(item->name, name) == 0)
            next = mempcpy(next, item->view.data, view_bytes(&item->view));
    return stack;
}

static lk_status keep_results(const Execution *execution, NamedViews *results) {
    Arena *arena = execution->arena;
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_result(execution->plan, i, &port); i++) {
        lk_view view;
        lk_status status = lk_run_result(execution->run, port.name, &view);
        if (status != LK_OK)
            return status;
        bool taken = port.streamed && execution->configuration->streamed;
        FOR_EACH (output, execution->outputs)
            if (strcmp(output->name, port.name) == 0)
                view = spaced_elements(arena, &output->array);
        view = taken ? stacked_items(execution, port.name, view) : view_copy(arena, &view);
        PUSH(arena, *results, (Named){kept(arena, port.name), view});
    }
    return LK_OK;
}

/* Gaps never change, and an argument does only if it is given up to a run that succeeds. */
static lk_status check_lent_memory(const Execution *execution, const NamedViews *arguments,
                                   lk_status status) {
    FOR_EACH (output, execution->outputs)
        if (!spaced_has_whole_gaps(execution->arena, &output->array))
            return lk_fail(LK_ERROR_INTERNAL, "an output's gaps were written");
    FOR_EACH (input, execution->inputs) {
        lk_view now = spaced_elements(execution->arena, &input->array);
        if ((!input->is_taken || status != LK_OK) &&
            memcmp(now.data, named_view(arguments, input->name)->data, view_bytes(&now)) != 0)
            return lk_fail(LK_ERROR_INTERNAL, "an argument was written");
    }
    return status;
}

Outcome outcome_of(Arena *arena, lk_plan *plan, const NamedViews *arguments,
                   const Configuration *configuration, const Outcome *model) {
    Execution execution = {
        .arena = arena, .plan = plan, .configuration = configuration, .printed = ""};
    Outcome outcome = {.status = execute(&execution, arguments, model)};
    outcome.printed = execution.printed;
    outcome.status = check_lent_memory(&execution, arguments, outcome.status);
    if (outcome.status == LK_OK)
        outcome.status = keep_results(&execution, &outcome.results);
    outcome.message = outcome.status == LK_OK ? "" : kept(arena, lk_last_error());
    lk_report report = {.size = sizeof report};
    if (outcome.status == LK_OK && lk_run_report(execution.run, &report) == LK_OK)
        outcome.applied = report.applied;
    lk_run_free(execution.run);
    FOR_EACH (view, execution.fenced)
        fenced_free(view);
    return outcome;
}

const char *outcome_difference(Arena *arena, const Outcome *expected, const Outcome *actual,
                               double tolerance) {
    if (expected->status != actual->status || strcmp(expected->message, actual->message) != 0)
        return text_format(arena, "ended with: %s\n%s\ninstead of: %s\n%s",
                           lk_status_name(actual->status), actual->message,
                           lk_status_name(expected->status), expected->message);
    if (strcmp(expected->printed, actual->printed) != 0)
        return text_format(arena, "printed:\n%sinstead of:\n%s", actual->printed,
                           expected->printed);
    for (int i = 0; i < expected->results.count; i++) {
        const Named *result = &expected->results.items[i];
        const char *difference =
            view_difference(arena, &result->view, &actual->results.items[i].view, tolerance);
        if (difference)
            return text_format(arena, "%s%s", result->name, difference);
    }
    return NULL;
}
