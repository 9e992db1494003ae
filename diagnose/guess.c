#include "diagnose/guess.h"

#include <math.h>

#include "base/numbers.h"
#include "ir/idioms/suppose.h"
#include "ir/work.h"

int64_t pattern_length(const Analysis *analysis, const Binding *binding, const Pattern *pattern) {
    const Origins *origins = &analysis->origins;
    const Node *load = pattern->load;
    int axis = load->array->rank - 1;
    while (axis > 0 && pattern->loop && !changes_in(origins, load->arguments[axis], pattern->loop))
        axis--;
    return binding->slots[load->array->slot].extent[axis];
}

double guess_share_run(const Analysis *analysis, const Node *loop) {
    const Pattern *search = pattern_of_kind(analysis, SEARCH_PER_SLOT);
    return search && search->loop == loop && !search->halves ? 0.5 : 1;
}

/* Whether a load's place is the result of comparing earlier elements of its array. */
static bool bisects(const Origins *origins, const Node *load) {
    const Node *index = load->arguments[load->array->rank - 1];
    return sources_of(origins, index) & from_array(load->array) && index->op != OP_GET;
}

double guess_rounds(const Analysis *analysis, const Binding *binding, const Node *loop) {
    const Origins *origins = &analysis->origins;
    const Pattern *search = pattern_of_kind(analysis, SEARCH_PER_SLOT);
    if (search && search->loop == loop) {
        double length = (double)most(pattern_length(analysis, binding, search), 1);
        return search->halves ? log2(length) : length / 2;
    }
    const Counting *counting = origin_of(origins, loop)->counting;
    FOR_EACH_INSIDE (each, origins, loop) {
        const Node *load = *each;
        if (!is_read(load) || !changes_in(origins, load, loop))
            continue;
        const Slot *slot = &binding->slots[load->array->slot];
        /* As in a sparse matrix, the cells share out the array that the counter walks. */
        if (counting && load->arguments[load->array->rank - 1] == counting->counter)
            return fmax((double)shape_elements(slot->extent, load->array->rank) /
                            (double)binding->cells,
                        1);
        if (!counting && bisects(origins, load))
            return log2((double)most(slot->extent[load->array->rank - 1], 2));
    }
    return GUESSED_TRIPS;
}

static bool ends_loop(const Origins *origins, const Block *side) {
    const Node *loop = side->last ? loop_round(origins, side->last) : NULL;
    return loop && side->last->op == OP_EXIT && !is_inside(origins, side->last->target, loop);
}

double guess_chance(const Analysis *analysis, const Binding *binding, const Node *branch,
                    double rounds) {
    const Origins *origins = &analysis->origins;
    const Pattern *scan = pattern_of_kind(analysis, SCAN_PER_BIN);
    for (int side = 0; side < 2; side++) {
        const Block *block = side ? &branch->otherwise : &branch->body;
        double chance = 0;
        if (ends_loop(origins, block)) {
            chance = 1 / (rounds + 1);
        } else if (scan && scan->match != MATCH_BEYOND && block->first &&
                   is_inside(origins, branch, scan->loop)) {
            Supposition failing = {origins, scan->loop, scan->test, .value = !scan->holds};
            if (is_skipped(&failing, block->first) && !is_skipped(&failing, branch))
                chance = 1 / (double)binding->domain.high[scan->axis];
        }
        if (chance > 0)
            return side ? 1 - chance : chance;
    }
    return 0.5;
}
