/* Memory of the caller's that is strided, or that is both an argument and an output. */
#pragma once

#include "ir/launch.h"

typedef struct Loan {
    lk_view view;                 /* its data is the element whose indices are all zero */
    int64_t strides[LK_MAX_RANK]; /* in bytes */
    int given_up;                 /* for an output, the parameter whose memory it is; or -1 */
    bool is_lent; /* to the backend. Otherwise the argument or result says all that there is to say
                   */
} Loan;

/* With no gaps, in C order. */
Loan loan_dense(lk_view view);
bool loan_is_dense(const Loan *loan);
/* An axis with one element gets the pitch that it would have in C order. */
Window loan_window(const Loan *loan);

/* Each of these may say yes where the answer is no, for strides that interleave oddly. */
bool loan_overlaps_itself(const Loan *loan);
bool loans_overlap(const Loan *a, const Loan *b);
