/* The program and its plans, behind the public handles. */
#pragma once

#include "graph/derived.h"
#include "lang/compile.h"
#include "runtime/engine.h"

struct lk_plan {
    lk_program *program;
    const Function *function; /* always a plan */
    const Function *kernel; /* that it only calls, or the plan itself, if the user wrote a kernel */
};

struct lk_program {
    atomic_int holders;
    lk_engine *engine;
    Arena arena; /* the IR; nothing is added once the program is handed out */
    LIST(lk_plan) plans;
    SourceList sources; /* the main file, and then its imports by their paths; none for a trace */
    LIST(const char *) defines;         /* that it was compiled with */
    FunctionList kernels;               /* its own, whose code goes with it */
    DerivedKernels derived;             /* for its plans, which may be added to at any time */
    _Atomic(struct Backend *) idle_gpu; /* of a run that was freed, with its shaders; or null */
    LIST(lk_program *) callees;         /* the programs that a traced plan calls into */
};

/* An empty program whose arena throws to `error`. Null when memory runs out. */
lk_program *program_new(lk_engine *engine, Error *error);
lk_program *program_hold(lk_program *program);
/* Keeps `callee` alive for as long as a program that is still being made. */
void program_depend_on(lk_program *program, lk_program *callee);
