/* The typed, structured IR of kernels and plans.
 *
 * A function is a tree of nodes. A node that yields a value is that value, and is in scope from
 * there to the end of its block. What changes is held in variables. Control flow is `if`, loops,
 * and exits from an enclosing block or loop; there are no jumps and no calls inside a kernel.
 *
 * Everything lives in the program's arena, and never changes once the program is compiled. */
#pragma once

#include "base/arena.h"
#include "ir/op.h"

enum {
    MOST_AXES = 7,           /* of an array or a domain in the source */
    MAX_RANK = MOST_AXES + 1 /* with the axis of a complex array's parts, or of a plan's items */
};

typedef struct Node Node;
typedef struct Function Function;

/* What an access does with an index outside its axis. */
typedef enum Boundary {
    BOUNDARY_CHECK,  /* fails the run */
    BOUNDARY_INSIDE, /* is known not to happen in any lane that is within its loops' bounds */
    BOUNDARY_CLAMP,
    BOUNDARY_WRAP,
    BOUNDARY_MIRROR,
    BOUNDARY_SYMMETRIC,
    BOUNDARY_FILL
} Boundary;

typedef enum ArrayKind {
    ARRAY_PARAMETER,
    ARRAY_OUTPUT,    /* one value, or a block of components, for each cell */
    ARRAY_COLLECTOR, /* of rank 0 for a scalar */
    ARRAY_LOCAL,     /* a cell's own */
    ARRAY_TABLE,     /* constant */
    ARRAY_VARIABLE   /* a plan's, whose shape is that of what it holds */
} ArrayKind;

typedef enum Collect { COLLECT_SUM, COLLECT_MIN, COLLECT_MAX, COLLECT_SET, COLLECT_LIST } Collect;

enum { NO_AXIS = -1 };

/* Where a kernel's cells touch one axis of an array: a cell whose index on `cell_axis` is i touches
 * from i * times / over + low to i * times / over + high at most, with the division rounded down.
 * The bounds are i64 values of the setup block, or null if nothing is known. See ir/access.h. */
typedef struct AxisMap {
    int cell_axis; /* or NO_AXIS, if the bounds are the same for all cells */
    int times, over;
    Node *low, *high;
    unsigned modes; /* a bit for each Boundary that the accesses have */
} AxisMap;

/* How a source kernel emits to a collector. The order of a float sum follows from this, so every
 * form of the kernel keeps it as it is. See ir/emits.h. */
typedef struct Emits {
    int most;     /* that one cell makes, or 0 if a loop decides */
    bool by_row;  /* all the cells of a row emit to one element of an array */
    bool are_few; /* no element gets more than a few: one for each place in the kernel */
    /* Of a float sum to a scalar, whose rows have become cells: each emits the f64 that its block
     * comes to, which is added exactly. */
    bool is_by_cell;
} Emits;

typedef struct Array {
    ArrayKind kind;
    int id;   /* its position in the function's arrays */
    int slot; /* its position among the array parameters and then the kernel's results */
    const char *name;
    Place place;
    Type type;
    int rank;
    /* Values of the setup block. Equal extents are the same node. Null in a plan's variables and in
     * lists. A parameter is checked against them before its function starts. */
    Node *extent[MAX_RANK];
    const char *extent_text[MAX_RANK]; /* as a parameter declares them, for messages */
    AxisMap map[MAX_RANK];
    unsigned components; /* of an output: a bit for each axis that is not one of the domain's */
    int planes;          /* how it is stored: see memory_axis() */
    bool is_complex;     /* in the source, where it lacks the last axis: that has the two parts */
    Collect collect;
    Emits emits;
    /* Of a `set` collector: each emit is stored at once, and the kernel may load what it holds. No
     * cell touches an element that another sets. A sweep's lines are run so. */
    bool is_swept;
    bool is_covered;    /* such a one, or one in its place, needs no start: each element is set, and
                           before any read */
    struct Array *from; /* the parameter that a collector starts as */
    const void *data;   /* a table's elements */
    bool is_read_on_resuming; /* after its last use, so a run with a checkpoint holds on to it */
} Array;

/* The axis that comes at a place in memory's order. That is C order, but for the last `planes`
 * axes, which are stored outside the axis before them: [h, w, 3] with one as [h, 3, w]. */
static inline int memory_axis(int rank, int planes, int place) {
    return place == rank - 1 ? place - planes : place + (place >= rank - 1 - planes);
}

typedef LIST(Array *) ArrayList;
typedef LIST(Node *) NodeList;

typedef struct Block {
    Node *first, *last;
    bool open; /* a builder is inside it, so its values are in scope */
} Block;

/* The arrays that a plan's operation reads and writes. For OP_CALL they are in the order of the
 * callee's parameters and results, and scalar results are assigned to `variables`. */
typedef struct Call {
    const Function *callee;
    ArrayList reads, writes;
    NodeList variables;
    bool *last; /* for each read: the array is dead afterwards. See ir/liveness.h. */
} Call;

struct Node {
    Op op;
    Type type; /* of its value, or of the variable that it declares */
    int id;    /* below the function's node_count, for side tables */
    /* A value of the setup block: the same for every cell of a launch. */
    bool invariant;
    bool is_assigned;    /* a variable that is set after its declaration */
    bool is_named;       /* by a plan's `let`. See may_fold(). */
    bool is_before_loop; /* a sweep's load that never reads what its loop has set */
    Place place;
    int count; /* of arguments. Only a load's unused fill values are null. */
    Node **arguments;
    Scalar constant;
    int number;
    /* A variable's name; or a message, in pieces that each end in a NUL, with a value between each
     * two. */
    const char *text;
    Node *target; /* the variable of a get or set; the block or loop of an exit */
    Array *array;
    Boundary boundary[MAX_RANK];
    Call *call;
    struct Site *site; /* of a loop, an OP_SITE or a call of a plan. See ir/site.h. */
    Block body, otherwise;
    Block *home; /* the block that it was built in */
    Node *next;
};

/* What a pass has seen of an integer. It guides guesses, and so cannot change a result. */
typedef enum Magnitude {
    ANY_MAGNITUDE,
    NO_RADIUS, /* it is not small */
    A_PLACE    /* nor about the size of the grid */
} Magnitude;

/* A parameter or a result. */
typedef struct Port {
    const char *name;
    const char *declared; /* its type, as text */
    Type type;
    int rank;
    Array *array;   /* null for a plan's or a parameter's scalar, and for a streamed result */
    Node *variable; /* that holds a plan's scalar result */
    bool streamed, has_default;
    Scalar default_value[2]; /* the element as it lies in memory, all of it if it is complex */
    /* A complex array has one more axis, and a complex scalar is followed by its imaginary part. */
    bool is_complex, is_imaginary;
    Magnitude magnitude; /* of a kernel's scalar */
    int element;         /* of the array that a pass has taken it from, in C order */
} Port;

typedef LIST(Port) PortList;

/* As the source has them. */
static inline Type port_type(const Port *port) {
    return port->is_complex ? complex_type(port->type) : port->type;
}

static inline int port_rank(const Port *port) {
    return port->rank - (port->is_complex && port->rank);
}

/* A value of the setup block that is compiled in, for launches where that is worth it. A bool is
 * so always. An integer is if it lies near `base`, or is a place on an axis and lies near 0. */
typedef struct ShapeKey {
    Node *value, *base;
    bool is_place;
} ShapeKey;

/* What only the kernel as written has, if the checker made it from something else. */
typedef struct Lowering {
    /* The source's cell, for messages, where that is not the domain's. */
    int rank;
    const char *index_name[MAX_RANK];
    Node *index[MAX_RANK];

    LIST(ShapeKey) keys;          /* see graph/shapes.h */
    struct DerivedKernels *forms; /* the program's, which keeps what is made for those */
    /* A kernel that gives the same results, by setting only the cells that change; or null. */
    const Function *thin;
    Node *is_thin; /* a bool of the setup block: that one is the better */
} Lowering;

/* See ir/variants.h. */
typedef struct Variant {
    const Function *test; /* only a setup block, with a requirement */
    Function *kernel;
} Variant;

typedef LIST(Variant) VariantList;

struct Function {
    const char *name;
    Place place;
    bool is_kernel;
    bool is_built_in; /* the checker has made it, for something such as sum(a) or a sweep */
    /* A launch must run the setup block as written, for its asserts and its Lowering. */
    bool checks_launch;
    uint64_t checked_scalars; /* a bit for each parameter that those follow from */
    uint64_t
        indexing_scalars; /* a bit for each i32 parameter that an index or a loop follows from */
    uint64_t bounding_scalars; /* for each that a cell's index is compared with */
    uint64_t steering_scalars; /* and for each that anything but arithmetic on values does */
    uint64_t shaping_scalars;  /* and those, with any that an extent, reach or condition does */
    bool may_run_long;         /* a kernel with a loop whose rounds the data may decide */
    bool stores_early;         /* it may read after it has stored some of a cell's components */
    lk_math math;
    PortList parameters, results;
    ArrayList arrays;
    int scalar_count, input_count; /* scalar and array parameters */
    int slot_count;
    int node_count;

    Block setup; /* runs once, before the body, and gives the extents */
    Block body;  /* runs for each cell of a kernel, or once in a plan */

    int rank; /* of a kernel's domain */
    Node *domain[MAX_RANK];
    const char *index_name[MAX_RANK];
    /* In a kernel's interior version, the box of cells where it is valid, as i64 values of the
     * setup block. Otherwise null. See simd/regions.h. */
    Node *valid_low[MAX_RANK], *valid_high[MAX_RANK];
    /* Of a scatter-shaped kernel as the user wrote it, or null. See ir/idioms/rewrite.h. */
    const struct Rewrite *rewrite;

    VariantList variants;    /* of a kernel. A copy has none. */
    const Function *written; /* a kernel before any simplification: what the reference runs */
    Lowering *lowering;      /* or null */
    Node *requirement;       /* a bool of the setup block, in a variant's test */
};

static inline const Function *as_written(const Function *kernel) {
    return kernel->written ? kernel->written : kernel;
}

#define FOR_EACH_NODE(node, block) for (Node *node = (block).first; (node); (node) = (node)->next)

/* Calls `visit` on every node of a block, nested ones included, in order. */
void block_visit(const Block *block, void (*visit)(Node *node, void *context), void *context);
void function_visit(const Function *function, void (*visit)(Node *node, void *context),
                    void *context);

/* Calls `visit` on each non-null place outside the nodes where the function holds a value. */
void function_visit_roots(Function *function, void (*visit)(Node **root, void *context),
                          void *context);

void block_append(Block *block, Node *node);
/* A node, which may be null, and those that follow it. */
void block_append_all(Block *block, Node *first);
/* Its nodes, nested ones included. */
int block_size(const Block *block);

static inline bool node_is_whole(const Node *node, int64_t value) {
    return node->op == OP_CONSTANT && !type_is_float(node->type) && node->constant.whole == value;
}

/* The indices of a node that ACCESSES. A list takes none. */
static inline int node_index_count(const Node *node) {
    return node->op == OP_LOAD ? node->array->rank : node->count - 1;
}

/* Whether the access can fail the run. */
bool node_may_fault(const Node *node);

/* The index that a boundary mode reads for `index`, or -1 if it reads none. */
int64_t boundary_index(Boundary boundary, int64_t index, int64_t extent);
const char *boundary_name(Boundary boundary);
const char *collect_name(Collect collect);
/* For an axis that the source has not named. */
const char *unnamed_index(int axis);
/* Such as "f32[_, _]". */
const char *unnamed_shape(Arena *arena, Type type, int rank);

/* How many of a function's nodes are this operation. */
int count_operations(const Function *function, Op op);
/* How many loads it has of the parameter in this slot, or for -1 of any array. */
int count_reads(const Function *kernel, int slot);
/* The parameter that is the scalar with this number. */
Port *scalar_parameter(const Function *function, int number);

/* Whether it has a collector at all, and whether it has one of an array or a list. */
bool kernel_collects(const Function *kernel);
bool kernel_scatters(const Function *kernel);
bool kernel_sweeps(const Function *kernel); /* see Array.is_swept */

/* Whether a collector's result depends on the order of its emits. */
static inline bool collector_is_ordered(const Array *collector) {
    return collector->collect >= COLLECT_SET ||
           (collector->collect == COLLECT_SUM && type_is_float(collector->type));
}
