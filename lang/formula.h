/* An array expression that has not been stored. Operators, slices and transposes only add to it.
 * Where its elements are needed it becomes one kernel in a plan, and one loop nest elsewhere. */
#pragma once

#include "lang/checker.h"

typedef enum FormulaKind {
    FORMULA_SCALAR,
    FORMULA_ARRAY,
    FORMULA_OPERATION,
    FORMULA_SLICE,
    FORMULA_AXES, /* its part, with the axes in another order, and perhaps new ones of extent 1 */
    FORMULA_RESHAPE, /* its part's elements, in C order */
    FORMULA_TAKE,    /* its first part, at the indices on axis 0 that its second part gives */
    FORMULA_INDEX    /* each element's own index in its part: on axes[0], or else in C order */
} FormulaKind;

/* A range or an index, with nothing missing. */
typedef struct Span {
    Node *start, *step, *length;
    Node *end; /* only of a range that is not a whole axis */
} Span;

typedef struct Formula Formula;
struct Formula {
    FormulaKind kind;
    Type type;
    int rank;
    Place place;
    Formula **parts;
    int count;

    Number number;
    View view;
    Operation operation;
    const Subscript *subscripts; /* by the part's axis */
    int axes[MOST_AXES];         /* the part's axis for each of its own, or NO_AXIS */
    Node *extents[MOST_AXES];    /* of a reshape */
    bool is_dot;                 /* an operation that does not broadcast along axes[0] */

    /* What measure() leaves, as values of the function that works it out. */
    int measured_by; /* an Evaluator's number */
    Node *shape[MOST_AXES];
    Number own_number;
    View own_view;
    Span *spans;
    Node *(*scales)[MOST_AXES]; /* by part and its axis: 0 if that is broadcast, or else 1 */
    Node *is_rearranged;        /* a reshape does more than add and drop axes of extent 1 */
    Node *is_vast;              /* it has more elements than an i32 counts */
    Node *const *cell;          /* of a slice that is being stored to: its part's own indices */
};

/* ---- formulas.c ---- */

Formula *formula_of(Checker *checker, Item item);
/* On scalars it is done at once. */
Item operate(Checker *checker, Operation operation, const Item *operands);
Item cast_item(Checker *checker, const Token *token, Type type, Item item);
Item slice_item(Checker *checker, Item array, const Subscript *subscripts);
Item arrange_item(Checker *checker, Item array, const int *axes, int rank);
Item reshape_item(Checker *checker, Item array, Node *const *extents, int rank);
Item index_item(Checker *checker, Item array, int axis);
Item take_item(Checker *checker, Item array, Item indices);
bool formula_reads(const Formula *formula, const Array *array);

/* ---- measuring.c, elements.c ---- */

/* An index of a store's slice is a quotient with no remainder, so a like step undoes it. */
typedef struct Quotient {
    const Node *quotient, *divisor;
    Node *dividend;
} Quotient;

/* Works out formulas in the checker's own function, or in a kernel that a plan is to call. */
typedef struct Evaluator {
    Checker *checker;
    int number;
    Checker *caller; /* null unless it is such a kernel */
    /* The caller's values that are the kernel's arguments, and the parameters that they become. */
    NodeList scalars, scalar_copies;
    ArrayList arrays, array_copies;
    LIST(Quotient) quotients;
} Evaluator;

Evaluator new_evaluator(Checker *checker);
/* Works out shapes, and checks them. In a kernel of its own, all of that is in the setup block. */
void measure(Evaluator *evaluator, Formula *formula);
/* Requires a value to broadcast to a shape. Returns its scales. */
Node **measure_stored(Evaluator *evaluator, Formula *value, const Formula *target);
/* How many indices a range has, or a number below 1. */
Node *range_length(Builder *builder, Node *start, Node *end, Node *step);
void require_step(Checker *checker, Node *step, Place place);
/* Requires a span to lie within an axis of an array, which may have no name. */
void require_inside(Checker *checker, Subscript subscript, Span span, const char *name,
                    Node *const *shape, int rank, int axis);
/* The first axis after this one whose extent is not a constant 1; or else the rank or more. */
int next_long_axis(const Formula *formula, int axis);
/* As an i64. */
Node *count_elements(Builder *builder, Node *const *shape, int rank);

Number element_at(Evaluator *evaluator, const Formula *formula, Node *const *index);
/* At the last of `rank` indices, with these scales. */
Number broadcast_element(Evaluator *evaluator, const Formula *formula, Node *const *scales,
                         Node *const *index, int rank);
/* The indices in a slice's part. */
void slice_indices(Evaluator *evaluator, const Formula *slice, Node *const *index, Node **into);

/* ---- generated.c: the kernels that stand for a plan's array expressions ---- */

typedef struct Generated {
    Evaluator evaluator;
    Checker checker;
    Builder builder;
    Node *cell[MOST_AXES];
} Generated;

/* Formulas are measured next, before anything else is added. */
Generated *begin_generated(Checker *caller, const char *name, Place place);
void set_domain(Generated *kernel, Node *const *shape, int rank);
/* A complex one has an axis for its parts, so it cannot be a scalar. */
Array *add_generated_result(Generated *kernel, ArrayKind kind, Type type, Node *const *shape,
                            int rank);
/* `components` are its indices on the output's axes that are not the domain's. */
void output_number(Builder *builder, Array *output, Node *const *components, int count,
                   Number value);
const Function *finish_generated(Generated *kernel);
/* Finishes it, and returns what the call gives. */
Item call_generated(Generated *kernel);

/* Whether it is a slice by leading indices alone, whose elements need no kernel. It may be null. */
bool is_run(const Formula *formula);
/* The item, with any formula stored. */
Item realise(Checker *checker, Item item);

/* ---- stores.c ---- */

/* `target` is a slice of an array, which `value` may have among its parts. */
void store_formula(Checker *checker, Formula *target, Formula *value);
/* Whether a part with this shape is so small a share of the whole, that only it should be run. */
Node *is_thin_part(Builder *builder, Node *const *part, int part_rank, Node *const *whole,
                   int rank);
bool span_is_whole(Span span, const Node *extent);
/* Whether an index is one of a span's, whose step is a positive constant. */
Node *is_in_span(Builder *builder, Span span, Node *index);

/* ---- reductions.c, sorting.c ---- */

/* Each is along an axis, or over the whole array for NO_AXIS. */
Item reduce(Checker *checker, const Token *name, Collect collect, Item array, int axis);
Item multiply_out(Checker *checker, const Token *name, Item array, int axis);
Item find_extreme(Checker *checker, const Token *name, Collect collect, Item array, int axis);

/* For totals that are gathered in a wider type. An integer that does not fit stops the run. */
Number collect_identity_number(Builder *builder, Collect collect, Type type);
Operation collect_operation(const Token *name, Collect collect);
Item narrow_total(Checker *checker, const Token *name, Type type, Item total);

Item sort_item(Checker *checker, const Token *name, Item array, bool gives_order);
