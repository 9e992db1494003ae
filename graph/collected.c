#include "graph/collected.h"

Node *build_nothing(Builder *builder, const Array *collector) {
    return build_constant(builder, partial_type(collector), collect_identity(collector));
}

Node *build_combined(Builder *builder, const Array *collector, Node *earlier, Node *later) {
    static const Op ops[] = {
        [COLLECT_SUM] = OP_ADD, [COLLECT_MIN] = OP_MIN, [COLLECT_MAX] = OP_MAX};
    return earlier && later ? build_binary(builder, ops[collector->collect], earlier, later)
           : earlier        ? earlier
                            : later;
}

Node *build_block_total(Builder *builder, const Array *collector, Node **partials) {
    for (int half = SUM_LANES / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            partials[i] = build_combined(builder, collector, partials[i], partials[i + half]);
    return partials[0];
}

/* See partial_apply(). A sum that does not fit fails, and the replay then says why. */
Node *build_applied(Builder *builder, const Array *collector, Node *old, Node *partial) {
    Node *total = build_combined(builder, collector,
                                 old ? build_cast(builder, partial->type, old) : NULL, partial);
    Node *element = build_cast(builder, collector->type, total);
    if (collector_is_checked(collector))
        build(builder, (Node){OP_ASSERT, LK_BOOL,
                              ARGUMENTS(build_binary(builder, OP_EQ, total,
                                                     build_cast(builder, total->type, element))),
                              .text = "a sum overflows"});
    if (!type_is_float(element->type))
        return element;
    Node *zero = build_number(builder, element->type, 0);
    element = build_select(builder, build_binary(builder, OP_EQ, element, zero), zero, element);
    return old ? build_select(
                     builder,
                     build_binary(builder, OP_EQ, partial, build_nothing(builder, collector)), old,
                     element)
               : element;
}
