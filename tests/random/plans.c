/* Programs that take a solver's steps: in a loop that can be tiled, or under any control flow. */
#include "tests/random/solver.h"

enum { DEEPEST_BLOCK = 4 };

static void close_main_plan(Writer *writer, Scope outer) {
    SAY(writer, "\nemit measure to totals;\nemit %s to frames;",
        chance(writer, 20) ? "u0" : "coefficients");
    close_block(writer, outer);
}

static void write_time_loop(Writer *writer, const Solver *solver) {
    static const char *const RANGES[] = {"0..steps",      "0..steps",       "0..steps",    "0..7",
                                         "2..steps by 2", "steps..0 by -1", "1..steps + 3"};
    const char *counter = chance(writer, 8) ? "round" : "t"; /* the first leaves t unchanging */
    SAY(writer, "\nfor %s in %s", counter, PICK(writer, RANGES));
    Scope outer = open_block(writer);
    FOR_EACH (step, solver->steps)
        SAY(writer, "\n%s", *step);
    close_block(writer, outer);
}

static void write_convergence_loop(Writer *writer, const Solver *solver) {
    SAY(writer, "\nvar rounds = 0;\nwhile rounds < 3");
    Scope outer = open_block(writer);
    write_time_loop(writer, solver);
    SAY(writer, "\n%s\nrounds += 1;\nemit measure to totals;\nif measure $r 2 { break; }",
        solver->closing);
    close_block(writer, outer);
}

/* Rounds that may all be alike, and enough to be repeated. Half the time they are within one round
 * of a loop that tests for convergence, so that a batch fills up between two guesses. */
static void write_long_loop(Writer *writer, const Solver *solver) {
    bool is_tested = chance(writer, 50);
    if (is_tested)
        SAY(writer,
            "\nfor test in 0..8 {\nif measure $r 2 && test > $p { break; }\n%s\n"
            "emit measure to totals;\nif test != $p { continue; }",
            solver->closing);
    SAY(writer, "\nfor round in 0..%d + steps {", 600 / solver->steps.count);
    FOR_EACH (step, solver->steps)
        SAY(writer, "\n%s", *step);
    SAY(writer, is_tested ? "\n}\n}" : "\n}");
}

void write_stencil_program(Writer *writer, const char *clauses) {
    Solver solver = write_solver(writer, between(writer, 1, 4));
    Scope outer = open_solver_plan(writer, &solver, "main", false);
    if (chance(writer, 15))
        SAY(writer, "\n%s", PICK_ITEM(writer, solver.steps));
    solver.is_long = chance(writer, 10);
    if (solver.is_long) {
        write_long_loop(writer, &solver);
    } else if (chance(writer, 20)) {
        write_convergence_loop(writer, &solver);
    } else if (chance(writer, 10)) {
        FOR_EACH (step, solver.steps) /* a chain with no loop */
            SAY(writer, "\n%s", *step);
    } else {
        write_time_loop(writer, &solver);
    }
    if (chance(writer, 25))
        SAY(writer, "\n%s", solver.closing);
    close_main_plan(writer, outer);
    write_solver_cases(writer, &solver, clauses);
}

/* ---- Any control flow ---- */

typedef struct Plan {
    const Solver *solver;
    const char *inner_call; /* null inside the inner plan, which emits nothing */
} Plan;

static void write_plan_statements(Writer *writer, const Plan *plan, int count);

static const char *random_condition(Writer *writer) {
    static const char *const CONDITIONS[] = {
        "t % 2 == 0",           "t $r $p",       "steps % $p == 0",          "measure $r gain",
        "max(u0) $r signal[0]", "sum(u0) $r $p", "min(u0) $r gain && t > 0", "len(u0) $r 5",
    };
    return PICK(writer, CONDITIONS);
}

static void write_plan_block(Writer *writer, const Plan *plan, const char *first, bool loops) {
    Scope outer = open_block(writer);
    writer->scope.loops += loops;
    SAY(writer, "%s", first);
    write_plan_statements(writer, plan, between(writer, 1, 3));
    if (writer->scope.loops && chance(writer, 30)) {
        SAY(writer, "\nif %s", random_condition(writer));
        SAY(writer, " { %s; }", chance(writer, 60) ? "break" : "continue");
    }
    close_block(writer, outer);
}

static void write_compound(Writer *writer, const Plan *plan) {
    if (writer->scope.loops == 2 || chance(writer, 45)) {
        SAY(writer, "\nif %s", random_condition(writer));
        write_plan_block(writer, plan, "", false);
        if (chance(writer, 40)) {
            SAY(writer, " else");
            write_plan_block(writer, plan, "", false);
        }
    } else if (chance(writer, 70)) {
        SAY(writer, "\nfor t in %s", chance(writer, 70) ? "0..$p" : "$p..t by -1");
        write_plan_block(writer, plan, "", true);
    } else {
        const char *counter = fresh_name(writer, "n");
        SAY(writer, "\nvar %s = 0;\nwhile %s < $p && (%s)", counter, counter,
            random_condition(writer));
        write_plan_block(writer, plan, text_format(writer->arena, "\n%s += 1;", counter), true);
    }
}

/* An old value that is still needed must survive the steps that replace it. */
static void write_saved_value(Writer *writer, const Plan *plan) {
    const char *name = fresh_name(writer, "saved");
    SAY(writer, "\nlet %s = %s;", name, random_grid_field(writer, plan->solver)->array.name);
    write_plan_statements(writer, plan, between(writer, 1, 2));
    SAY(writer, "\n%s = %s;", random_grid_field(writer, plan->solver)->array.name, name);
}

static void write_array_statement(Writer *writer, const Plan *plan) {
    const Solver *solver = plan->solver;
    const char *target = random_grid_field(writer, solver)->array.name;
    const char *source = random_grid_field(writer, solver)->array.name;
    switch (between(writer, 0, 5)) {
    case 0: SAY(writer, "\n%s = %s;", target, chance(writer, 70) ? source : "coefficients"); break;
    case 1: say(writer, solver->type, "\nmeasure = $T(sum(%s));", source); break;
    case 2: SAY(writer, "\ngain = %s(%s);", chance(writer, 50) ? "min" : "max", source); break;
    case 3:
        SAY(writer, "\n%s = %s(%s);", target,
            solver->type == LK_U8 || is_tame(writer, solver->type) ? "" : "scan", source);
        break;
    default: SAY(writer, "\n%s[t %% len(u0)] = %s[$p %% len(u0)];", target, source); break;
    }
}

static void write_simple(Writer *writer, const Plan *plan) {
    static const char *const EMITS[] = {"emit u0 to frames;", "emit gain to totals;",
                                        "emit max(u0) to totals;"};
    /* Floats are not shown, since a GPU's differ. */
    static const char *const PRINTS[] = {"print \"at\", t, steps;",
                                         "print len(u0), max(receivers);"};
    int choice = between(writer, 0, 11);
    if (choice < 2)
        write_array_statement(writer, plan);
    else if (choice == 2)
        SAY(writer, "\n%s", plan->solver->closing);
    else if (choice == 3 && plan->inner_call)
        SAY(writer, "\n%s", PICK(writer, EMITS));
    else if (choice == 4 && plan->inner_call)
        SAY(writer, "\n%s", plan->inner_call);
    else if (choice == 5 && chance(writer, 20 * writer->risk))
        SAY(writer, "\nassert %s, \"a claim\";", random_condition(writer));
    else if (choice == 6)
        SAY(writer, "\n%s\n%s", PRINTS[writer->scope.nesting % 2],
            PICK_ITEM(writer, plan->solver->steps));
    else
        SAY(writer, "\n%s", PICK_ITEM(writer, plan->solver->steps));
}

static void write_plan_statements(Writer *writer, const Plan *plan, int count) {
    for (int i = 0; i < count; i++) {
        if (writer->scope.nesting < DEEPEST_BLOCK && chance(writer, 35))
            write_compound(writer, plan);
        else if (chance(writer, 10))
            write_saved_value(writer, plan);
        else
            write_simple(writer, plan);
    }
}

void write_plan_program(Writer *writer, const char *clauses) {
    Solver solver = write_solver(writer, between(writer, 1, 3));
    const char *call = solver_plan_call(writer, &solver, "inner");

    Scope outer = open_solver_plan(writer, &solver, "inner", true);
    write_plan_statements(writer, &(Plan){&solver, NULL}, between(writer, 1, 2));
    if (chance(writer, 40))
        SAY(writer, "\nif steps > 0 { %s }\n%s", call, PICK_ITEM(writer, solver.steps));
    close_block(writer, outer);

    outer = open_solver_plan(writer, &solver, "main", false);
    write_plan_statements(writer, &(Plan){&solver, call}, between(writer, 2, 6));
    close_main_plan(writer, outer);
    write_solver_cases(writer, &solver, clauses);
}
