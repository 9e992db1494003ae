#include "graph/shapes.h"

#include <stdlib.h>

#include "graph/binding.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

/* The facts are one for each of the first integer keys, and then the numbers of the bools that are
 * true, each in two bytes and counted from 1. */
enum { INTEGER_FACTS = 80, NEAR = 8 };
enum { FREE_FACT = 0, NEAR_ZERO = 1, AT_BASE = 64 };

static signed char integer_fact(const ShapeKey *key, const Scalar *values) {
    int64_t value = values[key->value->id].whole, apart = value - values[key->base->id].whole;
    if (key->is_place && value >= 0 && value <= NEAR && value <= llabs(apart))
        return (signed char)(NEAR_ZERO + value);
    return (signed char)(llabs(apart) <= NEAR && llabs(apart) < value ? AT_BASE + apart
                                                                      : FREE_FACT);
}

static bool find_facts(const Lowering *lowering, const Scalar *values, unsigned char *facts) {
    int integers = 0, end = INTEGER_FACTS;
    for (int number = 1; number <= lowering->keys.count; number++) {
        const ShapeKey *key = &lowering->keys.items[number - 1];
        int64_t value = values[key->value->id].whole;
        if (value == UNKNOWN_EXTENT || (key->base && values[key->base->id].whole == UNKNOWN_EXTENT))
            return false;
        if (key->base && integers < INTEGER_FACTS)
            facts[integers++] = (unsigned char)integer_fact(key, values);
        if (key->base || !value)
            continue;
        if (end == MOST_FACTS || number > UINT16_MAX)
            return false;
        facts[end++] = (unsigned char)number;
        facts[end++] = (unsigned char)(number >> 8);
    }
    return true;
}

typedef struct Settled {
    const ShapeKey *key; /* or null */
    int fact;            /* of a bool, its value */
    Node *copy;
} Settled;

static Node *settle_key(void *context, Builder *builder, const Node *old, Node *model) {
    Settled *all = context, *own = &all[old->id];
    if (!old->invariant)
        return NULL;
    if (!own->key || (own->key->base && own->fact == FREE_FACT))
        return own->copy = build(builder, *model);
    if (!own->key->base)
        return own->copy = build_number(builder, LK_BOOL, own->fact);
    return own->copy =
               own->fact < AT_BASE - NEAR
                   ? build_number(builder, LK_I32, own->fact - NEAR_ZERO)
                   : build_with(builder, OP_ADD, all[own->key->base->id].copy, own->fact - AT_BASE);
}

static Function *derive(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *written = as_written(derivation->kernels[0]);
    const ShapeKey *keys = written->lowering->keys.items;
    const unsigned char *facts = (const unsigned char *)derivation->facts;
    Settled *settled = NEW_ARRAY(scratch, Settled, written->node_count);
    int integers = 0;
    FOR_EACH (key, written->lowering->keys)
        settled[key->value->id] =
            (Settled){key, .fact = key->base && integers < INTEGER_FACTS ? facts[integers++] : 0};
    for (int at = INTEGER_FACTS; at < MOST_FACTS && (facts[at] || facts[at + 1]); at += 2)
        settled[keys[(facts[at] | facts[at + 1] << 8) - 1].value->id].fact = true;
    Function *kernel = rebuild(scratch, written, settle_key, settled);
    kernel->written = written;
    drop_launch_checks(kernel);
    return prepare_derived(arena, scratch, kernel);
}

const Function *kernel_for_shapes(Error *error, const Function *kernel, const Scalar *values) {
    Derivation derivation = {{kernel}, .pass = FOR_SHAPES};
    const Lowering *lowering = as_written(kernel)->lowering;
    const Function *form = find_facts(lowering, values, (unsigned char *)derivation.facts)
                               ? derived_kernel(lowering->forms, error, &derivation, derive)
                               : NULL;
    return form ? form : kernel;
}
