/* What the parts of the walker share. */
#pragma once

#include "ir/interpret.h"
#include "plan/batch.h"
#include "plan/checks.h"
#include "plan/stream.h"

enum { DEEPEST_CALL = 100 }; /* of plans by plans */

typedef struct Walker Walker;

/* One run of a loop. */
typedef struct LoopRun {
    const Node *loop;
    Rounds rounds;
    uint64_t done, cells_before;
    int64_t steps_before;
    bool may_repeat; /* its rounds may be all alike, so that a stretch of them can be repeated */

    /* For speculation. */
    int64_t tests;       /* of deferred scalars, that its own rounds have made */
    bool waits_at_tests; /* and nowhere else, in the last round */
    bool ends_settled;   /* that round did */
    int failures, pause;
    int64_t round_steps; /* in the last round that was walked by itself */
    double gap, closing; /* see Speculation.gap; and how much less that got in each round */

    struct LoopRun *outer; /* in the same frame, or null */
} LoopRun;

/* One call of a plan. */
typedef struct Frame {
    Walker *walker;
    Arena arena; /* emptied for each call */
    Launch launch;
    Interpreter interpreter;
    Facts facts;
    Value **arrays;  /* by array id */
    Stream *streams; /* by result */
    int stream_count;
    /* The arguments and results of the operation under way. */
    LIST(Scalar) scalars;
    LIST(Value *) values;
    struct Frame *caller, *callee;
    const Node *call;      /* of a plan, if one is under way */
    const Node *operation; /* the last that it has begun */
    int depth;
    LoopRun *innermost;        /* or null */
    struct Stretch *stretch;   /* room for repeat.c, or null */
    struct Snapshot *snapshot; /* and for speculate.c */

    /* Null until it has had a deferred scalar. Each is 0, or 1 more than the entry that a scalar
     * is. The interpreter then still holds what the scalar last was. */
    int *entries;        /* by node id */
    int **local_entries; /* by array id, and then by element; null for an array with none */

    struct NestDoubt *doubts; /* in a preview, by node id */
} Frame;

/* What a plan has emitted. */
typedef struct Item {
    Frame *frame;
    const Node *append;
    Value *array; /* held; or null, for a scalar */
    Operand scalar;
    int entries;   /* deferred scalars that there were by then */
    int64_t steps; /* that came before it */
} Item;

typedef struct Guess {
    const Node *test;
    uint64_t round; /* a walk that comes to these again may find some tests settled, and not ask */
    int entry;
    bool outcome;
} Guess;

typedef struct Speculation {
    bool is_off;
    const LoopRun *run; /* that is being walked on guesses, or null */
    bool may_guess;
    int rounds;      /* of any loop, since it began */
    bool has_failed; /* so the walker is on its way back to that loop, doing nothing */
    LIST(Guess) guesses;
    const LoopRun *answered; /* that is being walked again, with the true outcomes in `guesses` */
    int answers_taken;
    /* The logarithm of the ratio between the two floats that were last compared, or NaN. */
    double gap;
} Speculation;

struct Walker {
    Error *error;
    Execution *execution;
    Batch batch;
    Frame root;
    bool is_in_stretch; /* of rounds that are to be repeated */
    double times;       /* about how often the code under way runs */
    int64_t waits;      /* so far */
    int doubts;         /* in a preview: while above 0, the code under way may not run */
    Speculation speculation;
    uint64_t items_taken, items_to_skip;
    uint64_t lines_reached, lines_printed; /* by this walk, and by any of the execution's */

    /* Items that wait for the next settling, and room for those that are on a device. */
    LIST(Item) owed;
    LIST(Readback) readbacks;
    int64_t owed_bytes;
    double owed_seconds; /* of the steps since the first of them */
    Arena readback_arena;

    LIST(struct GivenUp {
        int result;
        Value *value; /* the argument's, held until it may be overwritten; then null */
    })
    given_up;
};

static inline Deferred *deferred_of(Walker *walker) {
    return &walker->batch.deferred;
}

static inline Backend *backend_of(const Walker *walker) {
    return walker->execution->backend;
}

/* ---- variables.c ---- */

Value *given_value(Batch *batch, const lk_view *view);
Value *value_of(Frame *frame, const Array *array);
/* Takes over the caller's hold on `value`, which may be null. */
void assign(Frame *frame, const Array *array, Value *value);
/* In doubt, an assignment can only make its variable less known. */
void set_in_doubt(Frame *frame, const Node *variable, Scalar value);
void release_last_uses(Frame *frame, const Node *node);

/* ---- borrow.c: for an execution with loans ---- */

/* Once the arguments have their values. */
void lend_memory(Walker *walker);
/* Before the last batch is run, and again after it. */
void give_up_arguments(Walker *walker, bool has_run);

/* ---- frames.c: calls of plans ---- */

void enter_plan(Frame *frame, const Function *plan, const Scalar *scalars, Value *const *inputs);
/* `place` is that of the call. */
void run_plan(Frame *frame, Place place);
/* A new hold on an array result of a plan that has ended. */
Value *result_value(Frame *frame, int index);
void leave_plan(Frame *frame);
/* What comes before and after the callee's run_plan(). The first takes the frame's lists. */
Frame *begin_call(Frame *frame, const Node *node);
void end_call(Frame *frame, const Node *node);
void call_plan(Frame *frame, const Node *node);

/* ---- steps.c ---- */

/* An interpreter's `perform` and `read`. */
void perform(Interpreter *interpreter, const Node *node);
Scalar read_element(Interpreter *interpreter, const Node *load, const int64_t *index);

/* ---- loops.c, round.c, repeat.c, speculate.c ---- */

/* An interpreter's `nest`. Like that, the others return what an exit is leaving, or null. */
const Node *walk_nest(Interpreter *interpreter, const Node *nest);
const Node *walk_loop(Frame *frame, const Node *nest, Rounds left);
const Node *walk_round(Frame *frame, LoopRun *run);
/* Does OP_SITE: a run with a checkpoint pauses there, if no round has begun for a whole batch. */
void reach_statement(Walker *walker, const Node *site);

/* Has the backend repeat rounds that are all alike. Returns whether it took any. */
bool repeat_rounds(Frame *frame, LoopRun *run);

/* How many rounds it would pay to walk on guesses now. */
int rounds_to_guess(Frame *frame, LoopRun *run);
const Node *speculate(Frame *frame, LoopRun *run, int rounds);
/* After this many more rounds, which ended in a wait. */
void note_gap(const Walker *walker, LoopRun *run, int rounds);

/* ---- guesses.c ---- */

/* Whether a guess has gone unchecked for so many rounds that it may be why they go on. */
bool speculation_is_overdue(Walker *walker);
/* Once the entries before `end` are known. */
void check_guesses(Walker *walker, int end);

/* ---- items.c ---- */

/* Does OP_APPEND, now or at the next settling. `array` is null for a scalar. */
void emit_item(Frame *frame, const Node *append, Value *array);
/* Passes on an item at once. `elements` are those of an array, if they have been fetched. */
void pass_on(const Item *item, const void *elements);
/* Whether the host has waited long enough for its items, after one more step, or if that is null
 * one more round of a loop. */
bool items_are_due(Walker *walker, const Step *step);
/* Tells a queue which arrays the owed items need. */
void ask_for_readbacks(Walker *walker);
/* Passes on the owed items that came before this entry, and forgets the rest. */
void pay_items(Walker *walker, int before);
/* After a failure or a stop, passes on the owed items whose steps have run. Keeps the error. */
void salvage_items(Walker *walker);
void free_items(Walker *walker);
/* Whether the host takes the frame's items, which are otherwise gathered. */
bool items_are_taken(const Frame *frame);

/* ---- device_items.c ---- */

/* Does OP_APPEND with no wait, or else returns false. */
bool leave_item_on_device(Frame *frame, const Node *append, Value *array);
/* Gathers on the host those of a result that were left. */
void fetch_device_items(Frame *frame, int result);
/* Once the plan has ended: makes the result ready for stream_keep(). */
void stack_device_items(Frame *frame, int result);

/* ---- messages.c ---- */

/* Does OP_PRINT or OP_FAIL. */
void give_message(Frame *frame, const Node *node);
/* Adds the counters of the loops under way to an error that lacks them. */
void add_counters_to_error(Walker *walker);

/* ---- defer.c: defers scalars for as long as the way ahead does not depend on them ---- */

/* Makes the frame look out for deferred scalars. */
void start_deferring(Frame *frame);
bool defer_node(Interpreter *interpreter, const Node *node);
Operand operand_of(const Frame *frame, const Node *value);
void hold_operand(Frame *frame, const Node *value, Operand operand);
/* Makes a value or variable the scalar that a step is to leave, and takes over the hold on that. */
void defer_result(Frame *frame, const Node *value, Value *result);
/* Gives the interpreter a value that it cannot do without. */
/* After a call with scalar results, such as a time step. If the plan must wait for them anyway, it
 * does so now, so that the calls before their first use stay in one graph with it. */
void settle_if_needed_soon(Walker *walker, const Node *call);
void need_value(Frame *frame, const Node *value);
/* Whether scalars of this type can be worked out where they are. */
bool is_computable(const Frame *frame, Type type);
/* Runs the batch, waits for it, and gives every entry to what holds it. If that shows a guess to
 * have been wrong, the caller must add nothing more. */
void settle(Walker *walker);
/* The last of those three. */
void take_in_deferred(Walker *walker);
/* Runs a batch that is full. It settles too, where that costs nothing. */
void flush(Walker *walker);

/* ---- both_ways.c ---- */

/* Does a branch or block that only works out scalars, with no wait. Returns false if it cannot. */
bool take_both_ways(Frame *frame, const Node *nest);
/* Notes an assert that counts if `reached`. */
void defer_assertion(Frame *frame, const Node *assertion, Operand reached);
