/* Plans of array functions, slices and components, on up to seven axes, with their results. */
#include <string.h>

#include "tests/random/operations.h"

typedef struct ArrayPlan {
    ArrayProgram program;
    Text statements, lines; /* that it prints */
    LIST(Model) named;
} ArrayPlan;

static Model first_argument(ArrayProgram *program) {
    static const int LONGEST[MODEL_AXES] = {200, 28, 9, 5, 3, 3, 2};
    Writer *writer = program->writer;
    int rank = between(writer, 1, MODEL_AXES), shape[MODEL_AXES];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = between(writer, chance(writer, 80) ? 2 : 1, LONGEST[rank - 1]);
    return new_argument(program, rank, shape);
}

/* The right side may be the same cells backwards, all of which are read first. */
static void add_store(ArrayPlan *plan, const Model *variable) {
    Writer *writer = plan->program.writer;
    Model target = random_slice(&plan->program, *variable);
    if (!strstr(target.text, "..")) /* or it would not broadcast */
        target.text =
            text_format(writer->arena, "%.*s, ..]", (int)strlen(target.text) - 1, target.text);
    Model value = model_range(target, 0, target.shape[0] - 1, target.shape[0], -1);
    value.text = text_format(writer->arena, "%s[.. by -1]", target.text);
    value = chance(writer, 40) ? value : argument_for(&plan->program, &target);
    Limits limits = plan->program.limits;
    Model sums = model_combine(&limits, plus, target, value);
    bool adds = !limits.were_passed && chance(writer, 40);
    Model zeros = model_zeros(writer->arena, target.rank, target.shape);
    Model stored = adds ? sums : model_combine(&limits, plus, zeros, value);
    for (int i = 0; i < model_count(&target); i++)
        *model_at(&target, i) = stored.elements[i];
    text_add(&plan->statements, "\n%s %s %s;", target.text, adds ? "+=" : "=", value.text);
}

static void add_print(ArrayPlan *plan, const Model *model) {
    const char *name = model->text;
    text_add(&plan->statements, "\nprint \"%s\", len(%s, axis = -1), i32(%s(%s[0%.*s]));", name,
             name, plan->program.is_complex ? "re" : "", name, 3 * (model->rank - 1),
             ", 0, 0, 0, 0, 0, 0");
    text_add(&plan->lines, " prints \"%s %d %d\"", name, model->shape[model->rank - 1],
             (int)creal(*model->elements));
}

static void add_statement(ArrayPlan *plan) {
    Writer *writer = plan->program.writer;
    Model model = chance(writer, 80) ? plan->named.items[plan->named.count - 1]
                                     : PICK_ITEM(writer, plan->named);
    for (int count = between(writer, 1, 3); count > 0; count--)
        model = random_operation(&plan->program, model);
    Model variable = model_copy(writer->arena, &model);
    variable.text = fresh_name(writer, "v");
    bool is_changed = chance(writer, 30);
    text_add(&plan->statements, "\n%s %s = %s;", is_changed ? "var" : "let", variable.text,
             model.text);
    if (is_changed)
        add_store(plan, &variable);
    if (chance(writer, 20))
        add_print(plan, &variable);
    PUSH(writer->arena, plan->named, variable);
}

static void write_elements(Text *text, Model model, bool is_complex) {
    if (model.rank == 0) {
        text_add(text, is_complex ? "[%g,%g]" : "%g", creal(*model.elements),
                 cimag(*model.elements));
        return;
    }
    for (int i = 0; i < model.shape[0]; i++) {
        text_add(text, i ? "," : "[");
        write_elements(text, model_index(model, 0, i), is_complex);
    }
    text_add(text, "]");
}

/* The first named array is the argument. Results are approximate only in the sign of a zero. */
static void write_plan_and_case(ArrayPlan *plan, const char *clauses) {
    ArrayProgram *program = &plan->program;
    Writer *writer = program->writer;
    Text values = {.arena = writer->arena};
    SAY(writer, "\nplan arrays(");
    for (int i = 0; i < program->arguments.count; i++) {
        SAY(writer, "%s, ", program->parameters.items[i]);
        text_add(&values, "\n//> %s=", program->arguments.items[i].text);
        write_elements(&values, program->arguments.items[i],
                       program->is_complex && strstr(program->parameters.items[i], ": T"));
    }
    SAY(writer, "z: i32) -> (");
    text_add(&values, "\n//> gives");
    for (int i = plan->named.count - 1; i > 0; i -= between(writer, 1, 2)) {
        SAY(writer, "%s%s", i < plan->named.count - 1 ? ", " : "", plan->named.items[i].text);
        text_add(&values, "\n//> %s~", plan->named.items[i].text);
        write_elements(&values, plan->named.items[i], program->is_complex);
    }
    text_add(writer->text, ") {%s\n}\n//> run arrays z=0%s\n//> %s%s",
             text_string(&plan->statements), text_string(&values), clauses + strlen("may_fail "),
             text_string(&plan->lines));
}

void write_array_program(Writer *writer, const char *clauses) {
    static const struct {
        const char *name;
        int low, high;
    } TYPES[] = {{"i32", -30000, 30000},  {"f32", -30000, 30000}, {"f64", -30000, 30000},
                 {"i64", -30000, 30000},  {"i16", -30000, 30000}, {"c64", -2000, 2000},
                 {"c128", -30000, 30000}, {"u32", 0, 30000},      {"u64", 0, 30000},
                 {"u16", 0, 30000},       {"f16", -1000, 1000},   {"i8", -128, 127},
                 {"u8", 0, 255}};
    Arena *arena = writer->arena;
    int type = between(writer, 0, COUNT_OF(TYPES) - 1);
    ArrayPlan plan = {{writer, *TYPES[type].name == 'c',
                       .limits = {arena, TYPES[type].low, .high = TYPES[type].high}},
                      {.arena = arena},
                      .lines = {.arena = arena}};
    SAY(writer, "\ntype T = %s;", TYPES[type].name);
    PUSH(arena, plan.named, first_argument(&plan.program));
    for (int count = between(writer, 1, 3); count > 0; count--)
        add_statement(&plan);
    write_plan_and_case(&plan, clauses);
}
