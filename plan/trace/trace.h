/* A host's kernel calls, as they are recorded. plan/trace/roll.h turns them into a plan. */
#pragma once

#include "ir/ir.h"

typedef enum TracedKind { TRACED_PARAMETER, TRACED_CONSTANT, TRACED_COMPUTED } TracedKind;

/* A scalar or array, which never changes. It is known by its index in the trace's values. */
typedef struct Traced {
    TracedKind kind;
    Type type;
    int rank;
    int uses;
    union { /* of a constant */
        Scalar scalar;
        struct Captured *array;
    };
} Traced;

/* A constant array. Equal ones are one value, however often the host captures them. */
typedef struct Captured {
    lk_view view;
    size_t bytes;
    uint64_t hash;
    int value;
    struct Captured *next;
} Captured;

typedef struct TracedCall {
    const Function *callee;
    int first_argument; /* in the trace's arguments */
    int first_result;   /* in its values, where the rest follow */
} TracedCall;

typedef struct TracedPort {
    const char *name;
    int value;
} TracedPort;

typedef LIST(TracedPort) TracedPorts;

enum { CAPTURE_BUCKETS = 4096 };

/* Starts with its arenas and its name. A call that throws leaves the recording as it was. */
typedef struct Trace {
    Arena *arena;   /* for the recording */
    Arena *lasting; /* for what its plan keeps */
    const char *name;
    LIST(Traced) values;
    LIST(TracedCall) calls;
    LIST(int) arguments;
    TracedPorts parameters, results;
    Captured *captured[CAPTURE_BUCKETS];
} Trace;

/* These three return the new value, or the first of them. */
int trace_parameter(Trace *trace, const char *name, Type type, int rank);
/* The view must be a valid one. */
int trace_constant(Trace *trace, const lk_view *view);
int trace_call(Trace *trace, const Function *callee, const int *arguments, int count);

void trace_result(Trace *trace, const char *name, int value);

/* That of its calls, which all have the same. */
static inline lk_math trace_math(const Trace *trace) {
    return trace->calls.count ? trace->calls.items[0].callee->math : LK_MATH_FAST;
}
