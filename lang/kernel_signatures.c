/* What a kernel declares: its domain, its per-cell outputs and its collectors. */
#include "ir/sink.h"
#include "lang/kernel.h"

/* ---- The domain ---- */

static Span check_span(Checker *checker, Expression *value) {
    Builder *builder = checker->builder;
    Span span = {build_number(builder, LK_I32, 0), .step = build_number(builder, LK_I32, 1)};
    if (value->kind != EXPRESSION_RANGE) {
        span.length = span.end = check_extent_value(checker, value);
        return span;
    }
    checker->in_extent = true;
    Subscript range = check_subscript(checker, value);
    checker->in_extent = false;
    span.start = range.start ? range.start : span.start;
    span.step = range.step ? range.step : span.step;
    span.end = range.end;
    require_step(checker, span.step, value->place);
    span.length = range_length(builder, span.start, span.end, span.step);
    if (span.length->op != OP_EXTENT)
        span.length = build_with(builder, OP_MAX, span.length, 0);
    return span;
}

static void check_axes(Kernel *kernel) {
    Checker *checker = &kernel->checker;
    NamedList axes = kernel->declaration->axes;
    const Token *name = kernel->declaration->named.name;
    if (axes.count < 1 || axes.count > MOST_AXES)
        FAIL(checker, name->place,
             "a kernel's domain has from one to %d axes, but that of '%s' has %d", MOST_AXES,
             name->text, axes.count);
    FOR_EACH (named, axes) {
        Axis *axis = &kernel->axes[kernel->rank++];
        *axis = (Axis){named, check_span(checker, named->value), .direction = named->direction};
        Node *step = axis->span.step;
        if (step->op == OP_CONSTANT) {
            axis->direction *= step->constant.whole < 0 ? -1 : 1;
        } else if (axis->direction) {
            Message message = {.text.arena = checker->module->arena};
            text_add(&message.text,
                     "the step of an ordered axis must be positive, or else a constant");
            require_at_run(
                checker,
                build_unary(&kernel->builder, OP_NOT, build_with(&kernel->builder, OP_LT, step, 0)),
                &message, named->value->place);
        }
    }
}

/* ---- Outputs ---- */

static Place place_of(const Output *output) {
    return (output->named->name ? output->named->name : output->named->type.name)->place;
}

static void check_from(Checker *checker, Output *output) {
    const Token *name = output->named->from;
    const char *kind = output->named->collects ? "collector" : "output";
    const Symbol *from = find_symbol(checker, name->text);
    if (!from)
        fail_unknown(checker, name, "parameter");
    if (!from->view.array || from->view.array->kind != ARRAY_PARAMETER)
        FAIL(checker, name->place, "%s %s starts from an array parameter, and '%s' is not one",
             output->named->collects ? "a" : "an", kind, from->name);
    require_item(checker, (Item){.view = from->view, .place = name->place}, output->type,
                 output->rank,
                 text_format(checker->module->scratch, "what this %s starts from", kind));
    output->from = from->view.array;
}

static void check_per_cell(Kernel *kernel, Output *output) {
    Checker *checker = &kernel->checker;
    const TypeSyntax *type = &output->named->type;
    output->rank = kernel->rank + type->extents.count;
    output->domain_at = type->domain_at;
    if (output->rank > MOST_AXES)
        FAIL(checker, place_of(output),
             "with the domain's, this output has %d axes, and an array has at most %d",
             output->rank, MOST_AXES);
    if (output->named->from)
        check_from(checker, output);
    for (int axis = 0, component = 0; axis < output->rank; axis++) {
        int along = axis - output->domain_at;
        const Axis *own = along >= 0 && along < kernel->rank ? &kernel->axes[along] : NULL;
        Node *extent =
            own ? own->span.length : check_extent_value(checker, type->extents.items[component++]);
        Array *from = output->from;
        output->extent[axis] = from && own ? from->extent[axis] : extent;
        checker->builder->place = place_of(output);
        if (from && !own)
            require_extent(checker, from->extent[axis], extent, from->name);
        else if (from && !span_is_whole(own->span, from->extent[axis]))
            require_inside(checker, (Subscript){true, .place = own->named->value->place}, own->span,
                           from->name, from->extent, output->rank, axis);
    }
}

static void check_collector(Checker *checker, Output *output) {
    const Named *named = output->named;
    const TypeSyntax *type = &named->type;
    Place place = place_of(output);
    output->rank = type->extents.count;
    if (type->domain)
        FAIL(checker, type->domain->place, "a collector has extents of its own, and no '..'");
    for (int axis = 0; axis < output->rank; axis++)
        output->extent[axis] = check_extent_value(checker, type->extents.items[axis]);
    if (named->collect == COLLECT_LIST && (output->rank || named->from))
        FAIL(checker, place, "a list has no extents and no 'from': write '%s: list %s'",
             output->name, type->name->text);
    if (named->collect == COLLECT_SET && output->rank == 0)
        FAIL(checker, place, "a 'set' collector is an array, as in '%s: set f32[h, w] from u'",
             output->name);
    if (named->collect == COLLECT_SUM && output->type == LK_BOOL)
        FAIL(checker, place, "a sum cannot be of bool; make it i32");
    if (type_is_complex(output->type) &&
        (named->collect == COLLECT_MIN || named->collect == COLLECT_MAX))
        FAIL(checker, place, "%s has no order, so it has no '%s'", type_name(output->type),
             collect_name(named->collect));
    if (named->from)
        check_from(checker, output);
}

/* The totals of a sweep's fronts are added up afterwards, so each is kept wide. */
static Type carried_type(const Output *output, bool has_fronts) {
    Type type = output->type;
    if (!output->named->collects || output->named->collect >= COLLECT_SET)
        return type;
    if (!has_fronts || output->named->collect != COLLECT_SUM)
        return type == LK_F16 ? LK_F32 : type;
    return type_is_complex(type)                    ? LK_C128
           : is_real_type(type)                     ? LK_F64
           : sum_is_checked(type) && type != LK_U64 ? LK_I64
                                                    : type;
}

static void list_outputs(Kernel *kernel, bool has_fronts) {
    Checker *checker = &kernel->checker;
    NamedList results = kernel->declaration->results;
    const Token *name = kernel->declaration->named.name;
    if (results.count == 0)
        FAIL(checker, name->place, "the kernel '%s' needs an output, as in '-> f32'", name->text);
    FOR_EACH (named, results)
        kernel->per_cell += !named->collects;
    kernel->outputs = NEW_ARRAY(checker->module->scratch, Output, results.count);
    FOR_EACH (named, results) {
        int index = kernel->count++;
        Output *output = &kernel->outputs[index];
        *output = (Output){named,
                           named->name ? named->name->text
                           : kernel->per_cell == 1
                               ? "result"
                               : text_format(checker->module->arena, "result%d", index),
                           .type = check_type(checker, named->type.name)};
        output->carried = carried_type(output, has_fronts);
        if (named->collects != (index >= kernel->per_cell))
            FAIL(checker, place_of(output), "collectors come after the per-cell outputs");
    }
}

/* They follow the source's own parameters. */
static void add_front_parameters(Kernel *kernel) {
    Builder *builder = &kernel->builder;
    kernel->front = add_scalar_parameter(builder, "front", LK_I32).real;
    for (Output *output = kernel->outputs; output < kernel->outputs + kernel->per_cell; output++) {
        int rank = kernel->declaration->axes.count + output->named->type.extents.count;
        output->start = add_array_parameter(builder, output->name, output->type, rank);
        for (int axis = 0; axis < rank; axis++)
            output->start->extent[axis] = build_extent(builder, output->start, axis);
    }
}

Kernel *begin_kernel(Module *module, Global *global, Purpose purpose) {
    Kernel *kernel = NEW(module->scratch, Kernel);
    Checker *checker = &kernel->checker;
    const Token *name = global->declaration->named.name;
    kernel->declaration = global->declaration;
    kernel->builder = builder_new(purpose == FOR_SURVEY ? module->scratch : module->arena,
                                  name->text, name->place, purpose != FOR_PLAN, module->math);
    kernel->builder.keeps_form = purpose != FOR_PLAN;
    kernel->builder.function->is_built_in = purpose == FOR_PLAN || module->is_built_in;
    *checker = (Checker){module, &kernel->builder, .global = global};
    kernel->parameters = add_parameters(checker);
    list_outputs(kernel, purpose == FOR_FRONTS);
    if (purpose == FOR_FRONTS)
        add_front_parameters(kernel);
    bind_parameters(checker, kernel->parameters, true);
    check_axes(kernel);
    for (Output *output = kernel->outputs; output < kernel->outputs + kernel->count; output++) {
        if (output->named->collects)
            check_collector(checker, output);
        else
            check_per_cell(kernel, output);
        if (!output->start && output->carried == output->type)
            output->start = output->from;
    }
    return kernel;
}

/* ---- Results ---- */

Node *own_index(const Kernel *kernel, const Output *output, int axis) {
    return output->from ? kernel->axes[axis].index : kernel->axes[axis].position;
}

const char *declared_output(Kernel *kernel, const Output *output) {
    bool is_list = output->named->collects && output->named->collect == COLLECT_LIST;
    return text_format(kernel->checker.module->arena, "%s%s", type_name(output->type),
                       is_list ? "[_]" : output->named->type.text);
}

static void list_modes(const Kernel *kernel, const Output *output, ModeSyntax *modes) {
    const TypeSyntax *type = &output->named->type;
    int domain = output->named->collects ? 0 : kernel->rank;
    for (int axis = 0, component = 0; axis < output->rank; axis++) {
        bool is_domain = axis >= output->domain_at && axis < output->domain_at + domain;
        modes[axis] = is_domain ? type->domain_mode : type->modes.items[component++];
        modes[axis] = modes[axis].mode[0] ? modes[axis] : type->shared;
    }
}

void declare_output(Kernel *kernel, Output *output) {
    Checker *checker = &kernel->checker;
    const char *kind = output->named->collects ? "collector" : "output";
    if (find_symbol(checker, output->name))
        FAIL(checker, place_of(output),
             "the name '%s' is already taken in this kernel; give the %s another", output->name,
             kind);
    ModeSyntax modes[MOST_AXES];
    View view = {.array = output->array};
    list_modes(kernel, output, modes);
    apply_modes(checker, &view, output->type, modes, output->rank);
    declare(checker, output->named->name,
            (Symbol){.fixed = output->named->collects ? "a collector" : "an output",
                     .view = view,
                     .output = output});
}

static Array *add_result(Kernel *kernel, const Output *output, ArrayKind kind, Type type) {
    Builder *builder = &kernel->builder;
    const Named *named = output->named;
    bool is_list = named->collects && named->collect == COLLECT_LIST;
    builder->place = place_of(output);
    Array *array = add_array(builder, kind, output->name, type, output->rank + is_list);
    for (int axis = 0; axis < output->rank; axis++)
        array->extent[axis] = output->extent[axis];
    if (kind == ARRAY_COLLECTOR) {
        array->collect = named->collects ? named->collect : COLLECT_SET;
        array->from = output->start;
    } else {
        array->components =
            ((1U << array->rank) - 1) & ~(((1U << kernel->rank) - 1) << output->domain_at);
    }
    PUSH(builder->arena, builder->function->results,
         (Port){output->name, declared_output(kernel, output), array->type, array->rank, array,
                .is_complex = array->is_complex});
    return array;
}

void add_results(Kernel *kernel, ArrayKind per_cell) {
    PortList *ports = &kernel->builder.function->results;
    for (Output *output = kernel->outputs; output < kernel->outputs + kernel->count; output++) {
        bool is_pair = output->rank == 0 && type_is_complex(output->carried);
        Type type = is_pair ? part_type(output->carried) : output->carried;
        output->array =
            add_result(kernel, output, output->named->collects ? ARRAY_COLLECTOR : per_cell, type);
        output->imaginary = is_pair ? add_result(kernel, output, ARRAY_COLLECTOR, type) : NULL;
        if (!is_pair || output->named->collect == COLLECT_LIST)
            continue;
        Port *real = &ports->items[ports->count - 2];
        real->is_complex = true;
        real[1] = imaginary_port(kernel->builder.arena, *real);
        real[1].array = output->imaginary;
    }
    for (int i = kernel->per_cell; i < kernel->count; i++)
        declare_output(kernel, &kernel->outputs[i]);
}
