/* What `lockstep export` tells the executor of a program. export/table.c writes these structs.
 *
 * The executor compiles the program's text again, as far as the IR, and its passes derive kernels
 * as usual. It then finds their machine code here, by where each came from. */
#pragma once

#include <stddef.h>

#include "jit/routines.h"
#include "runtime/program.h"

/* The executor's public symbols. Libraries of one version share an executor in a process. */
#define EXECUTOR_PREFIX "lockstep." LK_VERSION "."

/* A Code's fields from here on are plain numbers, which lie alike on every target. */
enum { TRAITS_START = offsetof(Code, lanes), TRAITS_BYTES = sizeof(Code) - TRAITS_START };

/* Changes with the structs that machine code reads, so that a mismatch is refused. */
enum { CODE_INTERFACE = sizeof(Launch) + sizeof(Window) + sizeof(Sink) + sizeof(Routines) };

typedef struct TabledKernel {
    uint64_t identity;
    bool (*entry)(const Launch *launch, const void *routines); /* null: the pass makes none */
    const char *traits;
} TabledKernel;

typedef struct TabledRoutine {
    int slot; /* see math_slot() */
    MathRoutine routine;
} TabledRoutine;

typedef struct ImagePointer {
    int place, target; /* as offsets into the image */
} ImagePointer;

/* SLEEF's shared library, as a loader would lay it out. Its code finds its tables and functions
 * through pointers at fixed distances, which the executor fills in as the loader would. */
typedef struct MathImage {
    char *memory;
    const ImagePointer *pointers;
    int bytes, writable_start, pointer_count;
} MathImage;

/* The code for one kind of processor. */
typedef struct Level {
    int vector_bytes;
    int kernel_count, routine_count;
    const TabledKernel *kernels;
    const TabledRoutine *routines;
} Level;

typedef struct Table {
    int interface; /* CODE_INTERFACE */
    int math, source_count, define_count, level_count;
    const Source *sources;
    const char *const *defines;
    const Level *levels;         /* from the widest vectors down */
    const MathImage *math_image; /* null unless it has still to be linked */
    lk_program *program;         /* the executor's, and null until the first call */
} Table;

/* A kernel's place among the program's own, or else a hash of how it was derived. Its IR would not
 * do, since the order of the nodes depends on the C compiler that built the passes. */
uint64_t kernel_identity(const lk_program *program, const Function *kernel);
uint64_t derivation_identity(const lk_program *program, const Derivation *derivation);
