/* A value over a whole iteration space of cells and loop rounds at once.
 *
 * The space has dimensions: the domain's axes, then the loops that are under way. On dimension d
 * it holds the steps from 0 to count[d] - 1. Where a value is not affine in those, its form says
 * how to cut the space so that it comes closer to being so. */
#pragma once

#include "ir/ir.h"

enum { MAX_DIMENSIONS = MAX_RANK + 6 };

typedef struct Cut {
    int dimension;
    int64_t at;      /* the first step of the second part, */
    int64_t modulus; /* or else, if not 0, that many interleaved parts */
} Cut;

typedef enum FormKind { FORM_UNKNOWN, FORM_AFFINE, FORM_CURVED } FormKind;

typedef struct Form {
    FormKind kind;   /* unknown if the data decides */
    Scalar constant; /* at step 0 of every dimension */
    unsigned moving; /* a bit for each factor that is not zero; only integers have any */
    int64_t factor[MAX_DIMENSIONS];
    Cut cut; /* of a curved form */
} Form;

typedef struct Space {
    int64_t count[MAX_DIMENSIONS];
} Space;

static inline Form form_constant(Scalar value) {
    return (Form){FORM_AFFINE, .constant = value};
}

static inline bool form_is_constant(const Form *form) {
    return form->kind == FORM_AFFINE && !form->moving;
}

/* `a + factor * b` in exact integers, for affine forms. Curved if that would be too large. */
Form form_add(const Space *space, const Form *a, int64_t factor, const Form *b);
/* The step on one dimension. */
Form form_step(const Space *space, int dimension);
void form_range(const Space *space, const Form *form, int64_t *low, int64_t *high);

/* A cut that brings a form which is not constant closer to being so. */
Cut form_cut(const Space *space, const Form *form);

/* The value of a pure operation. */
Form form_evaluate(const Space *space, const Node *node, const Form *const *arguments,
                   lk_math math);
