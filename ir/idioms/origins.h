/* Where each value of a kernel comes from: which indices and arrays it depends on, which loops it
 * changes in, and how those loops count. It lets a recogniser ignore how a kernel was spelt. */
#pragma once

#include "ir/ir.h"

/* A set of things that a value may depend on, through data or through branches. */
typedef uint64_t Sources;

enum {
    FROM_AXES = (1 << MAX_RANK) - 1, /* a bit for each of the cell's indices */
    FROM_CELL_DATA = 1 << MAX_RANK,  /* an element that was chosen by those */
    FIRST_ARRAY_BIT = MAX_RANK + 1
};
#define FROM_DATA (UINT64_MAX << FIRST_ARRAY_BIT)

static inline Sources from_axis(int axis) {
    return (Sources)1 << axis;
}

/* Arrays share bits once there are more than fit. */
static inline Sources from_array(const Array *array) {
    return (Sources)1 << (FIRST_ARRAY_BIT + array->id % (64 - FIRST_ARRAY_BIT));
}

/* A `for` loop, or a `while` loop that steps a variable to a bound, and so acts as
 * `for counter in start..end + past by step`. The step and bounds do not change in the loop. */
typedef struct Counting {
    Node *counter; /* its value as a round starts */
    Node *start, *end, *step;
    int past;
    /* For a `while` alone. What comes before the test runs once more than what follows it. A step
     * that is not a constant is taken to be positive. */
    Node *variable;
    Node *test; /* the comparison with `end`, which equals `stays` while the loop goes on */
    bool stays;
} Counting;

typedef struct Origin {
    Node *parent; /* the nest that holds it, or null */
    Node *loop;   /* the innermost round it */
    bool in_otherwise;
    int position, last; /* in the order of the text: its own, and that of the last node in it */
    int depth;          /* loops round it */
    int level;          /* how many of those its value changes in, from the outermost on */
    Sources sources;
    Sources leaving;      /* of a nest: what decides whether it is left early */
    NodeList exits;       /* that leave this nest, or pass through its end */
    NodeList assignments; /* of a variable: its declaration, then its sets */
    Counting *counting;   /* of a loop that counts, and of its counter */
    /* What decides whether this assignment is seen: from outside its loops, and from within. */
    Sources control[2];
} Origin;

typedef struct Origins {
    const Function *kernel;
    Origin *of;     /* by node id */
    NodeList nodes; /* of the body, by position */
} Origins;

Origins find_origins(Arena *arena, const Function *kernel);

static inline const Origin *origin_of(const Origins *origins, const Node *node) {
    return &origins->of[node->id];
}

static inline Sources sources_of(const Origins *origins, const Node *node) {
    return origins->of[node->id].sources;
}

static inline bool is_inside(const Origins *origins, const Node *node, const Node *nest) {
    int position = origin_of(origins, node)->position;
    return !node->invariant && position > origin_of(origins, nest)->position &&
           position <= origin_of(origins, nest)->last;
}

/* For a value that is in scope somewhere in the loop. */
static inline bool changes_in(const Origins *origins, const Node *value, const Node *loop) {
    return origin_of(origins, value)->level > origin_of(origins, loop)->depth;
}

/* Loops with `item` pointing at each node inside a nest, at any depth. */
#define FOR_EACH_INSIDE(item, origins, nest)                                                       \
    for (Node *const *item = (origins)->nodes.items + origin_of(origins, nest)->position + 1;      \
         (item) <= (origins)->nodes.items + origin_of(origins, nest)->last; (item)++)

/* The innermost loop round a node, or null. */
Node *loop_round(const Origins *origins, const Node *node);

/* Whether the variable is the counter of a `while` loop. */
bool is_counter(const Origins *origins, const Node *variable);

/* How much an integer grows when `by` grows by one, where `by` is a loop's counter, or else null
 * for the cell's index on `axis`. It is INFINITY if a run-time factor decides, and NAN if it is not
 * steady. A minimum or maximum has the slope of its side that moves. */
double slope_of(const Origins *origins, const Node *value, const Node *by, int axis);
