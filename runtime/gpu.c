#include "runtime/gpu.h"

#include <cJSON.h>
#include <math.h>

#include "graph/cost.h"
#include "runtime/api.h"
#include "runtime/bridge.h"
#include "runtime/findings.h"
#include "threads/copy.h"

enum { UNKNOWN_STEPS = 1000 }; /* of a plan whose data decide how long it runs */

static void copy_on_threads(void *context, void *to, const void *from, size_t bytes) {
    const Machine *machine = context;
    pool_copy(machine->pool, machine->threads, to, from, bytes);
}

static Gpu *gpu_of(lk_engine *engine, Error *error) {
    Gpu *gpu = atomic_load(&engine->gpu);
    if (gpu)
        return gpu;
    Gpu *made =
        error_need(error, load_bridge(error)->gpu_new(&engine->options,
                                                      (Copier){copy_on_threads, engine->machine}));
    if (atomic_compare_exchange_strong(&engine->gpu, &gpu, made))
        return made;
    gpu_close(made);
    return gpu;
}

/* ---- Runs ---- */

static void refuse_strict_math(lk_run *run) {
    if (run->plan->function->math == LK_MATH_STRICT)
        error_throw(&run->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "strict math cannot run on a GPU, since WGSL does not promise IEEE arithmetic");
}

Backend *gpu_backend(lk_run *run) {
    Error *error = &run->error;
    Backend **backend = &run->backends[LK_BACKEND_WEBGPU];
    refuse_strict_math(run);
    if (*backend)
        return *backend;
    Gpu *gpu = gpu_of(run->engine, error);
    Backend *used = atomic_exchange(&run->plan->program->idle_gpu, NULL);
    return *backend = error_need(
               error, load_bridge(error)->backend_new(gpu, used, &run->options, error, &run->stop));
}

void gpu_time_steps(lk_run *run, StepTimed *timed, void *context) {
    load_bridge(&run->error)->time_steps(gpu_backend(run), timed, context);
}

void gpu_list(lk_run *run, Text *text, const Function *kernel) {
    refuse_strict_math(run);
    load_bridge(&run->error)->list(text, kernel);
}

/* ---- `auto` ---- */

/* The kernel calls that a preview meets, which stand for all those of the run. */
typedef struct Sample {
    Processor processor;
    int lanes;
    double calls, cells, seconds, gpu_seconds; /* `seconds` on that processor */
} Sample;

static void add_call(void *context, const Step *step) {
    Sample *sample = context;
    sample->calls++;
    sample->cells += (double)step->binding->cells;
    sample->seconds += step_seconds(&sample->processor, sample->lanes, step) +
                       step_memory_seconds(&sample->processor, step);
    sample->gpu_seconds += gpu_call_seconds(step);
}

void gpu_require_gain(lk_run *run) {
    const Function *plan = run->plan->function;
    refuse_strict_math(run);
    arena_reset(&run->scratch);
    const Machine *machine = run->engine->machine;
    Sample sample = {machine_processor(machine, &run->options), .lanes = machine->provider.lanes};
    Preview preview = preview_plan(&run->scratch, plan, run->arguments, add_call, &sample);
    double moved = 0, emitted = 0;
    for (int i = 0; i < plan->parameters.count + plan->results.count; i++) {
        bool is_given = i < plan->parameters.count;
        const lk_view *view =
            is_given ? &run->arguments[i].view : &preview.results[i - plan->parameters.count];
        const OwnedArray *owned = is_given ? run->arguments[i].owned : NULL;
        if (!gpu_holds(owned))
            moved += (double)view_bytes(view);
        if (!is_given && plan->results.items[i - plan->parameters.count].streamed)
            emitted += (double)view_bytes(view);
    }
    double repeats = preview.cells >= 0 ? preview.cells / fmax(sample.cells, 1)
                                        : fmax(UNKNOWN_STEPS / fmax(sample.calls, 1), 1);
    /* No fusion spares the CPU its one pass over what the GPU would have to be sent. */
    double first_pass = pass_seconds(&sample.processor, 0, moved, sample.processor.threads);
    if (repeats * sample.seconds + first_pass <
        repeats * sample.gpu_seconds +
            gpu_run_seconds(moved, emitted, !atomic_load(&run->engine->gpu)))
        error_throw(&run->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "the plan is too small to repay starting a GPU and moving its arrays there");

    Adapter adapter;
    load_bridge(&run->error)->choose(gpu_of(run->engine, &run->error), &adapter, &run->error);
    if (!adapter.is_hardware)
        error_throw(&run->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "there is no hardware GPU: '%s' is software", adapter.name);
}

/* ---- lk_engine_devices() ---- */

typedef struct Devices {
    lk_engine *engine;
    Arena arena;
    AdapterList adapters;
    int chosen;
    const char *reason; /* that none is chosen */
    cJSON *json;
    char *printed;
    lk_findings **findings;
} Devices;

static void find_adapters(void *context) {
    Devices *devices = context;
    Gpu *gpu = gpu_of(devices->engine, devices->arena.error);
    const Bridge *bridge = load_bridge(devices->arena.error);
    devices->adapters = bridge->adapters(gpu, &devices->arena);
    devices->chosen = bridge->choose(gpu, &(Adapter){0}, devices->arena.error);
}

static void add_adapter(Devices *devices, int index, Text *text, cJSON *list) {
    const Adapter *adapter = &devices->adapters.items[index];
    text_add(text, "gpu %d  %s%s\n       %s, %s; bindings of %lld MiB%s%s%s%s%s\n", index,
             adapter->name, index == devices->chosen ? " (chosen)" : "", adapter->kind,
             adapter->api, (long long)((adapter->largest_array + 1024) >> 20),
             adapter->has_f64 ? "; f64" : "", adapter->has_i64 ? "; i64" : "",
             adapter->has_f16 ? "; f16" : "", adapter->subgroup_lanes ? "; subgroups" : "",
             adapter->has_timestamps ? "; timestamps" : "");
    cJSON *entry = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(list, entry) || !cJSON_AddNumberToObject(entry, "index", index) ||
        !cJSON_AddStringToObject(entry, "name", adapter->name) ||
        !cJSON_AddStringToObject(entry, "kind", adapter->kind) ||
        !cJSON_AddStringToObject(entry, "api", adapter->api) ||
        !cJSON_AddBoolToObject(entry, "chosen", index == devices->chosen) ||
        !cJSON_AddBoolToObject(entry, "f64", adapter->has_f64) ||
        !cJSON_AddBoolToObject(entry, "i64", adapter->has_i64) ||
        !cJSON_AddBoolToObject(entry, "f16", adapter->has_f16) ||
        !cJSON_AddBoolToObject(entry, "subgroups", adapter->subgroup_lanes > 0) ||
        !cJSON_AddBoolToObject(entry, "timestamps", adapter->has_timestamps) ||
        !cJSON_AddNumberToObject(entry, "largest_array_bytes", (double)adapter->largest_array))
        error_need(devices->arena.error, NULL);
}

static void describe_devices(void *context) {
    Devices *devices = context;
    Error *error = devices->arena.error;
    const Machine *machine = devices->engine->machine;
    if (error_try(error, find_adapters, devices))
        devices->reason = text_format(&devices->arena, "%s", error->cause);

    Text text = {.arena = &devices->arena};
    text_add(&text, "cpu    %s\n       %d threads\n", machine->topology.processor,
             machine->threads);
    cJSON *json = devices->json = error_need(error, cJSON_CreateObject());
    cJSON *cpu = error_need(error, cJSON_AddObjectToObject(json, "cpu"));
    error_need(error, cJSON_AddStringToObject(cpu, "name", machine->topology.processor));
    error_need(error, cJSON_AddNumberToObject(cpu, "threads", machine->threads));
    cJSON *list = error_need(error, cJSON_AddArrayToObject(json, "gpus"));
    for (int i = 0; i < devices->adapters.count; i++)
        add_adapter(devices, i, &text, list);
    if (devices->reason)
        text_add(&text, "gpu    %s\n", devices->reason);
    error_need(error, devices->reason
                          ? cJSON_AddStringToObject(json, "no_gpu_reason", devices->reason)
                          : cJSON_AddNullToObject(json, "no_gpu_reason"));
    devices->printed = error_need(error, cJSON_PrintUnformatted(json));
    *devices->findings = findings_new(
        error,
        (Texts){{[LK_FORMAT_TEXT] = text_string(&text), [LK_FORMAT_JSON] = devices->printed}});
}

lk_status lk_engine_devices(lk_engine *engine, lk_findings **findings) {
    API_REQUIRE(findings);
    *findings = NULL;
    API_REQUIRE(engine);
    Error error;
    error.handler = NULL;
    Devices devices = {engine, {.error = &error}, .chosen = -1, .findings = findings};
    lk_status status = error_try(&error, describe_devices, &devices);
    cJSON_free(devices.printed);
    cJSON_Delete(devices.json);
    arena_free(&devices.arena);
    return status ? api_report(&error) : LK_OK;
}
