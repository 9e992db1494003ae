/* Where one worker's emits to one collector go, and what it means to combine them.
 *
 * A float sum is worked out in f64, in an order that the indices alone fix:
 *  - To a scalar. A cell adds up its own emits. In each row, each block of SUM_BLOCK cells adds
 *    those into SUM_LANES partial sums, cell x into number x % SUM_LANES. The partial sums are
 * added as a butterfly, and the blocks exactly.
 *  - To an array. The domain is cut into chunks by its shape (see plan/scatter.h). Each chunk adds
 *    its emits in cell order, the chunks are added in order, and last the `from` element. */
#pragma once

#include "ir/exact_sum.h"
#include "ir/ir.h"

enum { SUM_LANES = 16, SUM_BLOCK = 4096 };

typedef struct Record {
    int64_t element; /* in C order */
    Scalar value;    /* of the collector's partial type */
} Record;

typedef struct Sink {
    const Array *collector;
    Scalar total;    /* of a scalar */
    ExactSum *exact; /* instead, for a float sum */
    char *bins;      /* of an array: a private copy in its partial type, */
    Record *log;     /* or else the emits themselves, in cell order */
    int64_t log_count, log_capacity;
    char *list; /* of a list: where its next element goes, with room for all and 64 more */
    char *list_start;
    /* Emits that a group of lanes made out of cell order, with the lane in each element's top byte,
     * until sink_settle(). */
    Record *staged;
    int64_t staged_count, staged_capacity;
    bool out_of_memory;
    _Atomic int64_t *allowance; /* bytes that a step's logs may still take; null: any number */
} Sink;

/* The type in which a collector's partial results are kept. */
static inline Type partial_type(const Array *collector) {
    return collector->collect == COLLECT_SUM && type_is_float(collector->type) ? LK_F64
                                                                               : collector->type;
}

/* Both in the partial type. */
Scalar collect_identity(const Array *collector);
Scalar collect_combine(const Array *collector, Scalar partial, Scalar value);
/* The element for a partial result. A zero's sign would depend on the order, so it is dropped. */
Scalar collect_finish(const Array *collector, Scalar partial);

/* One emit to an array. `value` is of the partial type. */
void sink_put(Sink *sink, int64_t element, Scalar value);
/* The emits of the lanes whose bits are set. With a `first_lane` of 0 or more they are staged. */
void sink_put_lanes(Sink *sink, const int64_t *elements, const void *values, uint64_t lanes,
                    int64_t first_lane);
void sink_settle(Sink *sink);
/* Adds one block's SUM_LANES partial sums, which may have been rotated. */
void sink_add_block(Sink *sink, const double *partials);
/* An allowance for the sinks of one step. Null for a limit of 0, which is none. */
_Atomic int64_t *sink_allowance(Arena *arena, int64_t limit);
/* Frees the logs, if that has not been done. */
void sink_free(Sink *sink);
