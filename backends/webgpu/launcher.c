#include "backends/webgpu/launcher.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "backends/reference/scatter.h"
#include "backends/webgpu/limits.h"
#include "backends/webgpu/resident.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "ir/interpret.h"

/* ---- Programs ---- */

void **launcher_cached(Launcher *launcher, const void *kind, const void *key, size_t key_bytes) {
    uint64_t hash = XXH3_64bits_withSeed(key, key_bytes, (uintptr_t)kind);
    CacheEntry **link = &launcher->cache[hash % CACHE_BUCKETS];
    for (; *link; link = &(*link)->next)
        if ((*link)->hash == hash && (*link)->kind == kind &&
            memcmp((*link)->key, key, key_bytes) == 0)
            return &(*link)->value;
    CacheEntry entry = {kind, arena_copy(&launcher->lasting, key, key_bytes), .hash = hash};
    *link = arena_copy(&launcher->lasting, &entry, sizeof entry);
    launcher->cached++;
    return &(*link)->value;
}

static Shader *keep_interface(Arena *arena, const Shader *shader) {
    Shader *owned = shader_new(arena);
    owned->invariant_sets = shader->invariant_sets;
    FOR_EACH (resource, shader->resources)
        PUSH(arena, owned->resources, *resource);
    FOR_EACH (invariant, shader->invariants)
        PUSH(arena, owned->invariants, *invariant);
    return owned;
}

static int invariant_bytes(const Shader *shader) {
    return shader->invariant_sets * shader_invariant_room(shader) * (int)sizeof(Scalar);
}

static const Program *make_program(Launcher *launcher, Program model, Split split) {
    double start = clock_seconds();
    const Adapter *adapter = &launcher->device->adapter;
    Shader *shader = shader_new(&launcher->scratch);
    shader->abilities = (Abilities){adapter->subgroup_lanes, adapter->has_f16};
    shader->split = split;
    model.make(shader, model.key);
    Program *program = NEW(&launcher->lasting, Program);
    *program = (Program){.shader = keep_interface(&launcher->lasting, shader),
                         model.make,
                         model.key,
                         model.field_bytes,
                         .uniform_bytes = (int)sizeof(LaunchHeader) + model.field_bytes +
                                          invariant_bytes(shader)};
    program->misfit =
        find_misfit(&launcher->lasting, launcher->device, shader, program->uniform_bytes);
    PUSH(&launcher->lasting, launcher->programs, program);
    if (!program->misfit)
        program->pipeline = device_pipeline(launcher->device, shader, launcher->error);
    launcher->compile_seconds += clock_seconds() - start;
    return program;
}

static const Program *find_program(Launcher *launcher, ShaderMaker *make, const void *key,
                                   size_t key_bytes, size_t field_bytes) {
    void **known = launcher_cached(launcher, (const void *)make, key, key_bytes);
    if (!*known)
        *known = (void *)make_program(launcher,
                                      (Program){.make = make,
                                                arena_copy(&launcher->lasting, key, key_bytes),
                                                .field_bytes = (int)field_bytes},
                                      (Split){0});
    return *known;
}

/* The program's version for these buffers, some of which may have several parts. */
static const Program *suit_to_parts(Launcher *launcher, const Program *program,
                                    Buffer *const *buffers) {
    int count = program->shader->resources.count;
    uint8_t *parts = arena_alloc(&launcher->scratch, (size_t)count);
    bool is_split = false;
    for (int i = 0; i < count; i++) {
        parts[i] = (uint8_t)buffers[program->shader->resources.items[i].tag]->parts;
        is_split |= parts[i] > 1;
    }
    if (!is_split)
        return program;
    void **known = launcher_cached(launcher, program, parts, (size_t)count);
    if (!*known)
        *known =
            (void *)make_program(launcher, *program, (Split){parts, part_bits(launcher->device)});
    program = *known;
    if (program->misfit)
        error_throw(launcher->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "with a binding for each %" PRId64 " bytes of its arrays, a step %s",
                    INT64_C(1) << part_bits(launcher->device), program->misfit);
    return program;
}

const Program *launcher_program(Launcher *launcher, ShaderMaker *make, const void *key,
                                size_t key_bytes, size_t field_bytes, const Function *kernel) {
    const Program *program = find_program(launcher, make, key, key_bytes, field_bytes);
    if (program->misfit && kernel)
        error_throw(launcher->error, LK_ERROR_UNAVAILABLE, kernel->place, "kernel '%s' %s",
                    kernel->name, program->misfit);
    if (program->misfit)
        error_throw(launcher->error, LK_ERROR_UNAVAILABLE, NOWHERE, "the plan %s", program->misfit);
    return program;
}

const Program *launcher_program_if_fit(Launcher *launcher, ShaderMaker *make, const void *key,
                                       size_t key_bytes, size_t field_bytes) {
    const Program *program = find_program(launcher, make, key, key_bytes, field_bytes);
    return program->misfit ? NULL : program;
}

bool launcher_is_news(Launcher *launcher, const Function *kernel, Topic topic) {
    FOR_EACH (described, launcher->described)
        if (described->kernel == kernel && described->topic == topic)
            return false;
    PUSH(&launcher->notes, launcher->described, (News){kernel, topic});
    return true;
}

/* ---- Uniforms ---- */

void *launcher_fields(Launcher *launcher, const Program *program) {
    return (LaunchHeader *)arena_alloc(&launcher->scratch, (size_t)program->uniform_bytes) + 1;
}

typedef struct Setup {
    Launcher *launcher;
    const Step *step;
} Setup;

static const int64_t *input_extents(Interpreter *interpreter, const Array *array) {
    return ((Setup *)interpreter->context)->step->values[array->slot]->extent;
}

static Scalar read_input(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Setup *setup = interpreter->context;
    Value *value = setup->step->values[load->array->slot];
    int64_t element = 0;
    for (int axis = 0; axis < value->rank; axis++)
        element = element * value->extent[axis] + index[axis];
    Scalar bytes = {0};
    launcher_read_value(setup->launcher, value, element, 1, &bytes);
    return scalar_load(value->type, &bytes);
}

const Scalar *launcher_setup(Launcher *launcher, const Step *step, const Function *kernel) {
    Launch launch = {.scalars = step->binding->scalars, .stop = launcher->encoder.stop};
    Interpreter interpreter = interpreter_new(&launcher->scratch, kernel, &launch);
    interpreter.context = &(Setup){launcher, step};
    interpreter.extents_of = input_extents;
    interpreter.read = read_input;
    interpret_block(&interpreter, &kernel->setup);
    return interpreter.values;
}

void program_set_invariants(const Program *program, void *fields, int set, int part,
                            const Scalar *setup) {
    const Shader *shader = program->shader;
    char *end = (char *)fields - sizeof(LaunchHeader) + program->uniform_bytes;
    Scalar *values =
        (Scalar *)(end - invariant_bytes(shader)) + (ptrdiff_t)set * shader_invariant_room(shader);
    for (int i = 0; i < shader->invariants.count; i++)
        if (shader->invariants.items[i].part == part)
            values[i] = setup[shader->invariants.items[i].node->id];
}

static void record(Recording *recording, Dispatch dispatch) {
    int64_t tags = 0;
    FOR_EACH (resource, dispatch.program->shader->resources)
        tags = most(tags, resource->tag + 1);
    dispatch.buffers = (Buffer **)arena_copy(recording->arena, (const void *)dispatch.buffers,
                                             sizeof(Buffer *) * (size_t)tags);
    dispatch.uniform =
        arena_copy(recording->arena, dispatch.uniform, (size_t)dispatch.program->uniform_bytes);
    PUSH(recording->arena, recording->dispatches, dispatch);
}

void launcher_dispatch(Launcher *launcher, const Program *program, void *fields,
                       Buffer *const *buffers, int64_t first_group, int64_t groups, double work) {
    if (groups == 0)
        return;
    check_dispatch(launcher->device, groups, launcher->error);
    LaunchHeader *header = (LaunchHeader *)fields - 1;
    *header = (LaunchHeader){(uint32_t)launcher->step, (uint32_t)first_group,
                             (uint32_t)(first_group + groups), LOOP_BUDGET};
    launcher->has_unseen_work = true;
    launcher->control_is_fresh = false;
    Dispatch dispatch = {suit_to_parts(launcher, program, buffers),
                         launcher->control,
                         buffers,
                         header,
                         groups,
                         dispatch_seconds(launcher->device->adapter.gpu_class, work)};
    encoder_dispatch(&launcher->encoder, &dispatch);
    if (launcher->recording)
        record(launcher->recording, dispatch);
}

/* ---- Buffers ---- */

/* Shaders number elements and words with a u32, and go a little past the last. */
static const int64_t MOST_ELEMENTS = (INT64_C(1) << 32) - (1 << 16);

static Buffer *borrow(Launcher *launcher, int size, int64_t count, bool unnamed, const char *what,
                      Place place) {
    int64_t bytes = capped_product(count, size);
    int64_t largest =
        least(MOST_ELEMENTS * least(size, 4), (int64_t)MOST_PARTS << part_bits(launcher->device));
    if (bytes > largest)
        error_throw(launcher->error, LK_ERROR_UNAVAILABLE, place,
                    "'%s' needs %" PRId64 " bytes on the GPU, and such an array on '%s' can have "
                    "at most %" PRId64,
                    what, bytes, launcher->device->adapter.name, largest);
    PUSH(&launcher->lasting, launcher->borrowed, NULL);
    return launcher->borrowed.items[launcher->borrowed.count - 1] =
               stock_take(&launcher->stock, bytes, unnamed, what, place);
}

Buffer *launcher_borrow(Launcher *launcher, Type type, int64_t count, const char *what,
                        Place place) {
    return borrow(launcher, wgsl_element_size(type), count, false, what, place);
}

Buffer *launcher_borrow_packed(Launcher *launcher, Type type, int64_t count, const char *what,
                               Place place) {
    return borrow(launcher, type_size(type), count, false, what, place);
}

Buffer *launcher_borrow_filled(Launcher *launcher, Type type, int64_t count, const void *elements,
                               const char *what, Place place) {
    Buffer *buffer = borrow(launcher, type_size(type), count, true, what, place);
    upload(&launcher->encoder, buffer, elements, count * type_size(type));
    return buffer;
}

void launcher_begin_batch(Launcher *launcher) {
    if (launcher->step < STRETCH_STEPS - BATCH_LAUNCHES - 1)
        return;
    if (launcher->has_unseen_work)
        launcher_read(launcher, NULL, 0);
    launcher->step = -1;
}

void launcher_begin_step(Launcher *launcher, const Function *kernel) {
    launcher->launched[++launcher->step] =
        (Launched){kernel, .steps_before = launcher->next_number};
}

void launcher_end_step(Launcher *launcher) {
    while (launcher->borrowed.count)
        stock_release(&launcher->stock, launcher->borrowed.items[--launcher->borrowed.count]);
    arena_reset(&launcher->scratch);
}

Buffer *launcher_input(Launcher *launcher, Value *value, const char *what, Place place) {
    if (value->storage)
        return value->storage;
    OwnedArray *owned = value->owned;
    Buffer *buffer = owned ? kept_buffer(owned, launcher->device) : NULL;
    if (!buffer) {
        if (owned && owned->fetch && owned->fetch(owned, launcher->error))
            error_rethrow(launcher->error);
        buffer = launcher_borrow_filled(launcher, value->type, value_elements(value),
                                        owned ? owned->view.data : value->host, what, place);
    }
    return value->storage = buffer_share(buffer);
}

Buffer *launcher_output(Launcher *launcher, Value *value, const char *what, Place place) {
    return value->storage = buffer_share(
               launcher_borrow_packed(launcher, value->type, value_elements(value), what, place));
}

Buffer *launcher_deferred(Launcher *launcher) {
    if (!launcher->entries)
        launcher->entries =
            stock_take(&launcher->stock, MOST_DEFERRED * sizeof(Scalar), true, "scalars", NOWHERE);
    return launcher->entries;
}

bool launcher_take_over(Launcher *launcher, Value *to, Value *from, int step) {
    Buffer *buffer = from->storage;
    int users = 1;
    FOR_EACH (borrowed, launcher->borrowed) /* as one is that was just uploaded */
        users += *borrowed == buffer;
    if (launcher->options->disabled & LK_IN_PLACE || !value_dies_at(from, step) ||
        buffer->users > users)
        return false;
    to->storage = buffer_share(buffer);
    return true;
}

/* ---- The control block ---- */

static const Control FRESH = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};

void launcher_reset_control(Launcher *launcher) {
    if (!launcher->control_is_fresh)
        upload(&launcher->encoder, launcher->control, &FRESH, sizeof FRESH);
}

unsigned launcher_settle(Launcher *launcher, const Download *downloads, int count) {
    Download *all = NEW_ARRAY(&launcher->scratch, Download, count + 1);
    all[0] = (Download){launcher->control, 0, sizeof(Control), &launcher->seen};
    for (int i = 0; i < count; i++)
        all[i + 1] = downloads[i];
    download(&launcher->encoder, all, count + 1);
    launcher->has_unseen_work = false;
    launcher->control_is_fresh = memcmp(&launcher->seen, &FRESH, sizeof FRESH) == 0;
    return ~launcher->seen.calm;
}

_Noreturn static void throw_overflow(Launcher *launcher, const Launched *step) {
    const Function *kernel = step->kernel;
    if (!kernel)
        throw_sum_overflow(launcher->error, "scan", (Type)launcher->seen.slot, step->call);
    throw_unmerged(launcher->error, kernel,
                   kernel->results.items[(int)launcher->seen.slot - kernel->input_count].array,
                   step->call, 0);
}

void launcher_throw_trouble(Launcher *launcher, unsigned trouble) {
    const Function *kernel = trouble ? launcher->launched[launcher->seen.last_step].kernel : NULL;
    if (trouble & TROUBLE_CUT_SHORT)
        error_throw(launcher->error, LK_ERROR_DEVICE, kernel->place,
                    "the driver of '%s' cut a loop short in kernel '%s'; run it on another backend",
                    launcher->device->adapter.name, kernel->name);
    if (trouble & TROUBLE_BUDGET && !(trouble & TROUBLE_FAULT))
        error_throw(launcher->error, LK_ERROR_RUN, kernel->place,
                    "a cell of kernel '%s' passed the GPU's iteration budget of %d loop rounds",
                    kernel->name, LOOP_BUDGET);
    if (trouble == TROUBLE_OVERFLOW)
        throw_overflow(launcher, &launcher->launched[launcher->seen.last_step]);
}

void launcher_read(Launcher *launcher, const Download *downloads, int count) {
    unsigned trouble = launcher_settle(launcher, downloads, count);
    if (!trouble)
        return;
    launcher->faulty_step = launcher->launched[launcher->seen.last_step].steps_before;
    launcher->backend->wants_replay =
        launcher->options->on_emit || (trouble & ~TROUBLE_OVERFLOW) == TROUBLE_FAULT;
    if (!launcher->backend->wants_replay)
        launcher->faulty_step = -1;
    launcher_throw_trouble(launcher, trouble);
    error_throw(launcher->error, LK_ERROR_RUN, NOWHERE, "a kernel or an assert failed");
}

void launcher_read_value(Launcher *launcher, Value *value, int64_t first, int64_t count,
                         void *into) {
    if (value->host) {
        size_t size = (size_t)type_size(value->type);
        memcpy(into, (const char *)value->host + (size_t)first * size, (size_t)count * size);
        return;
    }
    Buffer *buffer = launcher_input(launcher, value, "an argument", NOWHERE);
    Download wanted = download_of(buffer, value->type, first, count, into);
    launcher_read(launcher, &wanted, 1);
}
