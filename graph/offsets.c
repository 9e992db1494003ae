/* The offsets pass compiles in a short table of small whole numbers that a kernel's indices follow
 * from, as a lattice's directions are when they come as an argument. The kernel is then a plain
 * stencil.
 */
#include "base/numbers.h"
#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

static const uint64_t PASS = LK_SPECIALISE | UINT64_C(2) << 32;

/* The facts. The elements are in C order. */
enum { SLOT, EXTENTS, ELEMENTS = EXTENTS + 3, MOST_ELEMENTS = MOST_FACTS - ELEMENTS };
enum { WIDEST_OFFSET = 64 };

/* ---- The kernel ---- */

typedef struct Flow {
    const Array *table;
    bool *follows; /* by node id: it is worked out from an element */
    bool *is_data; /* likewise, from any other array's */
    bool indexes, is_looked_up;
} Flow;

static void follow(Node *node, void *context) {
    Flow *flow = context;
    int own = node->op == OP_SET ? node->target->id : node->id;
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        bool is_index = op_is(node->op, ACCESSES) && i < node_index_count(node);
        if (!argument)
            continue;
        flow->indexes |= is_index && flow->follows[argument->id];
        flow->is_looked_up |= is_index && node->array == flow->table && flow->is_data[argument->id];
        flow->follows[own] |= !is_index && flow->follows[argument->id];
        flow->is_data[own] |= flow->is_data[argument->id];
    }
    if (node->op == OP_GET) {
        flow->follows[own] = flow->follows[node->target->id];
        flow->is_data[own] = flow->is_data[node->target->id];
    } else if (node->op == OP_LOAD && node->array->kind != ARRAY_TABLE) {
        (node->array == flow->table ? flow->follows : flow->is_data)[own] = true;
    }
}

typedef struct Embedding {
    const Array *old;
    const signed char *facts;
    const void *elements;
    Array *table;
} Embedding;

static Node *embed(void *context, Builder *builder, const Node *old, Node *model) {
    Embedding *self = context;
    int64_t shape[MAX_RANK] = {0};
    for (int axis = 0; axis < self->old->rank; axis++) {
        shape[axis] = (unsigned char)self->facts[EXTENTS + axis];
        if (old == self->old->extent[axis])
            return build_number(builder, model->type, shape[axis]);
    }
    if (old->op != OP_LOAD || old->array != self->old)
        return NULL;
    if (!self->table)
        self->table = build_table(builder, self->old->name, self->old->type, self->old->rank, shape,
                                  self->elements);
    model->array = self->table;
    return NULL;
}

static Function *with_offsets(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    const Array *table = old->arrays.items[derivation->facts[SLOT]];
    Flow flow = {table, NEW_ARRAY(scratch, bool, old->node_count),
                 .is_data = NEW_ARRAY(scratch, bool, old->node_count)};
    function_visit(old, follow, &flow);
    if (!flow.indexes || flow.is_looked_up)
        return NULL;
    int size = type_size(table->type);
    char *elements = arena_alloc(arena, (size_t)size * MOST_ELEMENTS);
    for (int i = 0; i < MOST_ELEMENTS; i++)
        scalar_store(table->type, elements + (ptrdiff_t)i * size,
                     scalar_cast(table->type, LK_I64, (Scalar){derivation->facts[ELEMENTS + i]}));
    Embedding embedding = {table, derivation->facts, .elements = elements};
    return prepare_derived(arena, scratch, rebuild(scratch, old, embed, &embedding));
}

/* ---- Steps ---- */

/* Returns false if the value is no such table. */
static bool find_facts(const Value *value, signed char *facts) {
    int64_t count = value_elements(value);
    if (!value->host || value->type == LK_F16 || value->rank > ELEMENTS - EXTENTS || count == 0 ||
        count > MOST_ELEMENTS)
        return false;
    for (int axis = 0; axis < value->rank; axis++)
        facts[EXTENTS + axis] = (signed char)value->extent[axis];
    for (int64_t i = 0; i < count; i++) {
        Scalar element =
            scalar_load(value->type, (const char *)value->host + i * type_size(value->type));
        Scalar whole = scalar_cast(LK_I64, value->type, element);
        if (whole.whole < -WIDEST_OFFSET || whole.whole > WIDEST_OFFSET ||
            scalar_cast(value->type, LK_I64, whole).whole != element.whole)
            return false;
        facts[ELEMENTS + i] = (signed char)whole.whole;
    }
    return true;
}

static void embed_in_step(Optimiser *optimiser, Step *step) {
    for (int slot = 0; slot < least(step->input_count, INT8_MAX); slot++) {
        Derivation derivation = {{step->binding->kernel}, PASS, {(signed char)slot}};
        const Binding *binding = find_facts(step->values[slot], derivation.facts)
                                     ? bind_derived(optimiser, &derivation, with_offsets,
                                                    step->binding, NULL, step->values)
                                     : NULL;
        step->binding = binding ? binding : step->binding;
        optimiser->graph->applied |= binding ? LK_SPECIALISE : 0;
    }
}

StepList embed_offsets(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps)
        if (may_read_arguments(optimiser, step))
            embed_in_step(optimiser, step);
    return optimiser->graph->steps;
}
