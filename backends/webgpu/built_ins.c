#include "backends/webgpu/built_ins.h"

#include "backends/webgpu/wgsl/total.h"
#include "backends/webgpu/wgsl/utility.h"
#include "base/numbers.h"
#include "graph/in_place.h"
#include "ir/compose.h"
#include "ir/sink.h"

enum { WORK_OF_ELEMENT = 12 };

static Shader *make_utility(Arena *arena, const void *shape) {
    return utility_shader(arena, *(const UtilityShape *)shape);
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

static uint32_t words_of(Type type, int64_t elements) {
    return (uint32_t)(elements * wgsl_element_size(type) / 4);
}

/* Where an entry lies in the buffer of deferred scalars, in elements of this type. */
static int64_t place_in_deferred(Type type, int entry) {
    return (int64_t)entry * (int64_t)sizeof(Scalar) / wgsl_element_size(type);
}

/* ---- Filling and copying. These too are dispatches, so that they end no compute pass. ---- */

void launch_fill(Launcher *launcher, Buffer *to, Type type, int64_t first, int64_t count,
                 Scalar value) {
    uint64_t bits = (uint64_t)value.whole;
    UtilityFields fields = {words_of(type, count), .second = words_of(type, first),
                            .bits = type_size(type) == 8 ? bits : bits << 32 | (uint32_t)bits};
    launch(launcher, (UtilityShape){.utility = UTILITY_FILL}, fields, &to);
}

static void copy(Launcher *launcher, Type type, Buffer *from, int64_t from_first, Buffer *to,
                 int64_t to_first, int64_t count) {
    UtilityFields fields = {words_of(type, count), words_of(type, from_first),
                            .second = words_of(type, to_first)};
    launch(launcher, (UtilityShape){.utility = UTILITY_COPY}, fields, (Buffer *[]){from, to});
}

Buffer *launch_start(Launcher *launcher, const Step *step, int index, int slot, int start) {
    Value *to = step->values[slot], *from = step->values[start];
    bool may_take_over = sole_start(step, slot) >= 0;
    for (int input = 0; step->binding && input < step->input_count; input++) /* cells emit to it */
        may_take_over &= step->values[input] != from || !count_reads(step->binding->kernel, input);
    Buffer *source = launcher_input(launcher, from, step_name(step), step->place);
    if (!may_take_over || !launcher_take_over(launcher, to, from, index))
        copy(launcher, to->type, source, 0,
             launcher_output(launcher, to, step_name(step), step->place), 0, value_elements(to));
    return to->storage;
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
                          is_final && collector_is_checked(collector)};
    launch_groups(launcher, shape, fields, (Buffer *[]){from, to}, groups);
    if (!is_final)
        launch_reduce(launcher, collector, to, 0, groups, entry);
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
        launcher_settle(launcher, &(Download){sums->handle, LK_U32, count - 1, 1, &length}, 1);
    list->extent[0] = least(length, count);
    launch(launcher, (UtilityShape){UTILITY_COMPACT, .type = list->type},
           (UtilityFields){.count = (uint32_t)count},
           (Buffer *[]){from, sums,
                        launcher_output(launcher, list, collector->name, collector->place)});
}

/* ---- Steps ---- */

static void set_slice(Launcher *launcher, const Step *step, int index) {
    Value *part = step->values[1], *whole = step->values[2];
    Buffer *to = launch_start(launcher, step, index, 2, 0);
    if (part->rank == 0 && part->host)
        launch_fill(launcher, to, whole->type, step->offset, 1, part->single);
    else if (part->rank == 0)
        copy(launcher, whole->type, launcher_deferred(launcher),
             place_in_deferred(whole->type, part->entry), to, step->offset, 1);
    else
        copy(launcher, whole->type, launcher_input(launcher, part, step_name(step), step->place), 0,
             to, step->offset, value_elements(part));
}

void launch_built_in(Launcher *launcher, const Step *step, int index) {
    if (step->kind == STEP_SET_SLICE) {
        set_slice(launcher, step, index);
        return;
    }
    Value *input = step->values[0], *output = step->values[step->count - 1];
    if (step->kind == STEP_ELEMENT) {
        copy(launcher, input->type, launcher_input(launcher, input, step_name(step), step->place),
             step->offset, launcher_deferred(launcher),
             place_in_deferred(input->type, output->entry), 1);
        return;
    }
    Buffer *to = launcher_output(launcher, output, step_name(step), step->place);
    int64_t count = value_elements(output), length = output->extent[output->rank - 1];
    if (step->kind == STEP_ZEROS) {
        launch_fill(launcher, to, output->type, 0, count, (Scalar){0});
        return;
    }
    Buffer *from = launcher_input(launcher, input, step_name(step), step->place);
    if (step->kind == STEP_SLICE)
        copy(launcher, output->type, from, step->offset, to, 0, count);
    else if (count)
        scan(launcher, input->type, sum_is_checked(output->type), from, to, count / length, length,
             step->place);
}
