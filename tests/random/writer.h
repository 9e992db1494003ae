/* The state of a program that is being written, which the parts of the generator share.
 *
 * C leaves the order of a call's arguments open, so no call here has two that throw the dice. */
#pragma once

#include "base/text.h"
#include "tests/random/floats.h"
#include "tests/support/dice.h"

enum { MOST_AXES = 4, MOST_RETURNED = 3 };

typedef struct Scalar {
    const char *name;
    lk_type type;
    bool assignable;
} Scalar;

typedef struct Array {
    const char *name;
    lk_type type;
    int rank;
    const char *extents[MOST_AXES];
    bool excused[MOST_AXES]; /* by a boundary mode */
    bool local;
} Array;

typedef struct Function {
    const char *name;
    lk_type type;
    const char *arguments; /* a template */
} Function;

typedef struct Axis {
    const char *index, *extent;
    int margin; /* a guard has sent away the cells that are this near an edge */
} Axis;

/* What the code at one place may use. Leaving a block restores the scope from before it. */
typedef struct Scope {
    LIST(Scalar) scalars;
    LIST(Array) arrays;
    LIST(Array) collectors; /* of rank 0 where scalar */
    LIST(const char *) counters;
    Axis axes[MOST_AXES];
    int rank;
    lk_type returned[MOST_RETURNED];
    int returned_count;
    int loops, nesting;
    bool near_only; /* reads stay near the cell, so that the kernel can be tiled */
} Scope;

typedef struct Writer {
    Arena *arena;
    Dice *dice;
    Text *text;
    Floats floats;
    int risk; /* the chance in a hundred that an index is left unguarded */
    Scope scope;
    LIST(Function) functions;
    int depth; /* that an expression may still nest to */
    int names;
} Writer;

/* ---- writer.c ---- */

bool chance(Writer *writer, int percent);
int between(Writer *writer, int low, int high);
#define PICK(writer, array) DICE_PICK((writer)->dice, array)
#define PICK_ITEM(writer, list) ((list).items[between(writer, 0, (list).count - 1)])

lk_type random_type(Writer *writer);
lk_type random_number_type(Writer *writer);
bool is_tame(const Writer *writer, lk_type type);
/* Whether a value of one type may feed one of the other. */
bool may_convert(const Writer *writer, lk_type from, lk_type to);
/* These two write a cast round a value that may. */
void open_cast(Writer *writer, lk_type from, lk_type to);
void close_cast(Writer *writer, lk_type from, lk_type to);
const char *fresh_name(Writer *writer, const char *stem);

/* Formats a template, and writes it with each placeholder filled in:
 *
 *   $T  the name of `type`            $e  an expression of `type`
 *   $l  a literal that fits `type`    $o  one of those two
 *   $b  a bool                        $i  an i32
 *   $u  an expression that may feed it $c  a comparison
 *   $x  a cell's index or a counter   $a  an affine form of those
 *   $n  an extent                     $r  a relation, such as <=
 *   $k  a small integer               $p  a small positive integer
 *
 * A line's end is followed by the indentation of the present block. */
PRINTF_LIKE(3, 4) void say(Writer *writer, lk_type type, const char *format, ...);
/* For templates in which the type plays no part. */
#define SAY(writer, ...) say(writer, LK_I32, __VA_ARGS__)

/* These write the braces, and return and restore the scope outside them. */
Scope open_block(Writer *writer);
void close_block(Writer *writer, Scope outer);

void add_scalar(Writer *writer, const char *name, lk_type type, bool assignable);
/* An i32 that indices are made of. */
void add_counter(Writer *writer, const char *name, bool assignable);
/* Starts an empty scope, or one with the last `rank` of the axes (v: c, z: d, y: h, x: w). */
void start_scope(Writer *writer, int rank);
/* Writes `name: type[extents]` with random boundary modes, and brings it into scope. */
void declare_array(Writer *writer, Array array, int mode_chance);
void write_extents(Writer *writer, const Array *array);
void write_domain(Writer *writer);

/* Values for a case. The extents of a shape are awkward, and small enough for the interpreter. */
void random_shape(Writer *writer, int rank, int least_extent, int *shape);
const char *random_filling(Writer *writer, int awkward_chance);
void write_filled(Writer *writer, const char *name, const char *filling, int rank,
                  const int *shape);

/* ---- expressions.c ---- */

void write_literal(Writer *writer, lk_type type);
void write_expression(Writer *writer, lk_type type);
void write_comparison(Writer *writer);

/* ---- indices.c ---- */

const char *random_counter(Writer *writer);
void write_affine(Writer *writer);
/* Writes `name[indices]`, which lies in the array unless a mode or the writer's risk says not. */
void write_element(Writer *writer, const Array *array);
/* Writes an index near the cell's own, kept inside `extent` by hand unless that is null. */
void write_near_index(Writer *writer, const Axis *axis, int offset, const char *extent);

/* ---- statements.c ---- */

void write_statements(Writer *writer, int count);
/* Declares a variable for each returned value, changes them, and returns them. */
void write_body(Writer *writer, int statement_count);
/* Writes an early return for the cells within `margin` of an edge. `value` is a template. */
void write_edge_guard(Writer *writer, int margin, const char *value);

/* ---- kernels.c ---- */

/* A function of an array called `table`, a value and an index. */
void write_function(Writer *writer, lk_type table_type);

/* ---- The kinds of program. Each writes its source, and then cases that end in `clauses`. ---- */

void write_kernel_program(Writer *writer, const char *clauses);
void write_stencil_program(Writer *writer, const char *clauses);
void write_plan_program(Writer *writer, const char *clauses);
void write_pattern_program(Writer *writer, const char *clauses);
void write_system_program(Writer *writer, const char *clauses);
void write_pixel_program(Writer *writer, const char *clauses);
void write_line_program(Writer *writer, const char *clauses);
void write_push_program(Writer *writer, const char *clauses);
void write_scatter_program(Writer *writer, const char *clauses);
void write_scalar_program(Writer *writer, const char *clauses);
void write_slice_program(Writer *writer, const char *clauses);
void write_sweep_program(Writer *writer, const char *clauses);
void write_array_program(Writer *writer, const char *clauses);
void write_flux_program(Writer *writer, const char *clauses);
void write_stack_program(Writer *writer, const char *clauses);
