/* A run's life, its arguments and its results. */
#include "runtime/run.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backends/cpu/store.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/spelling.h"
#include "runtime/api.h"
#include "runtime/array.h"
#include "runtime/complex.h"

static const char *option_fault(const lk_run_options *options) {
    if ((unsigned)options->backend > LK_BACKEND_AUTO)
        return "the backend is not one of lk_backend";
    if (options->lanes != 0 && options->lanes != 4 && options->lanes != 8 && options->lanes != 16)
        return "a vector has 4, 8 or 16 lanes";
    if (!(options->checkpoint_every >= 0) || (options->checkpoint_every && !options->checkpoint))
        return "checkpoint_every needs a checkpoint, and cannot be negative";
    bool negative = options->threads < 0 || !(options->timeout >= 0) || options->grain < 0 ||
                    options->tile_depth < 0 || options->repeats < 0;
    for (int axis = 0; axis < COUNT_OF(options->tile); axis++)
        negative |= options->tile[axis] < 0;
    return negative ? "threads, timeout, grain, repeats and tile sizes cannot be negative" : NULL;
}

static bool tunes_machine_code(const lk_run_options *options) {
    return options->disabled || options->forced || options->lanes || options->grain ||
           options->tile_depth || options->tile[0];
}

static OwnedArray *allocate(lk_run *run, int64_t bytes) {
    Buffer *buffer = store_take(run->engine->machine->store, &run->error, bytes, "an array");
    return buffer_keep(buffer, (lk_view){LK_U8, 1, {bytes}, NULL});
}

static const Services SERVICES = {
    run_execute_on, run_check_arguments, cpu_new, cpu_steps_in_one_pass, allocate, api_report};

lk_status lk_run_create(lk_plan *plan, const lk_run_options *options, lk_run **run) {
    API_REQUIRE(run);
    *run = NULL;
    API_REQUIRE(plan);
    lk_run_options own;
    if (api_take_struct(&own, sizeof own, options))
        return LK_ERROR_USAGE;
    if (option_fault(&own))
        return api_fail(LK_ERROR_USAGE, "bad run options: %s", option_fault(&own));
    lk_run *made = memory_new(sizeof *made);
    if (!made)
        return api_out_of_memory();

    const PortList *parameters = &plan->function->parameters;
    made->plan = plan;
    made->engine = program_hold(plan->program)->engine;
    made->services = &SERVICES;
    made->options = own;
    made->compiles_first = made->engine->options.compile_first || tunes_machine_code(&own);
    made->scratch.error = made->loans_arena.error = &made->error;
    made->arguments = memory_new(sizeof(Argument) * (size_t)parameters->count);
    made->is_set = memory_new((size_t)parameters->count);
    made->results = memory_new(sizeof(Result) * (size_t)plan->function->results.count);
    made->walker = walker_new(&made->error);
    if (own.checkpoint && (made->checkpoint_path = memory_new(strlen(own.checkpoint) + 1)))
        made->options.checkpoint =
            memcpy(made->checkpoint_path, own.checkpoint, strlen(own.checkpoint));
    if (!made->arguments || !made->is_set || !made->results || !made->walker ||
        (own.checkpoint && !made->checkpoint_path)) {
        lk_run_free(made);
        return api_out_of_memory();
    }
    for (int i = 0; i < parameters->count; i++) {
        made->is_set[i] = parameters->items[i].has_default;
        made->arguments[i].scalar =
            scalar_load(parameters->items[i].type, parameters->items[i].default_value);
    }
    *run = made;
    return LK_OK;
}

void lk_run_free(lk_run *run) {
    if (!run || run_stayed_in_parent(run))
        return;
    if (run->is_started) {
        lk_run_cancel(run);
        pthread_join(run->thread, NULL);
    }
    for (int i = 0; run->arguments && i < run->plan->function->parameters.count; i++)
        owned_release(run->arguments[i].owned);
    for (int i = 0; run->results && i < run->plan->function->results.count; i++)
        owned_release(run->results[i].owned);
    walker_free(run->walker);
    checkpoint_free(run->checkpoint);
    memory_free(run->checkpoint_path);
    Backend **gpu = &run->backends[LK_BACKEND_WEBGPU];
    if (*gpu)
        *gpu = atomic_exchange(&run->plan->program->idle_gpu, *gpu);
    for (int i = 0; i < LK_BACKEND_AUTO; i++)
        if (run->backends[i])
            run->backends[i]->destroy(run->backends[i]);
    arena_free(&run->scratch);
    arena_free(&run->loans_arena);
    memory_free(run->loans);
    memory_free(run->rerun);
    memory_free(run->arguments);
    memory_free(run->is_set);
    memory_free(run->results);
    lk_program_free(run->plan->program);
    memory_free(run);
}

lk_status run_try(lk_run *run, void (*body)(void *context), void *context) {
    arena_reset(&run->scratch);
    FloatMode mode = float_mode_enter(run->plan->function->math);
    lk_status status = error_try(&run->error, body, context);
    float_mode_restore(mode);
    return status ? api_report(&run->error) : LK_OK;
}

lk_status run_find_port(const lk_run *run, bool is_result, const char *name, int *index) {
    API_REQUIRE(run);
    API_REQUIRE(name);
    if (run->is_started)
        return api_fail(LK_ERROR_USAGE, "the run is under way: call lk_run_wait() first");
    const Function *plan = run->plan->function;
    const PortList *ports = is_result ? &plan->results : &plan->parameters;
    for (*index = 0; *index < ports->count; ++*index)
        if (*ports->items[*index].name == *name && strcmp(ports->items[*index].name, name) == 0)
            return LK_OK;
    Spelling spelling = {.wrong = name};
    FOR_EACH (port, *ports)
        spelling_consider(&spelling, port->name);
    return api_fail(LK_ERROR_ARGUMENT, "'%s' has no %s called '%s'%s", plan->name,
                    is_result ? "result" : "parameter", name, spelling_advice(&spelling));
}

/* ---- Arguments ---- */

static void end_loan(lk_run *run, int index) {
    if (run->loans)
        run->loans[index] = (Loan){.given_up = -1};
}

/* Of a parameter, or for `index` past those of a result. Null when memory runs out. */
static Loan *loan_of(lk_run *run, int index) {
    const Function *plan = run->plan->function;
    int count = plan->parameters.count + plan->results.count;
    if (!run->loans && (run->loans = memory_new(sizeof(Loan) * (size_t)count)))
        for (int i = 0; i < count; i++)
            end_loan(run, i);
    return run->loans ? &run->loans[index] : NULL;
}

static lk_status check_kind(const Port *port, const lk_view *view) {
    int rank = port_rank(port);
    if (view->rank != rank && (view->rank == 0 || rank == 0))
        return api_fail(LK_ERROR_ARGUMENT, "wrong rank: '%s: %s' is %s, but was given %s",
                        port->name, port->declared, rank ? "an array" : "a scalar",
                        view->rank ? "an array" : "a scalar");
    if (view->rank != rank)
        return api_fail(LK_ERROR_ARGUMENT,
                        "wrong rank: '%s: %s' is %d-D, but was given a %d-D array", port->name,
                        port->declared, rank, view->rank);
    if (view->type != port_type(port))
        return api_fail(LK_ERROR_ARGUMENT, "wrong type: '%s: %s' was given %s", port->name,
                        port->declared, type_name(view->type));
    return LK_OK;
}

static lk_status set_argument(lk_run *run, const char *name, const lk_view *view,
                              OwnedArray *owned) {
    int index = 0;
    lk_status status = run_find_port(run, false, name, &index);
    status = status ? status : api_check_view(view, name, view->rank == 0);
    status = status ? status : check_kind(&run->plan->function->parameters.items[index], view);
    if (status)
        return status;
    Argument *argument = &run->arguments[index];
    OwnedArray *before = argument->owned;
    argument->view = view_in_parts(*view);
    argument->is_handle = owned && !view->data;
    argument->owned = owned ? owned_hold(owned) : NULL;
    Type part = part_type(view->type);
    if (view->rank == 0)
        argument->scalar = scalar_load(part, view->data);
    if (view->rank == 0 && part != view->type) {
        argument[1].scalar = scalar_load(part, (const char *)view->data + type_size(part));
        run->is_set[index + 1] = true;
    }
    owned_release(before);
    run->is_set[index] = true;
    end_loan(run, index);
    return LK_OK;
}

/* A result that is fed back as an argument must outlast the execution that replaces it. */
static OwnedArray *own_result_at(const lk_run *run, const void *data) {
    for (int i = 0; data && !run->is_started && i < run->plan->function->results.count; i++)
        if (run->results[i].owned && run->results[i].owned->view.data == data)
            return run->results[i].owned;
    return NULL;
}

lk_status lk_run_set(lk_run *run, const char *parameter, const lk_view *value) {
    API_REQUIRE(run);
    API_REQUIRE(value);
    return set_argument(run, parameter, value, own_result_at(run, value->data));
}

/* Checks a view with its strides. */
static lk_status make_loan(const lk_view *view, const int64_t *strides, const char *name,
                           Loan *loan) {
    enum { ADDRESS_BITS = 55 };
    lk_status status = api_check_view(view, name, false);
    if (status)
        return status;
    *loan = loan_dense(view_in_parts(*view));
    for (int axis = 0; axis < view->rank && view_bytes(view); axis++) {
        if (view->shape[axis] == 1)
            continue;
        int64_t stride = loan->strides[axis] = strides[axis];
        int64_t longest = (INT64_C(1) << ADDRESS_BITS) / view->shape[axis];
        if (stride % type_size(loan->view.type) || stride > longest || stride < -longest)
            return api_fail(
                LK_ERROR_ARGUMENT, "'%s' has a stride of %" PRId64 " bytes, %s", name, stride,
                stride % type_size(loan->view.type) ? "which leaves its elements unaligned"
                                                    : "which goes past all memory");
    }
    return LK_OK;
}

lk_status lk_run_set_strided(lk_run *run, const char *parameter, const lk_view *value,
                             const int64_t *strides) {
    API_REQUIRE(value);
    Loan loan = {.given_up = -1};
    int index = 0;
    lk_status status = run_find_port(run, false, parameter, &index);
    status = status || !strides ? status : make_loan(value, strides, parameter, &loan);
    if (status || !loan.view.data || loan_is_dense(&loan))
        return status ? status : lk_run_set(run, parameter, value);
    if (!loan_of(run, index))
        return api_out_of_memory();
    lk_view shape = *value;
    shape.data = NULL;
    status = set_argument(run, parameter, &shape, NULL);
    if (!status)
        run->loans[index] = loan;
    return status;
}

lk_status lk_run_set_array(lk_run *run, const char *parameter, lk_array *array) {
    API_REQUIRE(array);
    lk_view shape;
    lk_array_shape(array, &shape);
    return set_argument(run, parameter, &shape, array_owned(array));
}

static bool holds_number(Type type, Scalar scalar, double number) {
    double held = scalar_to_double(type, scalar);
    return type_is_float(type) || type == LK_F16
               ? !isinf(held) || isinf(number)
               : held == number && number < (type == LK_U64 ? 0x1p64 : 0x1p63);
}

lk_status lk_run_set_number(lk_run *run, const char *parameter, double value) {
    int index = 0;
    lk_status status = run_find_port(run, false, parameter, &index);
    if (status)
        return status;
    const Port *port = &run->plan->function->parameters.items[index];
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    Scalar scalar = scalar_cast(port->type, LK_F64, (Scalar){.f64 = value});
    bool fits = holds_number(port->type, scalar, value);
    float_mode_restore(mode);
    if (port->rank == 0 && !fits)
        return api_fail(LK_ERROR_ARGUMENT, "'%s: %s' cannot hold %.15g", port->name, port->declared,
                        value);
    return set_argument(run, parameter, &(lk_view){port_type(port), .data = (Scalar[2]){scalar}},
                        NULL);
}

lk_status run_check_arguments(const lk_run *run, bool needs_data) {
    API_REQUIRE(run);
    if (run->is_started)
        return api_fail(LK_ERROR_USAGE, "the run is under way: call lk_run_wait() first");
    const Function *plan = run->plan->function;
    for (int i = 0; i < plan->parameters.count; i++) {
        const Port *port = &plan->parameters.items[i];
        const Argument *argument = &run->arguments[i];
        if (!run->is_set[i])
            return api_fail(LK_ERROR_ARGUMENT, "missing argument: '%s' needs '%s: %s'", plan->name,
                            port->name, port->declared);
        if (needs_data && port->rank && !argument->view.data && !argument->owned &&
            !run_has_loan(run, i) && view_bytes(&argument->view))
            return api_fail(LK_ERROR_ARGUMENT, "'%s' was given a shape but no data", port->name);
    }
    return LK_OK;
}

/* ---- Results ---- */

lk_status lk_run_set_output(lk_run *run, const char *result, const lk_view *memory) {
    int index = 0;
    lk_status status = run_find_port(run, true, result, &index);
    if (status)
        return status;
    const Port *port = &run->plan->function->results.items[index];
    if (memory && port->rank == 0)
        return api_fail(LK_ERROR_ARGUMENT, "'%s' is a scalar, so it takes no output memory",
                        result);
    status = memory ? api_check_view(memory, result, true) : LK_OK;
    status = status || !memory ? status : check_kind(port, memory);
    if (status)
        return status;
    run->results[index].output = memory ? view_in_parts(*memory) : (lk_view){0};
    end_loan(run, run->plan->function->parameters.count + index);
    return LK_OK;
}

/* `memory` is what the checks of an output see. */
static lk_status set_output_loan(lk_run *run, const char *result, const lk_view *memory,
                                 const Loan *loan) {
    int index = 0;
    lk_status status = run_find_port(run, true, result, &index);
    if (status)
        return status;
    if (run->plan->function->results.items[index].streamed)
        return api_fail(LK_ERROR_ARGUMENT, STREAM_NEEDS_OWN_OUTPUT, result);
    Loan *own = loan_of(run, run->plan->function->parameters.count + index);
    if (!own)
        return api_out_of_memory();
    status = lk_run_set_output(run, result, memory);
    if (status)
        return status;
    run->results[index].output = (lk_view){0};
    *own = *loan;
    return LK_OK;
}

lk_status lk_run_set_output_strided(lk_run *run, const char *result, const lk_view *memory,
                                    const int64_t *strides) {
    API_REQUIRE(result);
    Loan loan = {.given_up = -1};
    lk_status status = memory && strides ? make_loan(memory, strides, result, &loan) : LK_OK;
    if (status || !loan.view.data || loan_is_dense(&loan))
        return status ? status : lk_run_set_output(run, result, memory);
    return set_output_loan(run, result, memory, &loan);
}

lk_status lk_run_give_up(lk_run *run, const char *parameter, const char *result) {
    Loan loan = {.given_up = -1};
    lk_status status = run_find_port(run, false, parameter, &loan.given_up);
    if (status)
        return status;
    const Port *port = &run->plan->function->parameters.items[loan.given_up];
    if (port->rank == 0)
        return api_fail(LK_ERROR_ARGUMENT, "'%s' is a scalar, so it cannot be given up", parameter);
    return set_output_loan(run, result, &(lk_view){port_type(port), .rank = port_rank(port)},
                           &loan);
}

typedef struct ShapeQuery {
    lk_run *run;
    int index;
    lk_view *view;
} ShapeQuery;

static void find_shape(void *context) {
    const ShapeQuery *query = context;
    lk_run *run = query->run;
    const Function *plan = run->plan->function;
    *query->view = view_for_host(
        preview_plan(&run->scratch, plan, run->arguments, NULL, NULL).results[query->index],
        plan->results.items[query->index].is_complex);
}

lk_status lk_run_result_shape(lk_run *run, const char *result, lk_view *view) {
    API_REQUIRE(view);
    ShapeQuery query = {run, .view = view};
    lk_status status = run_find_port(run, true, result, &query.index);
    status = status ? status : run_check_arguments(run, false);
    return status ? status : run_try(run, find_shape, &query);
}

static lk_status find_result(lk_run *run, const char *name, Result **result) {
    int index = 0;
    lk_status status = run_find_port(run, true, name, &index);
    if (status)
        return status;
    *result = &run->results[index];
    return run->has_results
               ? LK_OK
               : api_fail(LK_ERROR_USAGE, "there is no result '%s' yet: the run has not succeeded",
                          name);
}

static bool is_complex(const lk_run *run, const Result *result) {
    return run->plan->function->results.items[result - run->results].is_complex;
}

lk_status lk_run_result(lk_run *run, const char *result, lk_view *view) {
    API_REQUIRE(view);
    Result *found = NULL;
    lk_status status = find_result(run, result, &found);
    if (status || !found)
        return status;
    if (found->owned && owned_fetch(found->owned, &run->error))
        return api_report(&run->error);
    *view = view_for_host(found->owned ? found->owned->view : found->view, is_complex(run, found));
    return LK_OK;
}

lk_status lk_run_result_array(lk_run *run, const char *result, lk_array **array) {
    API_REQUIRE(array);
    *array = NULL;
    Result *found = NULL;
    lk_status status = find_result(run, result, &found);
    if (status || !found)
        return status;
    if (!found->owned)
        return api_fail(LK_ERROR_USAGE,
                        "the engine holds no array for '%s': it is a scalar, or went to the caller",
                        result);
    found->owned->is_complex = is_complex(run, found);
    *array = array_of(found->owned);
    return LK_OK;
}

lk_status lk_run_report(lk_run *run, lk_report *report) {
    API_REQUIRE(run);
    API_REQUIRE(report);
    if (run->is_started || !run->execution.backend)
        return api_fail(LK_ERROR_USAGE, "there is no report yet: no execution has ended");
    lk_report own = run->report;
    run->execution.backend->report(run->execution.backend, &own);
    if (run->execution.backend == run->backends[LK_BACKEND_REFERENCE])
        own.interpreted_steps = own.steps;
    own.run_ms -= own.compile_ms;
    api_give_struct(report, &own, sizeof own);
    return LK_OK;
}
