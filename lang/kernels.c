/* A kernel's body, and the forms of a kernel that runs on a part of an array. Those are the two
 * that a store to a slice has: see lang/stores.c. */
#include "ir/prepare.h"
#include "ir/verify.h"
#include "lang/kernel.h"

void begin_body(Kernel *kernel, Node *const *extents, const char *const *names, int rank) {
    Function *function = kernel->builder.function;
    kernel->builder.block = &function->body;
    function->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        function->domain[axis] = extents[axis];
        function->index_name[axis] = names[axis];
    }
}

void place_axis(Kernel *kernel, int axis, Node *position) {
    Builder *builder = &kernel->builder;
    Axis *own = &kernel->axes[axis];
    own->index = own->position = position;
    if (!node_is_whole(own->span.step, 1))
        own->index = build_binary(builder, OP_MUL, own->index, own->span.step);
    if (!node_is_whole(own->span.start, 0))
        own->index = build_binary(builder, OP_ADD, own->index, own->span.start);
}

static Lowering *lowering_of(Kernel *kernel) {
    Function *function = kernel->builder.function;
    if (!function->lowering)
        function->lowering = NEW(kernel->builder.arena, Lowering);
    return function->lowering;
}

/* ---- One cell ---- */

static void declare_indices(Kernel *kernel) {
    Checker *checker = &kernel->checker;
    bool is_domain = kernel->rank == kernel->builder.function->rank;
    for (int axis = 0; axis < kernel->rank; axis++) {
        const Token *name = kernel->axes[axis].named->name;
        Node *index = kernel->axes[axis].index;
        if (find_symbol(checker, name->text))
            FAIL(checker, name->place,
                 "the name '%s' is already taken in this kernel; give the index another",
                 name->text);
        declare(checker, name, (Symbol){.fixed = "an index", .number.real = index});
        is_domain &= index->op == OP_INDEX && index->number == axis;
    }
    for (int axis = 0; axis < kernel->rank && !is_domain; axis++) {
        Lowering *lowering = lowering_of(kernel);
        lowering->index_name[axis] = kernel->axes[axis].named->name->text;
        lowering->index[lowering->rank++] = kernel->axes[axis].index;
    }
}

/* Lists an output's extents on its axes of components, and returns how many those are. */
static int list_components(const Kernel *kernel, const Output *output, Node **extents) {
    int count = 0;
    for (int axis = 0; axis < output->rank; axis++)
        if (axis < output->domain_at || axis >= output->domain_at + kernel->rank)
            extents[count++] = output->extent[axis];
    return count;
}

static void find_element(const Kernel *kernel, const Output *output, Node *const *components,
                         Node **index) {
    for (int axis = 0; axis < output->rank; axis++) {
        int along = axis - output->domain_at;
        index[axis] =
            along >= 0 && along < kernel->rank ? own_index(kernel, output, along) : *components++;
    }
}

static void store_output(Kernel *kernel, const Output *output, Item value) {
    Checker *checker = &kernel->checker;
    Builder *builder = &kernel->builder;
    Node *extents[MOST_AXES] = {0}, *components[MOST_AXES], *index[MOST_AXES];
    int count = list_components(kernel, output, extents);
    builder->place = output->array->place;
    begin_loops(builder, extents, count, components);
    Number number = count ? load_element(checker, value.view, components) : value.number;
    find_element(kernel, output, components, index);
    if (output->array->kind == ARRAY_OUTPUT)
        output_number(builder, output->array, components, count, number);
    else
        write_element_of(checker, (View){.array = output->array}, index, output->rank, number);
    end_loops(builder, components, count);
}

void check_cell(Kernel *kernel) {
    declare_indices(kernel);
    check_returning_body(&kernel->checker);
    for (int i = 0; i < kernel->per_cell; i++)
        store_output(kernel, &kernel->outputs[i], kernel->checker.returned.items[i]);
}

Function *finish_kernel(Kernel *kernel) {
    Module *module = kernel->checker.module;
    verify(module->scratch, kernel->builder.function, "the checker");
    return prepare_kernel(module->arena, module->scratch, kernel->builder.function);
}

/* ---- The forms ---- */

static void begin_on(Kernel *kernel, Node *const *extents) {
    const char *names[MOST_AXES];
    for (int axis = 0; axis < kernel->rank; axis++)
        names[axis] = kernel->axes[axis].named->name->text;
    begin_body(kernel, extents, names, kernel->rank);
}

static void list_lengths(const Kernel *kernel, Node **lengths) {
    for (int axis = 0; axis < kernel->rank; axis++)
        lengths[axis] = kernel->axes[axis].span.length;
}

void build_on_ranges(Kernel *kernel) {
    Node *lengths[MOST_AXES];
    list_lengths(kernel, lengths);
    begin_on(kernel, lengths);
    for (int axis = 0; axis < kernel->rank; axis++)
        place_axis(kernel, axis, build_index(&kernel->builder, axis));
    check_cell(kernel);
}

/* Whether the ranges leave none of any output as it starts. */
static bool covers_outputs(const Kernel *kernel) {
    bool covers = true;
    for (const Output *output = kernel->outputs; output < kernel->outputs + kernel->per_cell;
         output++)
        for (int axis = 0; output->from && axis < kernel->rank; axis++)
            covers &=
                span_is_whole(kernel->axes[axis].span, output->extent[output->domain_at + axis]);
    return covers;
}

/* The outputs must lie on one grid, and the cells must come in the same order either way. */
static bool has_whole_form(const Kernel *kernel) {
    const Output *first = kernel->outputs;
    bool has = true;
    for (const Output *output = first; output < first + kernel->count; output++) {
        const Named *named = output->named;
        has &= named->collects ? named->collect != COLLECT_LIST && output->rank == 0
                               : output->from != NULL;
        for (int axis = 0; has && !named->collects && axis < kernel->rank; axis++)
            has =
                output->extent[output->domain_at + axis] == first->extent[first->domain_at + axis];
    }
    for (const Axis *axis = kernel->axes; axis < kernel->axes + kernel->rank; axis++)
        has &= axis->span.step->op == OP_CONSTANT && axis->span.step->constant.whole > 0;
    return has;
}

/* The bits of a float sum would depend on which form ran. */
static bool has_float_sum(const Kernel *kernel) {
    bool has = false;
    for (const Output *output = kernel->outputs + kernel->per_cell;
         output < kernel->outputs + kernel->count; output++)
        has |= output->named->collect == COLLECT_SUM && !type_is_integer(output->type);
    return has;
}

static Item kept_value(Kernel *kernel, const Output *output) {
    Checker *checker = &kernel->checker;
    Subscript *subscripts = check_subscripts(checker, NULL, output->name, output->rank);
    for (int axis = 0; axis < kernel->rank; axis++)
        subscripts[output->domain_at + axis] = (Subscript){.start = kernel->axes[axis].index};
    checker->builder->place = output->array->place;
    return realise(checker,
                   read_subscripted(checker, (Item){.view.array = output->from}, subscripts));
}

static Item new_holder(Kernel *kernel, const Output *output) {
    Node *extents[MOST_AXES];
    int count = list_components(kernel, output, extents);
    return count
               ? fresh_item(new_array(&kernel->checker, output->name, output->type, count, extents))
               : (Item){.number = new_variables(&kernel->builder, output->name, output->type,
                                                (Number){0})};
}

static void build_whole_form(Kernel *kernel) {
    Checker *checker = &kernel->checker;
    Builder *builder = &kernel->builder;
    Node *const *extents = kernel->outputs->extent + kernel->outputs->domain_at, *is_in = NULL;
    begin_on(kernel, extents);
    for (int axis = 0; axis < kernel->rank; axis++) {
        Axis *own = &kernel->axes[axis];
        own->index = build_index(builder, axis);
        if (span_is_whole(own->span, extents[axis]))
            continue;
        Node *is_on_axis = is_in_span(builder, own->span, own->index);
        is_in = is_in ? build_binary(builder, OP_AND, is_in, is_on_axis) : is_on_axis;
    }
    Item *holders = NEW_ARRAY(checker->module->scratch, Item, kernel->per_cell);
    for (int i = 0; i < kernel->per_cell; i++)
        holders[i] = new_holder(kernel, &kernel->outputs[i]);
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(is_in)});
    declare_indices(kernel);
    check_returning_body(checker);
    for (int i = 0; i < kernel->per_cell; i++)
        assign_to(checker, holders[i], checker->returned.items[i], "an output");
    build_otherwise(builder, branch);
    for (int i = 0; i < kernel->per_cell; i++)
        assign_to(checker, holders[i], kept_value(kernel, &kernel->outputs[i]), "an output");
    build_end(builder, branch);
    for (int i = 0; i < kernel->per_cell; i++) {
        if (holders[i].number.real)
            holders[i].number = get_number(builder, holders[i].number);
        store_output(kernel, &kernel->outputs[i], holders[i]);
    }
}

static void add_thin_form(Kernel *kernel) {
    Kernel *thin = begin_kernel(kernel->checker.module, kernel->checker.global, FOR_ONE_CALL);
    add_results(thin, ARRAY_COLLECTOR);
    build_on_ranges(thin);
    Node *lengths[MOST_AXES];
    list_lengths(kernel, lengths);
    lowering_of(kernel)->thin = finish_kernel(thin);
    lowering_of(kernel)->is_thin = is_thin_part(&kernel->builder, lengths, kernel->rank,
                                                kernel->builder.function->domain, kernel->rank);
}

static Kernel *build_unordered(Module *module, Global *global) {
    Kernel *kernel = begin_kernel(module, global, FOR_ONE_CALL);
    bool is_covered = covers_outputs(kernel), is_whole = !is_covered && has_whole_form(kernel);
    add_results(kernel, is_covered || is_whole ? ARRAY_OUTPUT : ARRAY_COLLECTOR);
    (is_whole ? build_whole_form : build_on_ranges)(kernel);
    if (is_whole && !has_float_sum(kernel))
        add_thin_form(kernel);
    return kernel;
}

Function *check_kernel(Module *module, Global *global) {
    Sweep sweep = survey_sweep(module, global);
    Kernel *kernel =
        sweep.schedule ? build_sweep(module, global, sweep) : build_unordered(module, global);
    Function *function = finish_kernel(kernel);
    return needs_driver(kernel) ? build_driver(module, global, kernel, function, &sweep) : function;
}
