/* Adds f64s with no rounding. Each lane keeps a sum and the error of that, which nearly always hold
 * all of its terms between them. A term that they cannot hold goes to the sink's exact sum. */
#include "jit/emitter.h"
#include "jit/routines.h"

static const double LEAST_TERM = 0x1p-900; /* a smaller one's error might be flushed to zero */

void add_exactly(Emitter *emitter, const Gatherer *gatherer, Ref term) {
    Ref exact =
        load_as(emitter, emitter->pointer,
                offset_by(emitter, gatherer->sink, whole64(emitter, offsetof(Sink, exact))));
    call_routine(emitter, offsetof(Routines, add_exactly), NULL, (Ref[]){exact, term}, 2);
}

static void add_each_lane(Emitter *emitter, const Gatherer *gatherer, Ref terms, Ref mask) {
    Ref copy = spill(emitter, terms);
    Loop lane = begin_each_lane(emitter, mask, EITHER_WAY);
    Ref address =
        offset_by(emitter, copy, multiply(emitter, lane.value, whole64(emitter, sizeof(double))));
    add_exactly(emitter, gatherer, load_as(emitter, scalar_type(emitter, LK_F64), address));
    end_each_lane(emitter, &lane);
}

/* Knuth's two-sum: leaves in `*term` what the rounded sum lacks. */
static Ref sum_with_error(Emitter *emitter, Ref old, Ref *term) {
    LLVMBuilderRef builder = emitter->builder;
    Ref sum = LLVMBuildFAdd(builder, old, *term, ""), taken = LLVMBuildFSub(builder, sum, old, "");
    *term = LLVMBuildFAdd(builder,
                          LLVMBuildFSub(builder, old, LLVMBuildFSub(builder, sum, taken, ""), ""),
                          LLVMBuildFSub(builder, *term, taken, ""), "");
    return sum;
}

static Ref is_nonzero(Emitter *emitter, Ref terms) {
    return emit_operation(emitter, OP_CAST, LK_BOOL, LK_F64, &terms);
}

void add_lanes_exactly(Emitter *emitter, const Gatherer *gatherer, Ref terms, Ref active) {
    terms = choose(emitter, active, terms, LLVMConstNull(LLVMTypeOf(terms)));
    Ref rest = terms, old[2], sums[2];
    for (int i = 0; i < 2; i++) {
        old[i] = get(emitter, gatherer->partial[i]);
        sums[i] = sum_with_error(emitter, old[i], &rest);
        put(emitter, gatherer->partial[i], sums[i]);
    }
    Ref sizes[] = {emit_operation(emitter, OP_ABS, LK_F64, LK_F64, &terms),
                   splat(emitter, constant(emitter, LK_F64, (Scalar){.f64 = LEAST_TERM}))};
    Ref are_tiny = both(emitter, is_nonzero(emitter, terms),
                        emit_operation(emitter, OP_LT, LK_BOOL, LK_F64, sizes));
    Ref lost = either(emitter, is_nonzero(emitter, rest), are_tiny);
    Branch branch = begin_if(emitter, any_lane(emitter, lost), HARDLY_EVER);
    for (int i = 0; i < 2; i++)
        put(emitter, gatherer->partial[i], choose(emitter, lost, old[i], sums[i]));
    add_each_lane(emitter, gatherer, terms, lost);
    end_if(emitter, &branch);
}

void end_exact_lanes(Emitter *emitter, const Gatherer *gatherer) {
    for (int i = 0; i < 2; i++) {
        Ref sums = get(emitter, gatherer->partial[i]);
        add_each_lane(emitter, gatherer, sums, is_nonzero(emitter, sums));
    }
}
