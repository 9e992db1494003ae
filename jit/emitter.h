/* What the parts of the code generator share. See docs/design.md for the shape of what it emits. */
#pragma once

#include <stddef.h>

#include "ir/launch.h"
#include "ir/sink.h"
#include "jit/target.h"
#include "simd/halves.h"
#include "simd/layout.h"
#include "simd/neighbours.h"

typedef LLVMValueRef Ref;
typedef LLVMBasicBlockRef Label;

/* Something that a group has one of for each of its vectors, row by row. A value that varies has a
 * vector in each part. Any other has a scalar there: what the part's first lane holds. */
typedef struct Pack {
    Ref part[MAX_VECTORS];
} Pack;

#define FOR_EACH_PART(part, emitter) for (int part = 0; (part) < (emitter)->parts; (part)++)

/* An array's window, as values that are loaded once on entry. */
typedef struct Storage {
    Ref origin, pitch[MAX_RANK], extent[MAX_RANK];
    Ref begin, end, first_column, fold_row, fold_bytes, unwrapped;
    int fold_axis;
    Pack *components; /* of an output, held until all of a cell's can be stored together */
} Storage;

/* What one part's lanes emit at one place in a kernel, in slots. */
typedef struct HeldEmit {
    Ref places, values, mask;
    const Node *emit; /* and, not in slots, where its indices led */
    Ref index[MAX_RANK];
} HeldEmit;

/* A collector's state while a box runs. Each Ref is a slot, but for the first six. */
typedef struct Gatherer {
    Ref sink, bins, first_owned, owned, has_rivals; /* as in the Sink */
    Ref has_place; /* an i1: emits go straight to the bins or the window. Null if they cannot */
    Ref list;
    Ref row_element; /* where all of a row emits to one: which, or -1 before it has. Else null */
    HeldEmit *held;  /* by site and part, where emits wait for the group's end; or null */
    int held_count;
    Ref partial[MOST_GROUP_ROWS * SUM_LANES]; /* a float sum has a set for each row */
    Ref high; /* the upper halves of a checked sum whose lanes might pass 64 bits; or null */
    Pack cell, listed;
    bool is_staged; /* a cell may emit more than once, so lanes get out of cell order */
} Gatherer;

/* A nest whose body is being emitted. */
typedef struct Open {
    Label end;
    Pack parked; /* slots */
    Ref counter; /* of a scalar loop, as an i64 */
} Open;

/* The next elements of the rows that a read's lanes walk, transposed. */
typedef struct Columns {
    Ref vectors;   /* a slot */
    Ref filled_at; /* a slot: the loop's counter when they were loaded */
    Pack *given;   /* instead, in an unrolled round of a steady loop: what the read yields */
    /* In such a round of a walk, whose `given` are slots: the lanes that emit, or whose read is
     * inside its array. */
    Pack *masks;
} Columns;

/* Of a divisor that all cells share. See reciprocals.c. */
typedef struct Reciprocal {
    Ref value;
    Ref moderate_bit; /* or zero, if no dividend but zero can be multiplied */
} Reciprocal;

/* One of a kernel's versions. */
typedef struct Version {
    const Lanes *lanes;
    const Function *kernel;
    Pack *packs;             /* by node id; a variable's are slots */
    Open *open;              /* by node id */
    Columns *columns;        /* by node id */
    Neighbours neighbours;   /* of a region; otherwise null */
    const Half *halves;      /* null unless lanes are 16 bits wide */
    Reciprocal *reciprocals; /* by the id of a division; null if it multiplies by none */
    bool is_paired;          /* each row of its groups stands for two */
} Version;

/* The quotients that a group has worked out without the divider. */
typedef struct Estimates {
    Label on_doubt;         /* null where there may be none */
    Ref are_sure, are_lost; /* slots of masks */
    double due;
} Estimates;

typedef struct Emitter {
    Arena *arena;
    const Target *target;
    const Layout *layout;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMBuilderRef prologue; /* for slots, and for what is loaded once */
    LLVMTypeRef i1, i8, i32, i64, pointer, mask_type;
    Ref function, launch, routines, stop, hidden_zero, zero_row, streaming, prefetching, pace;
    Ref workspace;    /* what no local array has yet */
    Ref spare_places; /* a slot, or null until one is needed. See scatters.c */
    Label failed;
    int lanes;
    Storage *storage;    /* by array id */
    Gatherer *gatherers; /* by array id */

    /* The group being emitted. */
    Version *version;
    VectorGroup group;
    int parts;
    Ref cell[MAX_RANK]; /* its first cell, as i64 */
    bool is_unmasked;   /* every lane is a cell of the box */
    Pack mask;          /* slots: the active lanes */
    bool is_full;       /* every lane is known to be active */
    Estimates estimates;
    double roots_due, reciprocals_due;
    const Reuse *reuse; /* or null */
    Ref *carries;       /* its slots */
    int uneven_loops;   /* that are open, and in which some lanes may have counted past their end */
    LIST(struct Stream {
        const Array *array;
        Ref address;
    })
    streams;    /* of the open blocks */
    Label idle; /* where to go once none is */
} Emitter;

/* ---- values.c: types, constants, and small steps ---- */

LLVMTypeRef scalar_type(const Emitter *emitter, Type type);  /* a bool is an i1 */
LLVMTypeRef element_type(const Emitter *emitter, Type type); /* in memory, a byte */
LLVMTypeRef vector_type(const Emitter *emitter, Type type);  /* a bool is a mask */
bool is_vector(Ref value);
/* `element`, or a vector of it as long as `model` is. */
LLVMTypeRef type_like(LLVMTypeRef element, Ref model);
Ref whole_like(Ref model, int64_t value);
Ref whole32(const Emitter *emitter, int64_t value);
Ref whole64(const Emitter *emitter, int64_t value);
Ref constant(Emitter *emitter, Type type, Scalar value);
Ref real(Emitter *emitter, Type type, double value);
Ref splat(Emitter *emitter, Ref scalar);
/* 0, step, 2 * step and so on, in the given element type. */
Ref ramp(const Emitter *emitter, LLVMTypeRef element, int64_t step);
/* Takes lanes by number from a and then b, which may be null. */
Ref shuffle(Emitter *emitter, Ref a, Ref b, const int *lanes, int count);
Ref slice(Emitter *emitter, Ref vector, int first, int count);
Ref concatenate(Emitter *emitter, Ref *vectors, int count);

Ref add(Emitter *emitter, Ref a, Ref b);
Ref subtract(Emitter *emitter, Ref a, Ref b);
Ref multiply(Emitter *emitter, Ref a, Ref b);
Ref both(Emitter *emitter, Ref a, Ref b);
Ref either(Emitter *emitter, Ref a, Ref b);
Ref negated(Emitter *emitter, Ref a);
Ref compare(Emitter *emitter, LLVMIntPredicate predicate, Ref a, Ref b);
/* The condition is an i1, a vector of those, or a mask. */
Ref choose(Emitter *emitter, Ref condition, Ref a, Ref b);
Ref lesser(Emitter *emitter, Ref a, Ref b);
Ref greater(Emitter *emitter, Ref a, Ref b);
Ref widen(Emitter *emitter, Ref whole); /* to i64, with its sign */
Ref offset_by(Emitter *emitter, Ref pointer, Ref bytes);

/* Where the target has no mask registers, a mask is a vector of whole lanes of ones or zeros: LLVM
 * would otherwise pack and unpack it wherever it crosses from one block to another. */
Ref to_mask(Emitter *emitter, Ref bits);
Ref to_bits(Emitter *emitter, Ref mask);
Ref mask_as_number(Emitter *emitter, Ref mask); /* an i64 with a bit for each lane */
/* The lanes i where `start` + i is from 0 up to `extent`. Both are i32, and the extent is not
 * negative. */
Ref lanes_within(Emitter *emitter, Ref start, Ref extent);
Ref any_lane(Emitter *emitter, Ref mask);
Ref all_lanes(Emitter *emitter, Ref mask);

Ref new_slot(Emitter *emitter, LLVMTypeRef type);
Ref get(Emitter *emitter, Ref slot);
void put(Emitter *emitter, Ref slot, Ref value);
/* Keeps a value that is not used yet, so that LLVM shares it with later code that finds it again.
 */
void keep_for_reuse(Emitter *emitter, Ref value);
Ref load_as(Emitter *emitter, LLVMTypeRef type, Ref address);
Ref store_at(Emitter *emitter, Ref address, Ref value);
/* Loaded once, on entry. */
Ref load_field(Emitter *emitter, LLVMTypeRef type, Ref base, size_t offset);

Ref call_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef *types, int type_count,
                   Ref *arguments, int count);
/* One that is overloaded on its first argument's type alone. */
Ref apply_intrinsic(Emitter *emitter, const char *name, Ref *arguments, int count);
/* `result` is null for none. */
Ref call_routine(Emitter *emitter, size_t offset, LLVMTypeRef result, Ref *arguments, int count);

/* A node's value in one part: as its pack holds it, or spread over the lanes. */
Ref part_of(const Emitter *emitter, const Node *value, int part);
Ref vector_of(Emitter *emitter, const Node *value, int part);
/* How far a part lies from the group's first cell, along an axis. */
int part_offset(const Emitter *emitter, int axis, int part);
/* The first part in which the node has the same value as in this one. */
int source_part(const Emitter *emitter, const Node *node, int part);

/* ---- branches.c: plain control flow ---- */

Label new_label(Emitter *emitter, const char *name);
/* Ends the present block with a jump, and goes on at `next`, or if that is null in dead code. */
void jump(Emitter *emitter, Label to, Label next);
typedef enum Odds { EITHER_WAY, RARELY, USUALLY, HARDLY_EVER, NEARLY_ALWAYS } Odds;
/* Jumps if the condition holds, and otherwise goes on. */
void jump_if(Emitter *emitter, Ref condition, Label to, Odds odds);
void fail_if(Emitter *emitter, Ref condition);

/* if (condition) { ... } else { ... }, with the else optional. */
typedef struct Branch {
    Label otherwise, end;
} Branch;
Branch begin_if(Emitter *emitter, Ref condition, Odds odds);
void begin_else(Emitter *emitter, Branch *branch);
void end_if(Emitter *emitter, Branch *branch);

/* while (slot < end) { ...; slot += step }, over i64. The value is the slot's in this round. */
typedef struct Loop {
    Label top, end;
    Ref slot, value;
} Loop;
Loop begin_loop(Emitter *emitter, Ref start, Ref end);
/* The same, for the loop that is to have the registers. */
Loop begin_hot_loop(Emitter *emitter, Ref start, Ref end);
void end_loop(Emitter *emitter, const Loop *loop, Ref step);

/* Once for each active lane of a mask, whose number, as an i64, is the loop's value. */
Loop begin_each_lane(Emitter *emitter, Ref mask, Odds odds);
void end_each_lane(Emitter *emitter, const Loop *loop);

/* ---- arithmetic.c: on scalars and vectors alike ---- */

Ref emit_operation(Emitter *emitter, Op op, Type result, Type operand, Ref *arguments);
Ref pure_in_part(Emitter *emitter, const Node *node, int part);
void emit_pure(Emitter *emitter, const Node *node);
Ref as_bits(Emitter *emitter, Type type, Ref real);
Ref compare_reals(Emitter *emitter, LLVMRealPredicate predicate, Ref a, Ref b);
Ref fused(Emitter *emitter, Ref a, Ref b, Ref c); /* on a target that has the instruction */
/* a < b ? a : b for OP_MIN, or a > b: one instruction, which also flushes subnormals. */
Ref first_if_beyond(Emitter *emitter, Op op, Type type, Ref a, Ref b);

/* ---- half_floats.c ---- */

/* OP_FROM_HALF or OP_TO_HALF. An f16 is held as an i16. */
Ref convert_half(Emitter *emitter, Op op, Ref value);

/* ---- reciprocals.c, quotients.c, roots.c: work that is taken off the divider ---- */

/* Whether this operation is among the share of them that is to be. */
static inline bool take_turn(double *due, double share) {
    bool is_due = (*due += share) >= 0.5;
    *due -= is_due;
    return is_due;
}

/* Comes after a version's setup block. */
void find_reciprocals(Emitter *emitter);
/* Null for any node but a division whose turn it is. */
Ref multiply_by_reciprocal(Emitter *emitter, const Node *node, Ref *arguments);

void estimates_begin_group(Emitter *emitter, Label on_doubt);
/* Likewise. */
Ref estimate_quotient(Emitter *emitter, const Node *node, Ref *arguments);
/* Comes before the group's first store. */
void estimates_check(Emitter *emitter);

/* Null unless it is this square root's turn. */
Ref iterate_root(Emitter *emitter, const Node *node, Ref x);

/* ---- math.c ---- */

Ref emit_math(Emitter *emitter, Op op, Type type, Ref *arguments);

/* ---- flow.c: a kernel's nodes, under masks ---- */

Ref active_lanes(Emitter *emitter, int part);
void fail_if_stopped(Emitter *emitter);
/* The same, if the loop may run long. */
void poll_stop_flag(Emitter *emitter, const Node *loop);
void emit_node(Emitter *emitter, const Node *node);
void emit_block(Emitter *emitter, const Block *block);

/* ---- loop_lanes.c ---- */

/* All of a loop that the layout's `loops` take. Its bounds are i64. */
void emit_in_lanes(Emitter *emitter, const Node *loop, Ref start, Ref end);

/* ---- indices.c ---- */

/* An access's indices in one part, with its checks made and its boundary modes applied. */
typedef struct Resolved {
    Ref index[MAX_RANK];  /* an i64 where it is the same in all lanes, and otherwise a vector of i32
                           */
    Ref inside[MAX_RANK]; /* for an axis that is filled: an i1 or a mask. Otherwise null. */
} Resolved;

/* Resolves the first `count` axes. */
Resolved resolve_indices(Emitter *emitter, const Node *access, int part, int count);
/* Resolves one more. */
void resolve_axis(Emitter *emitter, const Node *access, int part, int axis, Resolved *resolved);
/* Whether an index is one of the cell's own, give or take less than a vector. */
bool is_near_cell(const Emitter *emitter, Node *index);
/* What the part's first lane holds of an index, as an i64. */
Ref first_index(Emitter *emitter, const Node *access, int axis, int part);
/* Where a mode that moves indices sends ones that may be outside. */
Ref move_index(Emitter *emitter, const Node *access, int axis, Ref index, Ref extent);
/* Whether `wrap` may leave indices on this axis as they are, as an i1. */
Ref is_unwrapped(Emitter *emitter, const Array *array, int axis);
/* The address of an element, or a vector of addresses. Null indices count as zero. */
Ref element_address(Emitter *emitter, const Array *array, const Ref *index);

/* ---- storage.c ---- */

void load_windows(Emitter *emitter);
void place_local(Emitter *emitter, const Array *array);

/* ---- masked.c: whole vectors of memory, under a mask that may be null for all lanes ---- */

Ref load_masked(Emitter *emitter, const Array *array, Ref address, Ref mask);
/* A few elements, over and over, as integers. */
Ref load_repeated(Emitter *emitter, const Array *array, Ref address, int count);
void store_masked(Emitter *emitter, Ref address, Ref value, Ref mask);
Ref gather(Emitter *emitter, LLVMTypeRef element, Ref addresses, Ref mask);
void scatter(Emitter *emitter, Ref addresses, Ref value, Ref mask);
/* Between a value and its form in memory, which differ for a bool. */
Ref from_element(Emitter *emitter, Type type, Ref element);
Ref to_element(Emitter *emitter, Type type, Ref value);

/* ---- loads.c, stores.c ---- */

Ref read_for_rows(Emitter *emitter, const Node *load, int part);
void emit_load(Emitter *emitter, const Node *load);
/* Whether every lane may make a read, active or not. */
bool is_inside_everywhere(const Emitter *emitter, const Node *load);
/* Work out where a group's rows start, once for the versions that run along them. */
void find_rows_read(Emitter *emitter);
void find_rows_written(Emitter *emitter);

/* Where one part's lanes have an element of a local array: one address, or a vector of them. */
Ref local_address(Emitter *emitter, const Array *array, const Resolved *resolved, int part);
void emit_local(Emitter *emitter, const Node *local);
void emit_store(Emitter *emitter, const Node *store);
/* An emit, straight into its collector's window. */
void store_emit(Emitter *emitter, const Node *emit, int part, Ref value);
/* This one, and those that follow it at once. */
/* Where each lane's element goes, for an output whose innermost axis is one of components. */
Ref component_addresses(Emitter *emitter, const Node *output, int part);
void emit_outputs(Emitter *emitter, const Node *first);

/* ---- transposes.c, counters.c ---- */

void transposes_begin_loop(Emitter *emitter, const Node *loop);
/* Runs the first rounds of a steady loop, whose bounds are i64, and returns where the rest start.
 */
Ref emit_steady_rounds(Emitter *emitter, const Node *loop, Ref start, Ref end);
/* Returns false, with nothing emitted, for a read that is not transposed. */
bool emit_transposed(Emitter *emitter, const Node *load);
/* Comes before each node of an instrumented build. */
void emit_counts(Emitter *emitter, const Node *node);

/* ---- recurrences.c ---- */

/* `start` is an i64. */
void recurrences_begin_loop(Emitter *emitter, const Node *loop, Ref start);
/* Comes after a store or before a load, and returns whether that is all that the load needs. */
bool emit_recurrence(Emitter *emitter, const Node *access);

/* ---- walks.c ---- */

/* As emit_steady_rounds(), for a kernel that works along lines. */
Ref emit_walked_rounds(Emitter *emitter, const Node *loop, Ref start, Ref end);
/* Comes before a load, an emit or an output, and returns whether that is all that it needs. */
bool emit_walked(Emitter *emitter, const Node *node);

/* ---- reuse.c ---- */

/* Comes before the interior's loop, with the cell at its first group. */
void reuse_begin_loop(Emitter *emitter);
/* Comes before the rest of the body, which leaves the terms out. */
void emit_terms(Emitter *emitter);

/* ---- lookahead.c ---- */

/* Comes before each node. */
void look_ahead(Emitter *emitter, const Node *node);

/* ---- prefetch.c ---- */

typedef enum CacheWanted { SECOND_CACHE = 2, FIRST_CACHE } CacheWanted; /* as LLVM numbers them */
void prefetch(Emitter *emitter, Ref address, CacheWanted cache);
/* Notes where a load that leads a stream reads. */
void note_stream(Emitter *emitter, const Node *load, int part, Ref address);
/* At the end of a block: for the streams that were noted, from number `first` on. */
void emit_prefetches(Emitter *emitter, int first);
/* After a group: see Upcoming. */
void prefetch_upcoming(Emitter *emitter);

/* ---- collectors.c ---- */

void collectors_begin_box(Emitter *emitter);
void collectors_begin_group(Emitter *emitter);
void emit_emit(Emitter *emitter, const Node *emit);
void collectors_end_group(Emitter *emitter);
/* Whether rows must be cut into blocks of SUM_BLOCK cells, each ended by the next call. */
bool collectors_need_blocks(const Emitter *emitter);
/* Where a group's rows run one by one: after each. `is_full` is an i1. */
void collectors_next_row(Emitter *emitter, Ref is_full);
void collectors_end_block(Emitter *emitter);
void collectors_end_box(Emitter *emitter);

/* Combines two values of a collector's partial type. */
Ref combine_emits(Emitter *emitter, const Array *collector, Ref partial, Ref value);

/* ---- exact.c: sums of f64s with no rounding ---- */

void add_exactly(Emitter *emitter, const Gatherer *gatherer, Ref term);
/* The same for a vector. The gatherer's first two partial sums hold what they can of it. */
void add_lanes_exactly(Emitter *emitter, const Gatherer *gatherer, Ref terms, Ref active);
void end_exact_lanes(Emitter *emitter, const Gatherer *gatherer);

/* ---- scatters.c: emits to an array ---- */

/* A vector's copy in memory, from which single lanes are quick to load. */
Ref spill(Emitter *emitter, Ref vector);
void scatter_begin_box(Emitter *emitter, const Array *collector);
void scatter_begin_group(Emitter *emitter, const Array *collector);
/* The value is of the partial type. */
void scatter_emit(Emitter *emitter, const Node *emit, int part, Ref value);
void scatter_end_group(Emitter *emitter, const Array *collector);
/* For a collector with a row_element: notes which it is, and passes on what a block came to. */
void scatter_note_row(Emitter *emitter, const Node *emit, int part);
void scatter_row_total(Emitter *emitter, const Array *collector, Ref total);

/* ---- nest.c, kernel.c ---- */

void emit_loop_nest(Emitter *emitter);
/* Adds the kernel's one function to a module. The builders are the caller's, to be freed by it. */
void emit_kernel(Emitter *emitter, const char *name);
