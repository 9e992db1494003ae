#include "plan/tape.h"

#include <string.h>

static int *recent_place(Tape *tape, const TapeEntry *entry) {
    uint64_t hash = entry->operation.op;
    for (int i = 0; i < 3; i++)
        hash = (hash + (uint64_t)entry->operands[i].scalar.whole) * UINT64_C(0x9E3779B97F4A7C15);
    return &tape->recent[(hash >> 40) % RECENT_ENTRIES];
}

static bool is_same(const TapeEntry *a, const TapeEntry *b) {
    bool same = memcmp(&a->operation, &b->operation, sizeof a->operation) == 0;
    for (int i = 0; i < 3; i++)
        same &= operands_are_same(a->operands[i], b->operands[i]);
    return same;
}

int tape_add(Tape *tape, TapeEntry entry) {
    int number = tape->entries.count;
    if (entry.operation.op != OP_LOAD) {
        int *recent = recent_place(tape, &entry);
        if (*recent < number && is_same(&tape->entries.items[*recent], &entry))
            return *recent;
        *recent = number;
    }
    if (!tape->values)
        tape->values = NEW_ARRAY(&tape->arena, Scalar, TAPE_ENTRIES);
    PUSH(&tape->arena, tape->entries, entry);
    if (entry.operation.op == OP_ASSERT)
        tape->asserted = number + 1;
    return number;
}

static Scalar evaluate(const Tape *tape, const TapeEntry *entry, lk_math math) {
    Scalar arguments[3];
    for (int i = 0; i < 3; i++)
        arguments[i] = tape_value(tape, entry->operands[i]);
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

Operand tape_operate(Tape *tape, Operation operation, const Operand *operands, lk_math math) {
    const Operand *chosen =
        operation.op == OP_SELECT ? chosen_by_select(operation.type, operands) : NULL;
    if (chosen)
        return *chosen;
    TapeEntry entry = {.operation = operation};
    bool is_known = true;
    for (int i = 0; i < OP_INFO[operation.op].arity; i++) {
        entry.operands[i] = operands[i];
        is_known &= !operands[i].is_entry;
    }
    return is_known ? (Operand){.scalar = evaluate(tape, &entry, math)}
                    : operand_of_entry(tape_add(tape, entry));
}

int tape_finish(Tape *tape, lk_math math) {
    for (int at = tape->computed; at < tape->entries.count; at++) {
        const TapeEntry *entry = &tape->entries.items[at];
        if (entry->operation.op == OP_LOAD)
            continue;
        tape->values[at] = evaluate(tape, entry, math);
        if (entry->operation.op == OP_ASSERT && !tape->values[at].whole)
            return at;
    }
    return tape->entries.count;
}

Scalar tape_value(const Tape *tape, Operand operand) {
    int64_t at = operand.scalar.whole;
    return operand.is_entry ? scalar_load(tape->entries.items[at].operation.type, &tape->values[at])
                            : operand.scalar;
}

void tape_clear(Tape *tape) {
    tape->entries.count = tape->asserted = tape->computed = tape->known = 0;
}
