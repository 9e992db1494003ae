#include "backends/webgpu/built_ins.h"

#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "base/numbers.h"
#include "graph/in_place.h"
#include "ir/compose.h"
#include "ir/sink.h"

enum { WORK_OF_ELEMENT = 12 };

static void make_utility(Shader *shader, const void *shape) {
    utility_shader(shader, *(const UtilityShape *)shape);
}

static void launch_groups(Launcher *launcher, UtilityShape shape, UtilityFields fields,
                          Buffer *const *buffers, int64_t groups) {
    const Program *program =
        launcher_program(launcher, make_utility, &shape, sizeof shape, sizeof fields, NULL);
    UtilityFields *room = launcher_fields(launcher, program);
    *room = fields;
    launcher_dispatch(launcher, program, room, buffers, 0, groups,
                      (double)groups * UTILITY_SPAN * WORK_OF_ELEMENT);
}

static void launch(Launcher *launcher, UtilityShape shape, UtilityFields fields,
                   Buffer *const *buffers) {
    launch_groups(launcher, shape, fields, buffers, ceiling_divide(fields.count, UTILITY_SPAN));
}

/* Where an entry lies in the buffer of deferred scalars, in elements of this type. */
static int64_t place_in_deferred(Type type, int entry) {
    return (int64_t)entry * (int64_t)sizeof(Scalar) / wgsl_element_size(type);
}

/* ---- Filling and copying. These too are dispatches, so that they end no compute pass. ---- */

/* Elements of a buffer, from the one that is `first` in C order. */
typedef struct Span {
    Buffer *buffer;
    int64_t first;
    Planes planes;
    bool has_words; /* a whole one for each element */
} Span;

static const Planes IN_ORDER = {1, 1};

static Planes planes_of(const Value *value) {
    int along = value->rank - 1 - value->planes;
    return value->planes
               ? (Planes){(uint32_t)value->extent[along],
                          (uint32_t)shape_elements(value->extent + along + 1, value->planes)}
               : IN_ORDER;
}

static Span span_of(const Value *value, int64_t first) {
    return (Span){value->storage, first, planes_of(value), false};
}

static Span plain_span(Buffer *buffer, bool has_words) {
    return (Span){buffer, 0, IN_ORDER, has_words};
}

static Span span_of_entry(Launcher *launcher, Type type, int entry) {
    return (Span){launcher_deferred(launcher), place_in_deferred(type, entry), IN_ORDER, true};
}

static int64_t words_in(Type type, int64_t count) {
    return ceiling_divide(count * type_size(type), 4);
}

/* A word of a packed type holds it several times over. */
static uint64_t repeated_bits(Type type, Scalar value) {
    uint64_t bits = 0;
    for (int at = 0; at < (int)sizeof bits; at += type_size(type))
        scalar_store(type, (char *)&bits + at, value);
    return bits;
}

void launch_fill(Launcher *launcher, Buffer *to, Type type, int64_t count, Scalar value) {
    launch(launcher, (UtilityShape){UTILITY_FILL, .type = LK_U32},
           (UtilityFields){(uint32_t)words_in(type, count), .bits = repeated_bits(type, value)},
           &to);
}

static void set_element(Launcher *launcher, const Value *array, int64_t offset, Scalar value) {
    Type type = array->type;
    Planes planes = planes_of(array);
    int64_t cell = offset / planes.components, column = cell % planes.length;
    offset =
        (cell - column) * planes.components + offset % planes.components * planes.length + column;
    bool is_packed = type_is_packed(type);
    UtilityFields fields = {(uint32_t)words_in(type, 1),
                            .second = (uint32_t)(is_packed ? offset : words_in(type, offset)),
                            .bits = is_packed ? (uint32_t)value.whole : repeated_bits(type, value)};
    launch(launcher, (UtilityShape){UTILITY_FILL, .type = is_packed ? type : LK_U32}, fields,
           (Buffer *[]){array->storage});
}

static bool starts_words(Type type, Span span) {
    return span.planes.components == 1 &&
           (!type_is_packed(type) || (!span.has_words && span.first * type_size(type) % 4 == 0));
}

/* With `ends_array`, the rest of the last word may be overwritten. */
static void move(Launcher *launcher, Type type, Span from, Span to, int64_t count,
                 bool ends_array) {
    Buffer *buffers[] = {from.buffer, to.buffer};
    if (starts_words(type, from) && starts_words(type, to) &&
        (ends_array || count * type_size(type) % 4 == 0))
        launch(launcher, (UtilityShape){.utility = UTILITY_COPY},
               (UtilityFields){(uint32_t)words_in(type, count),
                               (uint32_t)words_in(type, from.first),
                               .second = (uint32_t)words_in(type, to.first)},
               buffers);
    else
        launch(launcher,
               (UtilityShape){UTILITY_MOVE, type, .from_words = from.has_words,
                              .to_words = to.has_words},
               (UtilityFields){(uint32_t)count, (uint32_t)from.first, (uint32_t)to.first,
                               .from = from.planes, .to = to.planes},
               buffers);
}

void launch_copy(Launcher *launcher, const Value *from, Buffer *to) {
    move(launcher, from->type, plain_span(from->storage, false), plain_span(to, false),
         value_elements(from), true);
}

void launch_placement(Launcher *launcher, const Value *from, Buffer *to, int64_t first) {
    move(launcher, from->type, span_of(from, 0), (Span){to, first, IN_ORDER, false},
         value_elements(from), false);
}

Buffer *launch_start(Launcher *launcher, const Step *step, int index, int slot, int start,
                     bool is_read_in_place) {
    Value *to = step->values[slot], *from = step->values[start];
    bool may_take_over = sole_start(step, slot) >= 0 && to->planes == from->planes;
    for (int input = 0; step->binding && input < step->input_count; input++) /* cells emit to it */
        may_take_over &= step->values[input] != from || (is_read_in_place && input == start) ||
                         !count_reads(step->binding->kernel, input);
    launcher_input(launcher, from, step_name(step), step->place);
    if (may_take_over && launcher_take_over(launcher, to, from, index))
        return to->storage;
    launcher_output(launcher, to, step_name(step), step->place);
    if (to->planes == from->planes)
        launch_copy(launcher, from, to->storage);
    else
        move(launcher, to->type, span_of(from, 0), span_of(to, 0), value_elements(to), true);
    return to->storage;
}

Buffer *launch_in_order(Launcher *launcher, Value *value, int64_t first, int64_t count) {
    Buffer *buffer = launcher_input(launcher, value, "a result", NOWHERE);
    if (!value->planes)
        return buffer;
    buffer = launcher_borrow_packed(launcher, value->type, count, "a result", NOWHERE);
    int latest = launcher->step;
    launcher->step = 0; /* so that no fault of a later step calls it off */
    move(launcher, value->type, span_of(value, first), plain_span(buffer, false), count, true);
    launcher->step = latest;
    return buffer;
}

Buffer *launch_widen(Launcher *launcher, const Value *value, const Array *collector) {
    int64_t count = value_elements(value);
    Buffer *words =
        launcher_borrow(launcher, value->type, count, collector->name, collector->place);
    move(launcher, value->type, plain_span(value->storage, false), plain_span(words, true), count,
         true);
    return words;
}

void launch_pack(Launcher *launcher, Buffer *words, const Value *value) {
    move(launcher, value->type, plain_span(words, true), plain_span(value->storage, false),
         value_elements(value), true);
}

/* ---- Reductions and scans ---- */

Buffer *borrow_totals(Launcher *launcher, const Array *collector, int64_t count) {
    return launcher_borrow(launcher, LK_U32, count * total_bytes(collector) / 4, collector->name,
                           collector->place);
}

void launch_reduce(Launcher *launcher, const Array *collector, Buffer *from, int64_t first,
                   int64_t count, int entry) {
    Type type = collector->type;
    int64_t groups = most(ceiling_divide(count, UTILITY_SPAN), 1);
    bool is_final = groups == 1;
    Buffer *to =
        is_final ? launcher_deferred(launcher) : borrow_totals(launcher, collector, groups);
    UtilityFields fields = {(uint32_t)count, (uint32_t)first,
                            is_final ? (uint32_t)place_in_deferred(type, entry) : 0,
                            .slot = (uint32_t)collector->slot};
    UtilityShape shape = {UTILITY_REDUCE, type, collector->collect,
                          .is_final = is_final && collector_is_checked(collector)};
    launch_groups(launcher, shape, fields, (Buffer *[]){from, to}, groups);
    if (!is_final)
        launch_reduce(launcher, collector, to, 0, groups, entry);
}

void launch_fold(Launcher *launcher, const Array *collector, Buffer *totals, Buffer *to,
                 Fold fold) {
    int64_t left = ceiling_divide(fold.totals, FOLD_FAN_IN), count = left * fold.elements;
    Buffer *next = left == 1 ? to : borrow_totals(launcher, collector, count);
    launch_groups(
        launcher,
        (UtilityShape){UTILITY_FOLD, collector->type, collector->collect, .is_final = left == 1},
        (UtilityFields){.slot = (uint32_t)collector->slot, .fold = fold},
        (Buffer *[]){totals, next}, ceiling_divide(count, GROUP_SIZE));
    fold.totals = (uint32_t)left;
    fold.width_bits = 0;
    if (left > 1)
        launch_fold(launcher, collector, next, to, fold);
}

void launch_settle(Launcher *launcher, const Array *collector, Buffer *words, Buffer *to,
                   int64_t first, int64_t count) {
    launch(launcher, (UtilityShape){UTILITY_SETTLE, collector->type, .collect = collector->collect},
           (UtilityFields){(uint32_t)count, (uint32_t)first, .slot = (uint32_t)collector->slot},
           (Buffer *[]){words, to});
}

void launch_check(Launcher *launcher, const Array *collector, Buffer *wraps, Buffer *sums,
                  int64_t count) {
    launch(launcher, (UtilityShape){UTILITY_CHECK, .type = collector->type},
           (UtilityFields){(uint32_t)count, .slot = (uint32_t)collector->slot},
           (Buffer *[]){wraps, sums});
}

static void scan(Launcher *launcher, Type type, bool is_checked, Buffer *from, Buffer *to,
                 int64_t rows, int64_t length, Place place) {
    Type sum = sum_type(type);
    int64_t blocks = ceiling_divide(length, UTILITY_SPAN), groups = rows * blocks;
    UtilityFields fields = {.first = (uint32_t)length, .second = (uint32_t)blocks, .slot = sum};
    Buffer *totals = launcher_borrow(launcher, sum, groups, "scan", place);
    launch_groups(launcher, (UtilityShape){UTILITY_SCAN, type, .is_final = is_checked}, fields,
                  (Buffer *[]){from, to, totals}, groups);
    if (blocks <= 1)
        return;
    Buffer *carries = launcher_borrow(launcher, sum, groups, "scan", place);
    scan(launcher, sum, false, totals, carries, rows, blocks, place);
    launch_groups(launcher, (UtilityShape){UTILITY_CARRY, type, .is_final = is_checked}, fields,
                  (Buffer *[]){carries, to, from}, groups);
}

void launch_compact(Launcher *launcher, const Array *collector, Buffer *from, Buffer *flags,
                    int64_t count, Value *list) {
    Buffer *sums = launcher_borrow(launcher, LK_U32, count, collector->name, collector->place);
    scan(launcher, LK_U32, false, flags, sums, 1, count, collector->place);
    uint32_t length = 0;
    if (count) /* any trouble is still there when the step has ended */
        launcher_settle(launcher, &(Download){sums, 4 * (count - 1), 4, &length}, 1);
    list->extent[0] = least(length, count);
    launch(launcher, (UtilityShape){UTILITY_COMPACT, .type = list->type},
           (UtilityFields){.count = (uint32_t)count},
           (Buffer *[]){from, sums,
                        launcher_output(launcher, list, collector->name, collector->place)});
}

/* ---- Steps ---- */

static void set_slice(Launcher *launcher, const Step *step, int index) {
    Value *part = step->values[1], *whole = step->values[2];
    launch_start(launcher, step, index, 2, 0, false);
    if (part->rank == 0 && part->host) {
        set_element(launcher, whole, step->offset, part->single);
        return;
    }
    if (part->rank)
        launcher_input(launcher, part, step_name(step), step->place);
    move(launcher, whole->type,
         part->rank ? span_of(part, 0) : span_of_entry(launcher, whole->type, part->entry),
         span_of(whole, step->offset), value_elements(part), false);
}

void launch_built_in(Launcher *launcher, const Step *step, int index) {
    if (step->kind == STEP_SET_SLICE) {
        set_slice(launcher, step, index);
        return;
    }
    Value *input = step->values[0], *output = step->values[step->count - 1];
    if (step->input_count)
        launcher_input(launcher, input, step_name(step), step->place);
    if (step->kind == STEP_ELEMENT) {
        move(launcher, input->type, span_of(input, step->offset),
             span_of_entry(launcher, input->type, output->entry), 1, true);
        return;
    }
    Buffer *to = launcher_output(launcher, output, step_name(step), step->place);
    int64_t count = value_elements(output), length = output->extent[output->rank - 1];
    if (step->kind == STEP_ZEROS)
        launch_fill(launcher, to, output->type, count, (Scalar){0});
    else if (step->kind == STEP_SLICE)
        move(launcher, output->type, span_of(input, step->offset), span_of(output, 0), count, true);
    else if (count)
        scan(launcher, input->type, sum_is_checked(output->type), input->storage, to,
             count / length, length, step->place);
}
