#include "tests/mpi/grids.h"

#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/dice.h"

enum { AXES = 3, SLAB = 3, ALL = -1 };

/* The state `u` has up to three axes of its grid, and one of two components before or after. */
typedef struct Solver {
    Dice dice;
    Text text, calls;
    int rank;
    int size[AXES];
    bool components_lead;
} Solver;

static const char *const INDICES[AXES] = {"z", "y", "x"};
static const char *const EXTENTS[AXES] = {"d", "h", "w"};

static int roll(Solver *self, int low, int high) {
    return dice_between(&self->dice, low, high);
}

/* A pattern for each axis of the grid, in which I is its index, N its extent, # a small offset and
 * @ any index. The axis `changed` gets `instead`. */
static const char *each_axis(Solver *self, const char *pattern, int changed, const char *instead) {
    Text text = {.arena = self->text.arena};
    for (int axis = 0; axis < self->rank; axis++) {
        text_add(&text, "%s", axis ? ", " : "");
        for (const char *at = axis == changed ? instead : pattern; *at; at++) {
            if (*at == 'I' || *at == 'N')
                text_add(&text, "%s", (*at == 'I' ? INDICES : EXTENTS)[axis]);
            else if (*at == '#')
                text_add(&text, "(%d)", roll(self, -2, 2));
            else if (*at == '@')
                text_add(&text, "%d", roll(self, 0, self->size[axis] - 1));
            else
                text_add(&text, "%c", *at);
        }
    }
    return text_string(&text);
}

/* The same, with `component` for the axis of components. */
static const char *state_axes(Solver *self, const char *grid, const char *component) {
    return text_format(self->text.arena, "%s, %s", self->components_lead ? component : grid,
                       self->components_lead ? grid : component);
}

static const char *axes(Solver *self, const char *pattern, const char *component) {
    return state_axes(self, each_axis(self, pattern, ALL, NULL), component);
}

static const char *any_mode(Solver *self) {
    static const char *const MODES[] = {"wrap", "wrap", "clamp", "mirror", "fill(1)"};
    return MODES[roll(self, 0, COUNT_OF(MODES) - 1)];
}

/* ---- Kinds of step, each of which writes its kernels and its calls ---- */

static void write_stencil(Solver *self, int number) {
    const char *mode = any_mode(self), *first = axes(self, "I + #", "c");
    const char *second = axes(self, "I + #", roll(self, 0, 1) ? "c" : "1 - c");
    bool sums = roll(self, 0, 2) == 0;
    text_add(&self->text,
             "kernel step%d(u: f32[%s] %s) -> %s over (%s) {\n"
             "    let v = 0.5 * u[%s] - 0.375 * u[%s];\n    %sreturn v;\n}\n",
             number, axes(self, "N", "2"), mode, sums ? "(f32, s: sum f32, m: max f32)" : "f32",
             axes(self, "I: N", "c: 2"), first, second,
             sums ? "emit v * v to s; emit v to m; " : "");
    if (sums)
        text_add(&self->calls,
                 "let (v%d, s%d, m%d) = step%d(u); u = v%d; total += s%d + m%d;\n"
                 "if t > 2 && m%d < 0.3 { break; }\n",
                 number, number, number, number, number, number, number, number);
    else
        text_add(&self->calls, "u = step%d(u);\n", number);
}

static void write_sources(Solver *self, int number) {
    const char *first = axes(self, "@", "0"), *second = axes(self, "(@ + 5 * i) % N", "i % 2");
    text_add(&self->text,
             "kernel inject%d(u: f32[%s], t: i32) -> (next: sum f32[%s] from u) over (i: 7) {\n"
             "    emit f32(i + t) / 9 to next[%s];\n}\n",
             number, axes(self, "N", "2"), axes(self, "N", "2"), second);
    text_add(&self->calls, "u = inject%d(u, t); u[%s] += 0.5;\n", number, first);
}

static void write_receivers(Solver *self, int number) {
    const char *first = axes(self, "@", "1"), *second = axes(self, "(@ + 7 * i) % N", "i % 2");
    text_add(&self->text, "kernel listen%d(u: f32[%s]) -> f32 over (i: 9) { return u[%s]; }\n",
             number, axes(self, "N", "2"), second);
    text_add(&self->calls, "emit listen%d(u) to heard; total += u[%s];\n", number, first);
}

static void write_coarse_grid(Solver *self, int number) {
    const char *mode = any_mode(self), *fine = axes(self, "2 * I + #", "c");
    text_add(&self->text,
             "kernel restrict%d(u: f32[%s] %s) -> f32 over (%s) { return u[%s] + u[%s]; }\n",
             number, axes(self, "N", "2"), mode, axes(self, "I: N / 2 + 1", "c: 2"), fine,
             axes(self, "2 * I", "c"));
    text_add(&self->text,
             "kernel prolong%d(u: f32[%s], e: f32[%s]) -> f32 over (%s) {\n"
             "    return 0.5 * u[%s] + 0.125 * (e[%s] + e[%s]);\n}\n",
             number, axes(self, "N", "2"), axes(self, "cN", "2"), axes(self, "I: N", "c: 2"),
             axes(self, "I", "c"), axes(self, "I / 2", "c"), axes(self, "(I + 1) / 2", "c"));
    text_add(&self->calls, "u = prolong%d(u, restrict%d(u));\n", number, number);
}

/* A field on the two ends of an axis, as an absorbing layer has. */
static void write_slabs(Solver *self, int number) {
    int axis = roll(self, 0, self->rank - 1);
    const char *i = INDICES[axis], *n = EXTENTS[axis], *mode = any_mode(self);
    const char *near = each_axis(self, "I + #", axis, "I + side * (N - L) + #");
    text_add(&self->text,
             "kernel slab%d(u: f32[%s] %s) -> f32 over (side: 2, %s) { return u[%s]; }\n", number,
             axes(self, "N", "2"), mode, each_axis(self, "I: N", axis, "I: L"),
             state_axes(self, near, "0"));
    text_add(&self->text,
             "kernel absorb%d(u: f32[%s], slab: f32[2, %s]) -> f32 over (%s) {\n"
             "    var v = u[%s];\n"
             "    if %s < L || %s >= %s - L { v -= 0.25 * slab[%s < L ? 0 : 1, %s]; }\n"
             "    return v;\n}\n",
             number, axes(self, "N", "2"), each_axis(self, "N", axis, "L"),
             axes(self, "I: N", "c: 2"), axes(self, "I", "c"), i, i, n, i,
             each_axis(self, "I", axis, "I < L ? I : I - (N - L)"));
    text_add(&self->calls, "u = absorb%d(u, slab%d(u));\n", number, number);
}

static void write_flip(Solver *self, int number) {
    const char *flipped = each_axis(self, "I", roll(self, 0, self->rank - 1), "N - 1 - I");
    text_add(&self->text, "kernel flip%d(u: f32[%s]) -> f32 over (%s) { return u[%s]; }\n", number,
             axes(self, "N", "2"), axes(self, "I: N", "c: 2"), state_axes(self, flipped, "c"));
    text_add(&self->calls, "u = flip%d(u);\n", number);
}

/* ---- The program ---- */

/* Of one size, so that several axes are cut; or thin, so that the last one is. */
static void choose_sizes(Solver *self) {
    bool is_thin = roll(self, 0, 1);
    for (int axis = 0; axis < self->rank; axis++)
        self->size[axis] = is_thin ? roll(self, SLAB, 9) : roll(self, 17, 30);
    if (self->rank == 1)
        self->size[0] = roll(self, 70, 9000);
    else if (is_thin || self->rank == 2)
        self->size[self->rank - 1] = roll(self, 64, 170);
}

const char *random_grid_program(Arena *arena, uint64_t seed) {
    typedef void Kind(Solver *, int);
    static Kind *const KINDS[] = {write_stencil,     write_sources, write_receivers,
                                  write_coarse_grid, write_slabs,   write_flip};
    Solver self = {{seed}, {.arena = arena}, .calls.arena = arena};
    self.rank = roll(&self, 1, AXES);
    self.components_lead = roll(&self, 0, 1);
    choose_sizes(&self);
    text_add(&self.text, "const L = %d;\n", SLAB);
    write_stencil(&self, 0);
    KINDS[seed % COUNT_OF(KINDS)](&self, 1);
    KINDS[roll(&self, 0, 2)](&self, 2);
    text_add(&self.text,
             "kernel silence() -> f32 over (i: 9) { return 0; }\n"
             "plan solve(u: f32[%s]) -> (u, total, heard) {\nvar total: f32 = 0;\n"
             "emit silence() to heard;\nfor t in 0..6 {\n%s}\n}\n",
             axes(&self, "N", "2"), text_string(&self.calls));
    Text sizes = {.arena = arena};
    for (int axis = 0; axis < self.rank; axis++)
        text_add(&sizes, "%s%d", axis ? ", " : "", self.size[axis]);
    text_add(&self.text, "//> run solve u=noise(%s)\n",
             state_axes(&self, text_string(&sizes), "2"));
    return text_string(&self.text);
}
