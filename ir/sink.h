/* Where one worker's emits to one collector go, and what it means to combine them.
 *
 * An integer sum is exact, and is checked against its type at the end. Only `u32` wraps.
 *
 * A float sum is worked out in f64, in an order that the program and its data alone fix:
 *  - To a scalar. A cell adds up its own emits. In each row, each block of SUM_BLOCK cells adds
 *    those into SUM_LANES partial sums, cell x into number x % SUM_LANES. The partial sums are
 *    added as a butterfly, and the blocks exactly.
 *  - To an array. The domain is cut into chunks by its shape (see graph/partition.h), and emits
 *    are added in cell order. A chunk that has bins adds up its own emits first. Last comes the
 *    `from` element. If a whole row emits to one element, each of its blocks is added up as for a
 *    scalar, and counts as one emit. Where an element gets only a few emits, as from a stencil's
 *    transpose, they are added in its own type. */
#pragma once

#include "ir/exact_sum.h"
#include "ir/launch.h"

enum { SUM_LANES = 16, SUM_BLOCK = 4096 };
enum { LIST_SLACK = 64 }; /* elements that machine code may write past a list's end */

/* What some emits come to. `high` is the upper half of a checked sum, which has 128 bits, and for
 * `set` it is 1 once there is a value. */
typedef struct Partial {
    Scalar value; /* of the collector's partial type */
    int64_t high;
} Partial;

/* One emit to an array. */
typedef struct Record {
    int64_t element; /* in C order */
    Scalar value;    /* of the collector's partial type */
} Record;

/* In a record's element: the value counts 2^64 times. See sink_visit(). */
#define RECORD_CARRY (INT64_C(1) << 62)

typedef struct Records {
    Record *items;
    int64_t count, capacity;
} Records;

typedef struct Sink {
    const Array *collector;
    int64_t elements; /* of an array */
    /* Where sinks share bins or a window, each has only these elements. */
    int64_t first_owned, owned;
    Partial total;            /* of a scalar */
    ON_EIGHT ExactSum *exact; /* instead, for a float sum */
    ON_EIGHT char *bins;      /* of an array: a private copy, of bin_size() bytes an element */
    Records log; /* or else its emits in cell order, until bins would take less memory */
    ON_EIGHT char
        *list; /* where its next element goes, with room for the box and LIST_SLACK more */
    ON_EIGHT char *list_start;
    int64_t own_bytes; /* of the bins or the list, if the sink allocated them itself */

    /* Emits that a group of lanes made out of cell order, with the lane in each element's top byte,
     * until sink_settle(). If they grow too many, the sink discards all that it has and gets, and
     * its cells must be run again one at a time. */
    Records staged;
    bool lost_order, has_one_lane;

    bool is_direct;  /* machine code stores its emits straight into the collector's window */
    bool has_rivals; /* its cells also emit to elements that are not its own, and it drops those */
    bool discards;
    int64_t refused_bytes;      /* of a request for memory that failed, after which it discards */
    _Atomic int64_t *allowance; /* bytes that a step's sinks may still take; null: any number */
} Sink;

static inline bool collector_is_float_sum(const Array *array) {
    return array->kind == ARRAY_COLLECTOR && array->collect == COLLECT_SUM &&
           type_is_float(array->type);
}

static inline bool sums_in_blocks(const Array *array) {
    return collector_is_float_sum(array) && (array->rank == 0 || array->emits.by_row) &&
           !array->emits.is_by_cell;
}

static inline bool sum_is_checked(Type type) {
    return type_is_integer(type) && type != LK_U32;
}

static inline bool collector_is_checked(const Array *collector) {
    return collector->collect == COLLECT_SUM && sum_is_checked(collector->type);
}

/* The upper half of one term of a checked sum. */
static inline int64_t high_half(const Array *collector, int64_t value) {
    return collector->type == LK_U64 ? 0 : value >> 63;
}

/* The type in which a collector's partial results are kept. */
static inline Type partial_type(const Array *collector) {
    return collector_is_float_sum(collector) && !collector->emits.are_few ? LK_F64
           : collector_is_checked(collector)                              ? LK_I64
                                                                          : collector->type;
}

static inline bool sums_doubles(const Array *collector) {
    return collector->collect == COLLECT_SUM && partial_type(collector) == LK_F64;
}

/* A bin is a whole Partial where it needs `high`, and otherwise just the value. */
static inline int bin_size(const Array *collector) {
    return collector->collect == COLLECT_SET ||
                   (collector->collect == COLLECT_SUM && !type_is_float(collector->type) &&
                    type_size(collector->type) == 8)
               ? (int)sizeof(Partial)
               : type_size(partial_type(collector));
}

/* In the partial type. */
Scalar collect_identity(const Array *collector);

Partial partial_of_nothing(const Array *collector);
Partial partial_of_emit(const Array *collector, Scalar value);
Partial partial_of_record(const Array *collector, Record record);
Partial partial_combine(const Array *collector, Partial earlier, Partial later);
/* Combines a partial result into an element of the collector's result. Returns false if a checked
 * sum does not fit there. */
bool partial_apply(const Array *collector, char *address, Partial partial);

void bins_clear(const Array *collector, char *bins, int64_t count);
Partial bin_read(const Array *collector, const char *bins, int64_t index);
void bin_add(const Array *collector, char *bins, int64_t index, Partial partial);

/* A sink with no bins, and no room for a list. `exact` is used only by a float sum to a scalar. */
Sink sink_new(const Array *collector, int64_t elements, ExactSum *exact);
/* An allowance for the sinks of one step. Null for a limit of 0, which is none. */
_Atomic int64_t *sink_allowance(Arena *arena, int64_t limit);
/* Frees the memory that the sink took for itself, and forgets what was in it. */
void sink_free(Sink *sink);
/* Of that memory. */
int64_t sink_bytes(const Sink *sink);

/* One emit to an array. `value` is of the partial type. */
void sink_put(Sink *sink, int64_t element, Scalar value);
/* The emits of the lanes whose bits are set. With a `first_lane` of 0 or more they are staged. */
void sink_put_lanes(Sink *sink, const int64_t *elements, const void *values, uint64_t lanes,
                    int64_t first_lane);
void sink_settle(Sink *sink);
/* Adds one block's SUM_LANES partial sums, to a scalar or to this element. */
void sink_add_block(Sink *sink, int64_t element, const double *partials);
/* Adds the lanes of a checked sum to a scalar. `high` is null where the lanes have no upper half.
 */
void sink_add_lanes(Sink *sink, const int64_t *low, const int64_t *high, int64_t count);

/* Each returns false if memory ran out. */
bool sink_make_bins(Sink *sink);
bool sink_reserve_list(Sink *sink, int64_t cells);

/* Gives what a sink holds for an array as records, in an order in which they may be combined. */
void sink_visit(const Sink *sink, void (*visit)(void *context, Record record), void *context);

/* Throws if memory ran out for one of these sinks, which lie `stride` apart. */
void sinks_check_memory(Error *error, const Sink *sinks, int count, int stride);
