/* Fuzzes the language, from source text through to machine code. Any text compiles or gets a
 * message, and each plan that compiles ends on the CPU just as it does in the interpreter. */
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "lockstep.h"
#include "tests/fuzz/target.h"

enum { MOST_ARRAYS = 16, MOST_ELEMENTS = 4096, MOST_PLANS = 6, REMEMBERED = 1 << 20 };

typedef struct Elements {
    _Alignas(8) char bytes[MOST_ELEMENTS * sizeof(double)];
} Elements;

static lk_engine *shared_engine(void) {
    static lk_engine *engine;
    lk_engine_options options = {
        .size = sizeof options, .threads = 2, .memory_limit = 64 << 20, .no_cache = true};
    if (!engine)
        REQUIRE(lk_engine_create(&options, &engine) == LK_OK, lk_last_error());
    return engine;
}

static lk_status checked(lk_status status) {
    REQUIRE(status != LK_ERROR_INTERNAL && status != LK_ERROR_USAGE, lk_last_error());
    REQUIRE(status == LK_OK || *lk_last_error(), "a failure has no message");
    return status;
}

static size_t element_count(const lk_view *view) {
    size_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= (size_t)view->shape[axis];
    return count;
}

/* Small values, so that they can serve as indices. */
static void fill(const lk_view *view) {
    for (size_t i = 0; i < element_count(view); i++) {
        int value = (int)((i * 7 + i / 5 + 2) % 3);
        size_t size = lk_type_size(view->type);
        switch (view->type) {
        case LK_F32: ((float *)view->data)[i] = (float)value * 0.37f; break;
        case LK_F64: ((double *)view->data)[i] = value * 0.37; break;
        case LK_BOOL: ((uint8_t *)view->data)[i] = value & 1; break;
        default: /* the low byte */
            memset((char *)view->data + size * (size_t)i, 0, size);
            ((uint8_t *)view->data)[size * (size_t)i] = (uint8_t)value;
        }
    }
}

/* Defaults are replaced too, since real ones ask for long runs. */
static void set_arguments(const lk_plan *plan, lk_run *run) {
    static Elements arrays[MOST_ARRAYS];
    static const int64_t extents[] = {0, 37, 19, 11, 5, 3, 3, 2};
    lk_port port = {.size = sizeof port};
    for (int i = 0; i < MOST_ARRAYS && lk_plan_parameter(plan, i, &port); i++) {
        lk_view view = {.type = port.type, .rank = port.rank, .data = arrays[i].bytes};
        for (int axis = 0; axis < port.rank; axis++)
            view.shape[axis] = extents[port.rank];
        fill(&view);
        checked(port.rank == 0 && port.type == LK_I32 ? lk_run_set_number(run, port.name, 9)
                                                      : lk_run_set(run, port.name, &view));
    }
}

static lk_status execute(lk_plan *plan, const lk_run_options *options, lk_run **run) {
    lk_status status = checked(lk_run_create(plan, options, run));
    if (status != LK_OK)
        return status;
    set_arguments(plan, *run);
    return checked(lk_run_execute(*run));
}

/* A complex number is compared part by part. */
static lk_view in_parts(lk_view view) {
    if (view.type != LK_C64 && view.type != LK_C128)
        return view;
    return (lk_view){
        view.type == LK_C64 ? LK_F32 : LK_F64, 1, {2 * (int64_t)element_count(&view)}, view.data};
}

static bool is_nan(const lk_view *view, size_t i) {
    return (view->type == LK_F16 && (((const uint16_t *)view->data)[i] & 0x7FFF) > 0x7C00) ||
           (view->type == LK_F32 && isnan(((const float *)view->data)[i])) ||
           (view->type == LK_F64 && isnan(((const double *)view->data)[i]));
}

static void compare_result(lk_run *reference, lk_run *cpu, const char *name) {
    lk_view a, b;
    if (checked(lk_run_result(reference, name, &a)) || checked(lk_run_result(cpu, name, &b)))
        return;
    REQUIRE(a.type == b.type && a.rank == b.rank, name);
    REQUIRE(memcmp(a.shape, b.shape, (size_t)a.rank * sizeof *a.shape) == 0, name);
    a = in_parts(a);
    b = in_parts(b);
    size_t size = lk_type_size(a.type), count = element_count(&a);
    for (size_t i = 0; i < count; i++)
        REQUIRE(memcmp((char *)a.data + i * size, (char *)b.data + i * size, size) == 0 ||
                    (is_nan(&a, i) && is_nan(&b, i)),
                name);
}

static bool ran_out(lk_status status) {
    return status == LK_ERROR_TIMEOUT || status == LK_ERROR_MEMORY;
}

/* Machine code costs a hundred times what the rest does, and most changes to a text leave most of
 * its plans as they were. */
static bool is_new(lk_plan *plan, lk_math math) {
    static uint64_t hashes[REMEMBERED];
    lk_run *run = NULL;
    char *listing = NULL;
    bool is_listed = checked(lk_run_create(plan, NULL, &run)) == LK_OK &&
                     checked(lk_run_listing(run, LK_LISTING_IR, NULL, &listing)) == LK_OK;
    uint64_t hash = is_listed ? XXH3_64bits_withSeed(listing, strlen(listing), math) : 0;
    lk_text_free(listing);
    lk_run_free(run);
    uint64_t earlier = hashes[hash % REMEMBERED];
    hashes[hash % REMEMBERED] = hash;
    return hash != earlier;
}

static bool drop_line(void *context, const char *line) {
    (void)context, (void)line;
    return true;
}

static void check_plan(lk_plan *plan, int lanes) {
    lk_run_options options = {sizeof options, LK_BACKEND_REFERENCE, .timeout = 0.2,
                              .on_print = drop_line};
    lk_run *reference = NULL, *cpu = NULL;
    lk_status expected = execute(plan, &options, &reference);
    char message[4096];
    snprintf(message, sizeof message, "%s", lk_last_error());

    options = (lk_run_options){sizeof options, .timeout = 10, .lanes = lanes, .grain = 1,
                               .on_print = drop_line};
    lk_status status = ran_out(expected) ? expected : execute(plan, &options, &cpu);
    if (!ran_out(status)) {
        REQUIRE(status == expected, lk_last_error());
        REQUIRE(status == LK_OK || strcmp(lk_last_error(), message) == 0, message);
        lk_port port = {.size = sizeof port};
        for (int i = 0; status == LK_OK && lk_plan_result(plan, i, &port); i++)
            compare_result(reference, cpu, port.name);
    }
    lk_run_free(reference);
    lk_run_free(cpu);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The length picks the math mode and the width, so that an input is plain source. */
    lk_compile_options options = {.size = sizeof options, .name = "input.lk", .math = size % 2};
    lk_program *program = NULL;
    if (checked(lk_compile(shared_engine(), (const char *)data, size, &options, &program)))
        return 0;
    lk_plan *plan = NULL;
    for (int i = 0; i < MOST_PLANS && (plan = lk_program_plan_at(program, i)); i++)
        if (is_new(plan, options.math))
            check_plan(plan, 4 << size % 3);
    lk_program_free(program);
    return 0;
}
