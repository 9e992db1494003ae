/* lk_run_explain(): walks the plan on a backend that schedules its steps but runs none.
 *
 * Where the plan asks for something that a kernel computes, it gets a guess that takes it once
 * through each loop that waits for the data: a count is half of its kernel's cells, any other
 * number is one, and after the first time that a kernel is asked all are zero. */
#include "cpu/cpu.h"
#include "diagnose/explanation.h"
#include "runtime/inquiry.h"

/* A walk ends here, so that an endless plan still gets its report. */
enum { MOST_STEPS = 1 << 20, GUESSES_PER_STEP = 1 << 10 };

typedef struct Explaining {
    Inquiry inquiry;
    lk_run *run;
    lk_findings **findings;
    Walker *walker;
    Result *results;
    int64_t steps, walked, guesses; /* a repeated batch is walked once */
    bool is_cut_short;
    LIST(Place) asked; /* the calls whose results have been guessed */
    Place last_call;
    int64_t last_cells; /* of the last call, if this is the first time that it is asked */
} Explaining;

static void cut_short(Explaining *state) {
    state->is_cut_short = true;
    error_throw(&state->run->error, LK_ERROR_CANCELLED, NOWHERE, "the walk was cut short");
}

static bool was_asked(const Explaining *state, Place call) {
    FOR_EACH (place, state->asked)
        if (place->source == call.source && place->offset == call.offset)
            return true;
    return false;
}

static void after_batch(Tap *tap, const Step *steps, int count, int times) {
    inquiry_enter(tap, steps, count, times);
    Explaining *state = (Explaining *)tap;
    const Step *last = &steps[count - 1];
    state->last_call = last->place;
    state->last_cells = was_asked(state, last->place) ? 0
                        : last->binding               ? last->binding->cells
                                                      : value_elements(last->values[0]);
    state->steps += (int64_t)count * times;
    if ((state->walked += count) >= MOST_STEPS)
        cut_short(state);
}

static void guess_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                           void *into) {
    (void)first;
    Explaining *state = (Explaining *)backend;
    if (count > 1) /* an item of a stream, which nobody will look at */
        return;
    if (!was_asked(state, state->last_call))
        PUSH(&state->inquiry.arena, state->asked, state->last_call);
    int64_t guess = value->type == LK_I32 || value->type == LK_U32 || value->type == LK_I64
                        ? (state->last_cells + 1) / 2
                        : state->last_cells > 0;
    scalar_store(value->type, into, scalar_cast(value->type, LK_I64, (Scalar){guess}));
    if (++state->guesses > GUESSES_PER_STEP * (state->walked + 1))
        cut_short(state);
}

static void ignore_item(void *context, const Port *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
}

/* Returns what the report should say of the walk. */
static const char *walk_dry(Explaining *state) {
    lk_run *run = state->run;
    Arena *arena = &state->inquiry.arena;
    const Function *plan = run->plan->function;
    Tap *tap = &state->inquiry.tap;
    cpu_make_dry(tap->inner);
    tap->after = after_batch;
    tap->backend.read = guess_elements;
    state->results = NEW_ARRAY(arena, Result, plan->results.count);
    for (int i = 0; i < plan->results.count; i++)
        state->results[i].output = run->results[i].output;
    state->walker = error_need(&run->error, walker_new(&run->error));
    Execution execution = {plan,          run->arguments, state->results,
                           &tap->backend, &run->stop,     .take_item = ignore_item};
    lk_status status = walk(state->walker, &execution);
    atomic_store(&run->stop, 0);
    if (state->is_cut_short)
        return text_format(arena, "The plan goes on: these figures are for its first %lld steps.",
                           (long long)state->steps);
    if (status && status != LK_ERROR_MEMORY && status != LK_ERROR_CANCELLED && state->guesses)
        return text_format(arena,
                           "The data decides how the plan goes on, so these figures stop where a "
                           "guess led to this: %s.",
                           run->error.cause);
    if (status)
        error_rethrow(&run->error);
    return state->guesses ? "The plan uses numbers that its kernels compute. Here a count is half "
                            "of its cells, and a loop that waits for the data ends at once."
                          : NULL;
}

static void explain(void *context) {
    Explaining *state = context;
    Inquiry *inquiry = &state->inquiry;
    lk_run *run = state->run;
    inquiry_open(inquiry, run);
    FloatMode mode = float_mode_enter(run->plan->function->math);
    rehearse(&inquiry->scratch, run->plan->function, run->arguments);
    float_mode_restore(mode);

    Explanation explanation = {run->plan->function->name, &inquiry->ledger,
                               .rewrites_are_on = rewrites_are_on(run), .caveat = walk_dry(state)};
    inquiry->tap.backend.report(&inquiry->tap.backend, &explanation.report);
    explanation.buffers = cpu_buffer_count(inquiry->tap.inner);
    Texts texts = {{write_explanation(&explanation, inquiry->json)}};
    texts.of[LK_FORMAT_JSON] = json_print(inquiry->json);
    *state->findings = findings_new(&run->error, texts);
}

lk_status lk_run_explain(lk_run *run, lk_findings **findings) {
    lk_status status = inquiry_check(run, "explain", false, findings);
    if (status)
        return status;
    Explaining state = {.run = run, .findings = findings};
    status = inquiry_try(run, explain, &state);
    for (int i = 0; state.results && i < run->plan->function->results.count; i++)
        kept_release(state.results[i].kept);
    walker_free(state.walker);
    inquiry_close(&state.inquiry);
    return status;
}
