#include "plan/deferred.h"

#include <string.h>

#include "ir/evaluate.h"

static int *recent_place(Deferred *deferred, const DeferredEntry *entry) {
    uint64_t hash = entry->operation.op;
    for (int i = 0; i < 3; i++)
        hash = (hash + (uint64_t)entry->operands[i].scalar.whole) * UINT64_C(0x9E3779B97F4A7C15);
    return &deferred->recent[(hash >> 40) % RECENT_ENTRIES];
}

static bool is_same(const DeferredEntry *a, const DeferredEntry *b) {
    bool same = memcmp(&a->operation, &b->operation, sizeof a->operation) == 0;
    for (int i = 0; i < 3; i++)
        same &= operands_are_same(a->operands[i], b->operands[i]);
    return same;
}

int deferred_add(Deferred *deferred, DeferredEntry entry) {
    int number = deferred->entries.count;
    if (entry.operation.op != OP_LOAD) {
        int *recent = recent_place(deferred, &entry);
        if (*recent < number && is_same(&deferred->entries.items[*recent], &entry))
            return *recent;
        *recent = number;
    }
    bool grows = number == deferred->entries.capacity;
    PUSH(&deferred->arena, deferred->entries, entry);
    if (grows) {
        Scalar *values = NEW_ARRAY(&deferred->arena, Scalar, deferred->entries.capacity);
        deferred->values =
            number ? memcpy(values, deferred->values, sizeof *values * (size_t)number) : values;
    }
    if (entry.operation.op == OP_ASSERT)
        deferred->asserted = number + 1;
    return number;
}

static Scalar evaluate(const Deferred *deferred, const DeferredEntry *entry, lk_math math) {
    Scalar arguments[3];
    for (int i = 0; i < 3; i++)
        arguments[i] = deferred_value(deferred, entry->operands[i]);
    Operation operation = entry->operation;
    return operation.op == OP_ASSERT
               ? arguments[0]
               : op_evaluate(operation.op, operation.type, operation.operand_type, arguments, math);
}

/* Null unless a select comes to one of its operands. */
static const Operand *chosen_by_select(Type type, const Operand *operands) {
    if (!operands[0].is_entry)
        return &operands[operands[0].scalar.whole ? 1 : 2];
    if (operands_are_same(operands[1], operands[2]))
        return &operands[1];
    bool is_condition = type == LK_BOOL && !operands[1].is_entry && !operands[2].is_entry &&
                        operands[1].scalar.whole;
    return is_condition ? &operands[0] : NULL;
}

Operand deferred_operate(Deferred *deferred, Operation operation, const Operand *operands,
                         lk_math math) {
    const Operand *chosen =
        operation.op == OP_SELECT ? chosen_by_select(operation.type, operands) : NULL;
    if (chosen)
        return *chosen;
    DeferredEntry entry = {.operation = operation};
    bool is_known = true;
    for (int i = 0; i < OP_INFO[operation.op].arity; i++) {
        entry.operands[i] = operands[i];
        is_known &= !operands[i].is_entry;
    }
    return is_known ? (Operand){.scalar = evaluate(deferred, &entry, math)}
                    : operand_of_entry(deferred_add(deferred, entry));
}

int deferred_finish(Deferred *deferred, lk_math math) {
    for (int at = deferred->computed; at < deferred->entries.count; at++) {
        const DeferredEntry *entry = &deferred->entries.items[at];
        if (entry->operation.op == OP_LOAD)
            continue;
        deferred->values[at] = evaluate(deferred, entry, math);
        if (entry->operation.op == OP_ASSERT && !deferred->values[at].whole)
            return at;
    }
    return deferred->entries.count;
}

Scalar deferred_value(const Deferred *deferred, Operand operand) {
    int64_t at = operand.scalar.whole;
    return operand.is_entry
               ? scalar_load(deferred->entries.items[at].operation.type, &deferred->values[at])
               : operand.scalar;
}

void deferred_clear(Deferred *deferred) {
    deferred->entries.count = deferred->asserted = deferred->computed = 0;
}
