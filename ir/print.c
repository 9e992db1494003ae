#include "ir/print.h"

#include <inttypes.h>

typedef struct Printer {
    Text *text;
    Remark *remark;
    const void *context;
} Printer;

void print_scalar(Text *text, Type type, Scalar value) {
    if (type_is_float(type))
        text_add(text, "%.*g", type == LK_F32 ? 9 : 17, scalar_to_double(type, value));
    else
        text_add(text, "%" PRId64, value.whole);
}

static void print_value(Text *text, const Node *value) {
    if (!value)
        text_add(text, "_");
    else if (value->op == OP_CONSTANT)
        print_scalar(text, value->type, value->constant);
    else
        text_add(text, "%%%d", value->id);
}

static void print_values(Text *text, Node *const *values, int count) {
    for (int i = 0; i < count; i++) {
        text_add(text, "%s", i ? ", " : "");
        print_value(text, values[i]);
    }
}

static void print_array_name(Text *text, const Array *array) {
    text_add(text, " %s@%d", array->name, array->id);
}

static void print_access(Text *text, const Node *node) {
    int rank = node_index_count(node);
    for (int axis = 0; axis < rank; axis++) {
        text_add(text, "%s", axis ? ", " : "[");
        print_value(text, node->arguments[axis]);
        if (node->boundary[axis] != BOUNDARY_INSIDE)
            text_add(text, " %s", boundary_name(node->boundary[axis]));
        if (node->boundary[axis] == BOUNDARY_FILL) {
            text_add(text, " ");
            print_value(text, node->arguments[rank + axis]);
        }
        text_add(text, "%s", axis == rank - 1 ? "]" : "");
    }
    if (node->op != OP_LOAD) {
        text_add(text, " <- ");
        print_value(text, node->arguments[rank]);
    }
}

static void print_call(Text *text, const Call *call) {
    for (int i = 0; i < call->reads.count; i++) {
        print_array_name(text, call->reads.items[i]);
        text_add(text, "%s", call->last && call->last[i] ? " (last use)" : "");
    }
    text_add(text, "%s", call->writes.count + call->variables.count ? " ->" : "");
    FOR_EACH (array, call->writes)
        print_array_name(text, *array);
    FOR_EACH (variable, call->variables)
        text_add(text, " %%%d", (*variable)->id);
}

void print_node(Text *text, const Node *node) {
    if (op_is(node->op, VALUE) || node->op == OP_VARIABLE)
        text_add(text, "%%%d: %s = ", node->id, type_name(node->type));
    else if (node->op == OP_BLOCK || node->op == OP_LOOP)
        text_add(text, "%%%d = ", node->id);
    text_add(text, "%s", OP_INFO[node->op].name);
    if (node->call && node->call->callee)
        text_add(text, " %s", node->call->callee->name);
    if (node->array)
        print_array_name(text, node->array);
    if (node->target)
        text_add(text, " %%%d%s", node->target->id, node->count ? " <-" : "");
    if (node->op == OP_ARGUMENT || node->op == OP_INDEX || node->op == OP_EXTENT ||
        node->op == OP_APPEND)
        text_add(text, " #%d", node->number);

    if (op_is(node->op, ACCESSES)) {
        print_access(text, node);
    } else if (node->op == OP_CONSTANT) {
        text_add(text, " ");
        print_value(text, node);
    } else if (node->count) {
        text_add(text, " ");
        print_values(text, node->arguments, node->count);
    }
    if (node->call)
        print_call(text, node->call);
    if (node->text)
        text_add(text, " \"%s\"", node->text);
}

static void print_block(const Printer *printer, const Block *block, int depth) {
    Text *text = printer->text;
    FOR_EACH_NODE (node, *block) {
        text_add(text, "%*s", 2 * depth, "");
        print_node(text, node);
        const char *remark = printer->remark ? printer->remark(printer->context, node) : NULL;
        text_add(text, "%s%s%s\n", op_is(node->op, NESTS) ? " {" : "", remark ? "  ; " : "",
                 remark ? remark : "");
        if (!op_is(node->op, NESTS))
            continue;
        print_block(printer, &node->body, depth + 1);
        if (node->otherwise.first) {
            text_add(text, "%*s} else {\n", 2 * depth, "");
            print_block(printer, &node->otherwise, depth + 1);
        }
        text_add(text, "%*s}\n", 2 * depth, "");
    }
}

static void print_table(Text *text, const Array *table) {
    int64_t count = 1;
    for (int axis = 0; axis < table->rank; axis++)
        count *= table->extent[axis]->constant.whole;
    for (int64_t i = 0; i < count; i++) {
        text_add(text, "%s", i ? ", " : " = ");
        print_scalar(
            text, table->type,
            scalar_load(table->type, (const char *)table->data + i * type_size(table->type)));
    }
}

static void print_array(Text *text, const Array *array) {
    static const char *const kinds[] = {"parameter", "output", "collector",
                                        "local",     "table",  "variable"};
    text_add(text, "  %s", kinds[array->kind]);
    print_array_name(text, array);
    text_add(text, ": %s[", type_name(array->type));
    print_values(text, array->extent, array->rank);
    text_add(text, "]");
    if (array->kind == ARRAY_COLLECTOR)
        text_add(text, " %s", collect_name(array->collect));
    if (array->from)
        text_add(text, " from @%d", array->from->id);
    if (array->kind == ARRAY_TABLE)
        print_table(text, array);
    for (int axis = 0; axis < array->rank; axis++) {
        const AxisMap *map = &array->map[axis];
        if (!map->low)
            continue;
        text_add(text, " axis%d(", axis);
        if (map->cell_axis != NO_AXIS)
            text_add(text, "index%d * %d / %d + ", map->cell_axis, map->times, map->over);
        print_value(text, map->low);
        text_add(text, "..");
        print_value(text, map->high);
        text_add(text, ")");
    }
    if (array->components)
        text_add(text, " components %#x", array->components);
    if (array->planes)
        text_add(text, " planes %d", array->planes);
    text_add(text, "\n");
}

void print_function(Text *text, const Function *function, Remark *remark, const void *context) {
    text_add(text, "%s %s", function->is_kernel ? "kernel" : "plan", function->name);
    for (int axis = 0; axis < function->rank; axis++) {
        text_add(text, "%s%s: ", axis ? ", " : " over ", function->index_name[axis]);
        print_value(text, function->domain[axis]);
        if (function->valid_low[axis]) {
            text_add(text, " valid(");
            print_values(text, (Node *[]){function->valid_low[axis], function->valid_high[axis]},
                         2);
            text_add(text, ")");
        }
    }
    text_add(text, "; %s math\n", function->math == LK_MATH_FAST ? "fast" : "strict");
    FOR_EACH (array, function->arrays)
        print_array(text, *array);
    Printer printer = {text, remark, context};
    text_add(text, "setup:\n");
    print_block(&printer, &function->setup, 1);
    text_add(text, "body:\n");
    print_block(&printer, &function->body, 1);
}
