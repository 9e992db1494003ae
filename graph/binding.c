#include "graph/binding.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "ir/access.h"
#include "ir/work.h"

enum { REFLECTIONS = 1 << BOUNDARY_MIRROR | 1 << BOUNDARY_SYMMETRIC };

int64_t shape_elements(const int64_t *extent, int rank) {
    int64_t elements = 1;
    for (int axis = 0; axis < rank; axis++)
        elements = capped_product(elements, most(extent[axis], 0));
    return elements;
}

const char *shape_text(Arena *arena, const int64_t *extent, int rank) {
    Text text = {.arena = arena};
    text_add(&text, "[");
    for (int axis = 0; axis < rank; axis++) {
        text_add(&text, "%s", axis ? ", " : "");
        if (extent[axis] < 0)
            text_add(&text, "?");
        else
            text_add(&text, "%" PRId64, extent[axis]);
    }
    text_add(&text, "]");
    return text_string(&text);
}

static bool is_bound(const Node *bound, const Scalar *values) {
    return bound && values[bound->id].whole > -UNBOUNDED_REACH &&
           values[bound->id].whole < UNBOUNDED_REACH;
}

static Reach reach_of(const AxisMap *map, const Scalar *values) {
    Reach reach = {map->cell_axis,
                   map->times,
                   map->over,
                   .bounded = is_bound(map->low, values) && is_bound(map->high, values),
                   .wraps = map->modes >> BOUNDARY_WRAP & 1,
                   .moves = map->modes & (1U << BOUNDARY_CLAMP | REFLECTIONS)};
    reach.low = reach.bounded ? (int)values[map->low->id].whole : 0;
    reach.high = reach.bounded ? (int)values[map->high->id].whole : 0;
    return reach;
}

Binding *binding_new(Arena *arena, const Function *kernel, const Scalar *scalars,
                     const Scalar *values) {
    Binding *binding = NEW(arena, Binding);
    binding->kernel = kernel;
    binding->scalars = arena_copy(arena, scalars, sizeof(Scalar) * (size_t)kernel->scalar_count);
    binding->slots = NEW_ARRAY(arena, Slot, kernel->slot_count);
    for (int axis = 0; axis < kernel->rank; axis++)
        binding->domain.high[axis] = values[kernel->domain[axis]->id].whole;
    binding->cells = shape_elements(binding->domain.high, kernel->rank);
    CellWork work = cell_work(kernel, values);
    binding->work = work.known;
    binding->effort = work.guessed > 0 ? work.known / work.guessed : 1;

    FOR_EACH (each, kernel->arrays) {
        const Array *array = *each;
        Slot local, *slot = array->slot < 0 ? &local : &binding->slots[array->slot];
        slot->array = array;
        for (int axis = 0; axis < array->rank; axis++) {
            const Node *extent = array->extent[axis];
            slot->extent[axis] = extent ? values[extent->id].whole : UNKNOWN_EXTENT;
            slot->reach[axis] = reach_of(&array->map[axis], values);
        }
        if (array->kind != ARRAY_LOCAL)
            continue;
        int64_t bytes = shape_elements(slot->extent, array->rank) * type_size(array->type);
        binding->local_bytes = least(binding->local_bytes + round_up(bytes, 8), INT64_C(1) << 48);
    }
    return binding;
}

Reach binding_stencil(const Binding *binding, int slot, int axis, int cell_axis) {
    const Slot *own = &binding->slots[slot];
    if (axis < 0 || axis >= own->array->rank)
        return (Reach){0};
    Reach reach = own->reach[axis];
    if (!reach.bounded || reach.cell_axis != cell_axis || reach.times != 1 || reach.over != 1)
        return (Reach){.wraps = reach.wraps, .moves = reach.moves};
    reach.low = (int)least(reach.low, 0);
    reach.high = (int)most(reach.high, 0);
    if (own->array->map[axis].modes & REFLECTIONS) { /* it comes back on the other side */
        reach.high = (int)most(reach.high, -reach.low);
        reach.low = -reach.high;
    }
    int64_t shortfall = binding->domain.high[cell_axis] - own->extent[axis];
    if (reach.moves && shortfall > 0) /* past the end of a short array, twice as far */
        reach.low = (int)most(reach.low - 2 * shortfall, -INT32_MAX / 2);
    return reach;
}

Box binding_box(const Binding *binding, int slot, const Box *cells) {
    const Slot *own = &binding->slots[slot];
    Box box = {0};
    for (int axis = 0; axis < own->array->rank; axis++) {
        Reach reach = own->reach[axis];
        int along = reach.cell_axis;
        int64_t extent = own->extent[axis];
        bool is_stencil = reach.bounded && map_is_stencil(&own->array->map[axis]);
        reach = is_stencil ? binding_stencil(binding, slot, axis, along) : reach;
        int64_t first = reach.low, last = reach.high;
        if (reach.bounded && along != NO_AXIS) {
            first += floor_divide(cells->low[along] * reach.times, reach.over);
            last += floor_divide((cells->high[along] - 1) * reach.times, reach.over);
        }
        bool is_moved = (reach.wraps || reach.moves) && (first < 0 || last >= extent);
        if (!reach.bounded || (is_moved && !is_stencil)) {
            box.high[axis] = extent;
            continue;
        }
        first = reach.moves ? least(first, extent - 1) : first;
        bool passes_low = is_stencil && (reach.wraps || cells->low[along] < 0);
        bool passes_high =
            is_stencil && (reach.wraps || cells->high[along] > binding->domain.high[along]);
        box.low[axis] = passes_low ? first : most(first, 0);
        box.high[axis] = passes_high ? last + 1 : least(last + 1, extent);
    }
    return box;
}

bool binding_is_pointwise(const Binding *binding, int input, int output) {
    const Array *written = binding->slots[output].array;
    for (int axis = 0; axis < written->rank; axis++) {
        if (written->components >> axis & 1)
            continue;
        Reach reach = binding_stencil(binding, input, axis, written->map[axis].cell_axis);
        if (!reach.bounded || reach.low || reach.high)
            return false;
    }
    return !binding->kernel->stores_early;
}

bool bindings_touch_alike(const Binding *a, const Binding *b) {
    bool alike = a->kernel == b->kernel && (a == b || !a->reads_elements);
    for (int i = 0; alike && i < a->kernel->scalar_count; i++)
        alike = a->scalars[i].whole == b->scalars[i].whole ||
                (i < 64 && !(a->kernel->steering_scalars >> i & 1));
    for (int slot = 0; alike && slot < a->kernel->slot_count; slot++)
        alike = memcmp(a->slots[slot].extent, b->slots[slot].extent, sizeof a->slots->extent) == 0;
    return alike && memcmp(&a->domain, &b->domain, sizeof a->domain) == 0;
}
