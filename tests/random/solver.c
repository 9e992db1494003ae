/* The fields of a solver, the kinds of step that it takes, and the head and cases of its plan. */
#include "tests/random/solver.h"

enum { CASES = 3, MOST_STEPS = 14 };

bool has_grid_shape(const Field *field) {
    return field->longer_axis < 0 && !field->has_components;
}

const Field *random_grid_field(Writer *writer, const Solver *solver) {
    const Field *field = &solver->fields[between(writer, 0, solver->field_count - 1)];
    return has_grid_shape(field) ? field : &solver->fields[0];
}

static Field random_field(Writer *writer, const Solver *solver, int number) {
    Field field = {{text_format(writer->arena, "u%d", number), solver->type, .rank = solver->rank},
                   .longer_axis = -1};
    Array *array = &field.array;
    for (int axis = 0; axis < solver->rank; axis++)
        array->extents[axis] = writer->scope.axes[axis].extent;
    if (number > 0 && chance(writer, 15)) {
        int axis = field.longer_axis = between(writer, 0, solver->rank - 1);
        array->extents[axis] = text_format(writer->arena, "%s + 1", array->extents[axis]);
    } else if (number > 0 && chance(writer, 12)) {
        field.has_components = true;
        array->extents[array->rank++] = text_format(writer->arena, "%d", COMPONENTS);
    }
    return field;
}

/* ---- Steps. Each writes its kernels, and returns its statement. ---- */

static Stencil update_of(Writer *writer, const Solver *solver, const Field *target) {
    bool reads_itself = chance(writer, 75);
    bool first = reads_itself && has_grid_shape(target);
    return (Stencil){.target = target,
                     .first = (first ? target : random_grid_field(writer, solver))->array.name,
                     .also = reads_itself && !first ? target : NULL,
                     .outputs = 1};
}

static const char *plain_step(Writer *writer, const Solver *solver) {
    const Field *target = &solver->fields[between(writer, 0, solver->field_count - 1)];
    return text_format(writer->arena, "%s = %st);", target->array.name,
                       write_stencil(writer, solver, update_of(writer, solver, target)));
}

static const char *chained_step(Writer *writer, const Solver *solver) {
    const Field *target = random_grid_field(writer, solver);
    const char *inner = write_stencil(writer, solver, update_of(writer, solver, target));
    Stencil outer = {target, text_format(writer->arena, "%st)", inner), .outputs = 1};
    return text_format(writer->arena, "%s = %s1);", target->array.name,
                       write_stencil(writer, solver, outer));
}

static const char *red_black_step(Writer *writer, const Solver *solver) {
    const Field *target = random_grid_field(writer, solver);
    const char *name = target->array.name;
    const char *call =
        write_stencil(writer, solver, (Stencil){target, name, .outputs = 1, .coloured = true});
    return text_format(writer->arena, "%s = %s0);\n%s = %s1);", name, call, name, call);
}

/* Two fields at once, or a leapfrog, or a bare swap. */
static const char *paired_step(Writer *writer, const Solver *solver) {
    const Field *other = random_grid_field(writer, solver);
    if (other == &solver->fields[0])
        return plain_step(writer, solver);
    const char *name = other->array.name;
    if (chance(writer, 10))
        return text_format(writer->arena, "(u0, %s) = (%s, u0);", name, name);
    bool leaps = chance(writer, 60);
    const char *call =
        write_stencil(writer, solver, (Stencil){other, "u0", other, .outputs = leaps ? 1 : 2});
    return text_format(writer->arena, leaps ? "(u0, %s) = (%st), u0);" : "(u0, %s) = %st);", name,
                       call);
}

static void write_point(Writer *writer, const Solver *solver, const char *array) {
    SAY(writer, "%s[", array);
    for (int axis = 0; axis < solver->rank; axis++)
        SAY(writer, "%sat[i, %d] %% %s", axis ? ", " : "", axis,
            solver->fields[0].array.extents[axis]);
    SAY(writer, "]");
}

static const char *start_sparse_kernel(Writer *writer, const Solver *solver, const char *stem) {
    const char *name = fresh_name(writer, stem);
    say(writer, solver->type, "\nkernel %s(p: $T[", name);
    write_extents(writer, &solver->fields[0].array);
    SAY(writer, "], at: i32[n, %d]", solver->rank);
    return name;
}

static const char *injecting_step(Writer *writer, const Solver *solver) {
    const char *name = start_sparse_kernel(writer, solver, "inject");
    say(writer, solver->type, ", signal: $T[5], t: i32) -> (next: %s $T[",
        chance(writer, 70) ? "sum" : "set");
    write_extents(writer, &solver->fields[0].array);
    SAY(writer, "] from p) over (i: n) { emit signal[(t + i) %% 5] to ");
    write_point(writer, solver, "next");
    SAY(writer, "; }");
    const char *field = random_grid_field(writer, solver)->array.name;
    return text_format(writer->arena, "%s = %s(%s, sources, signal, t);", field, name, field);
}

static const char *sampling_step(Writer *writer, const Solver *solver) {
    const char *name = start_sparse_kernel(writer, solver, "listen");
    say(writer, solver->type, ") -> $T over (i: n) { return ");
    write_point(writer, solver, "p");
    SAY(writer, "; }");
    return text_format(writer->arena, "traces[t] = %s(%s, receivers);", name,
                       random_grid_field(writer, solver)->array.name);
}

static const char *scalar_step(Writer *writer, const Solver *solver) {
    static const char *const STEPS[] = {"gain += 1;", "gain = 2 - gain;", "gain = signal[t % 5];",
                                        "gain = min(u0) / 2;",
                                        "gain = measure < gain ? max(u0) / 4 : 1;"};
    (void)solver;
    return PICK(writer, STEPS);
}

static const char *closing_step(Writer *writer, const Solver *solver) {
    Stencil stencil = update_of(writer, solver, &solver->fields[0]);
    stencil.measures = true;
    return text_format(writer->arena, "(u0, measure) = %st);",
                       write_stencil(writer, solver, stencil));
}

Solver write_solver(Writer *writer, int step_count) {
    typedef const char *Step(Writer *, const Solver *);
    /* The first few are stencils. */
    enum { STENCIL_STEPS = 8 };
    static Step *const STEPS[] = {plain_step,     plain_step,    plain_step,     chained_step,
                                  red_black_step, paired_step,   paired_step,    paired_step,
                                  injecting_step, sampling_step, injecting_step, sampling_step,
                                  scalar_step};
    static const int RANKS[] = {1, 2, 2, 2, 3};
    Solver solver = {.rank = PICK(writer, RANKS)};
    solver.type = random_number_type(writer);
    solver.mode_chance = chance(writer, 70) ? 90 : 30;
    solver.field_count = between(writer, 1, MOST_FIELDS);
    start_scope(writer, solver.rank);
    for (int i = 0; i < solver.field_count; i++)
        solver.fields[i] = random_field(writer, &solver, i);
    int surely_stencil = between(writer, 0, step_count - 1);
    for (int i = 0; i < step_count; i++) {
        int kinds = i == surely_stencil ? STENCIL_STEPS : COUNT_OF(STEPS);
        PUSH(writer->arena, solver.steps, STEPS[between(writer, 0, kinds - 1)](writer, &solver));
    }
    solver.closing = closing_step(writer, &solver);
    return solver;
}

/* ---- The plan ---- */

static const char *field_names(Writer *writer, const Solver *solver) {
    Text names = {.arena = writer->arena};
    for (int i = 0; i < solver->field_count; i++)
        text_add(&names, "%s, ", solver->fields[i].array.name);
    return text_string(&names);
}

Scope open_solver_plan(Writer *writer, const Solver *solver, const char *name, bool inner) {
    start_scope(writer, 0);
    SAY(writer, "\nplan %s(", name);
    for (int i = 0; i <= solver->field_count; i++) {
        const Array *array = &solver->fields[i % solver->field_count].array;
        say(writer, solver->type, "%s: $T[",
            i < solver->field_count ? array->name : "coefficients");
        write_extents(writer, array);
        SAY(writer, "], ");
    }
    say(writer, solver->type,
        "signal: $T[5], sources: i32[s, %d], receivers: i32[r, %d], gain: $T, steps: i32)"
        " -> (%sgain%s)",
        solver->rank, solver->rank, field_names(writer, solver),
        inner ? "" : ", traces, measure, totals, frames");
    Scope outer = open_block(writer);
    say(writer, solver->type,
        "\nvar traces = zeros($T, %d, r);\nvar measure: $T = 0;\nlet t = steps %% 3;",
        MOST_STEPS + 4);
    return outer;
}

const char *solver_plan_call(Writer *writer, const Solver *solver, const char *name) {
    const char *fields = field_names(writer, solver);
    return text_format(
        writer->arena,
        "(%sgain) = %s(%scoefficients, signal, sources, receivers, gain, steps / 3);", fields, name,
        fields);
}

static void write_field_argument(Writer *writer, const Solver *solver, const Field *field,
                                 const int *grid) {
    int shape[MOST_AXES] = {0};
    for (int axis = 0; axis < field->array.rank; axis++)
        shape[axis] = axis < solver->rank ? grid[axis] + (axis == field->longer_axis) : COMPONENTS;
    write_filled(writer, field->array.name, "noise", field->array.rank, shape);
}

void write_solver_cases(Writer *writer, const Solver *solver, const char *clauses) {
    for (int i = 0; i < CASES; i++) {
        int grid[MOST_AXES];
        random_shape(writer, solver->rank, 1, grid);
        for (int axis = 0; solver->is_long && axis < solver->rank; axis++)
            grid[axis] = 1 + grid[axis] % 5;
        SAY(writer, "\n//> run main");
        for (int field = 0; field < solver->field_count; field++)
            write_field_argument(writer, solver, &solver->fields[field], grid);
        write_filled(writer, "coefficients", "noise", solver->rank, grid);
        SAY(writer, " signal=noise(5) sources=noise($p, %d) receivers=noise($p, %d) gain=1",
            solver->rank, solver->rank);
        SAY(writer, " steps=%d %s", between(writer, 0, MOST_STEPS), clauses);
    }
}
