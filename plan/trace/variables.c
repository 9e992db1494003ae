/* A result takes the lowest free variable of its kind, once its call's arguments have given theirs
 * up. That choice depends only on which variables are live, not on how they came to be. So a loop
 * of the host's settles into a short cycle: one round for `u = step(u)`, and two for leapfrog. */
#include "plan/trace/variables.h"

typedef LIST(int) Heap; /* the lowest on top */

typedef struct Assigner {
    Arena *arena;
    const Trace *trace;
    int *variables, *uses_seen; /* by value */
    Heap free[TYPE_COUNT][MAX_RANK + 1];
} Assigner;

static void heap_add(Arena *arena, Heap *heap, int item) {
    PUSH(arena, *heap, item);
    int at = heap->count - 1;
    for (; at > 0 && heap->items[(at - 1) / 2] > item; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static int heap_take(Heap *heap) {
    int lowest = heap->items[0];
    int moved = heap->items[--heap->count];
    int at = 0;
    for (int child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1] < heap->items[child];
        if (moved < heap->items[child])
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moved;
    return lowest;
}

static void free_if_dead(Assigner *assigner, int index) {
    const Traced *value = &assigner->trace->values.items[index];
    if (value->kind == TRACED_COMPUTED && assigner->uses_seen[index] == value->uses)
        heap_add(assigner->arena, &assigner->free[value->type][value->rank],
                 assigner->variables[index]);
}

static void assign_call(Assigner *assigner, const TracedCall *call) {
    const Trace *trace = assigner->trace;
    for (int i = 0; i < call->callee->parameters.count; i++) {
        int argument = trace->arguments.items[call->first_argument + i];
        assigner->uses_seen[argument]++;
        free_if_dead(assigner, argument);
    }
    int end = call->first_result + call->callee->results.count;
    for (int result = call->first_result; result < end; result++) {
        const Traced *value = &trace->values.items[result];
        Heap *spare = &assigner->free[value->type][value->rank];
        /* A new variable takes the number of its first value. */
        assigner->variables[result] = spare->count ? heap_take(spare) : result;
    }
    for (int result = call->first_result; result < end; result++)
        free_if_dead(assigner, result);
}

int *assign_variables(Arena *arena, const Trace *trace) {
    Assigner assigner = {arena, trace, NEW_ARRAY(arena, int, trace->values.count),
                         .uses_seen = NEW_ARRAY(arena, int, trace->values.count)};
    FOR_EACH (call, trace->calls)
        assign_call(&assigner, call);
    return assigner.variables;
}
