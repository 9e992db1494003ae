#include "simd/recurrences.h"

#include <stdlib.h>

#include "ir/range.h"
#include "simd/rows.h"

static bool is_plain(const Origins *origins, const Lanes *lanes, const Node *access,
                     const Node *loop) {
    return access->boundary[0] <= BOUNDARY_INSIDE && is_uniform(lanes, access->arguments[0]) &&
           is_foreseeable(origins, access->arguments[0], loop);
}

/* By how much a round moves an index, or 0 if that is not known. */
static int64_t advance_of(const Origins *origins, const Affine *index, const Node *loop) {
    int64_t advance = 0;
    for (int i = 0; i < index->count; i++) {
        if (index->terms[i].value == loop && llabs(index->terms[i].factor) == 1)
            advance = index->terms[i].factor * loop->arguments[2]->constant.whole;
        else if (changes_in(origins, index->terms[i].value, loop))
            return 0;
    }
    return advance;
}

/* Whether each round of the loop round it runs it, and writes to its array in no other way. */
static bool stores_every_round(const Origins *origins, const Lanes *lanes, const Node *store) {
    const Node *loop = loop_round(origins, store);
    if (store->op != OP_STORE || store->array->rank != 1 || !type_is_float(store->array->type) ||
        type_size(store->array->type) < 4 || !loop || origin_of(origins, store)->parent != loop ||
        !loop_is_steady(origins, lanes, loop, INT32_MAX) || loop->arguments[2]->op != OP_CONSTANT)
        return false;
    FOR_EACH_INSIDE (other, origins, loop)
        if (*other != store && (*other)->array == store->array && (*other)->op != OP_LOAD)
            return false;
    return is_plain(origins, lanes, store, loop);
}

static bool reads_last_stored(const Origins *origins, const Node *load, const Node *store) {
    Affine read = affine_of(load->arguments[0]), stored = affine_of(store->arguments[0]);
    int64_t advance = advance_of(origins, &stored, loop_round(origins, store));
    return advance && affine_same_terms(&read, &stored) &&
           read.constant == stored.constant - advance;
}

Recurrence *find_recurrences(Arena *arena, const Lanes *lanes) {
    if (!count_operations(lanes->kernel, OP_STORE))
        return NULL;
    Origins origins = find_origins(arena, lanes->kernel);
    Recurrence *recurrences = NEW_ARRAY(arena, Recurrence, lanes->kernel->node_count);
    bool has_any = false;
    FOR_EACH (store, origins.nodes) {
        if (!stores_every_round(&origins, lanes, *store))
            continue;
        const Node *loop = loop_round(&origins, *store);
        FOR_EACH_INSIDE (load, &origins, loop) {
            if (*load == *store)
                break;
            if ((*load)->array == (*store)->array && is_plain(&origins, lanes, *load, loop) &&
                reads_last_stored(&origins, *load, *store)) {
                recurrences[(*load)->id] = recurrences[(*store)->id] = (Recurrence){loop, *store};
                has_any = true;
            }
        }
    }
    return has_any ? recurrences : NULL;
}
