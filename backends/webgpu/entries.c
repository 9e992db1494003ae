#include "backends/webgpu/entries.h"

#include <string.h>

#include "base/numbers.h"

enum { WORK_OF_INSTRUCTION = 1000 };

static void make_calculator(Shader *shader, const void *operations) {
    calculator_shader(shader, operations);
}

/* The calculator learns an operation when a plan first has it. */
static int code_of(Launcher *launcher, Operation operation) {
    if (operation.op == OP_ASSERT)
        return CODE_ASSERT;
    if (operation.op == OP_SELECT) /* which moves bits */
        operation.type = operation.operand_type = LK_U32;
    OperationList *known = &launcher->operations;
    int at = 0;
    while (at < known->count && memcmp(&known->items[at], &operation, sizeof operation) != 0)
        at++;
    if (at == known->count) {
        PUSH(&launcher->lasting, *known, operation);
        launcher->calculator = NULL;
    }
    return FIRST_CODE + at;
}

static Instruction instruction_of(Launcher *launcher, int number) {
    const DeferredEntry *entry = &launcher->deferred->entries.items[number];
    Instruction instruction = {(uint32_t)code_of(launcher, entry->operation),
                               .result = (uint32_t)number};
    for (int i = 0; i < 3; i++) {
        instruction.operands[i] = entry->operands[i].scalar;
        instruction.entries |= (uint32_t)entry->operands[i].is_entry << i;
    }
    return instruction;
}

static bool is_operation(const Deferred *deferred, int number) {
    return deferred->entries.items[number].operation.op != OP_LOAD;
}

/* One compilation serves all the operations that are deferred by now. */
static const Program *calculator(Launcher *launcher) {
    if (!launcher->calculator) {
        for (int at = launcher->deferred->computed; at < launcher->deferred->entries.count; at++)
            if (is_operation(launcher->deferred, at))
                code_of(launcher, launcher->deferred->entries.items[at].operation);
        launcher->calculator =
            launcher_program(launcher, make_calculator, &launcher->operations,
                             sizeof launcher->operations, sizeof(CalculatorFields), NULL);
    }
    return launcher->calculator;
}

void launch_entries(Launcher *launcher, int end) {
    Deferred *deferred = launcher->deferred;
    LIST(Instruction) list = {0};
    for (; deferred->computed < end; deferred->computed++)
        if (is_operation(deferred, deferred->computed))
            PUSH(&launcher->scratch, list, instruction_of(launcher, deferred->computed));
    if (list.count == 0)
        return;
    const Program *program = calculator(launcher);
    CalculatorFields *fields = launcher_fields(launcher, program);
    Buffer *buffer = launcher_deferred(launcher);
    launcher_begin_step(launcher, NULL);
    for (int first = 0; first < list.count; first += MOST_INSTRUCTIONS) {
        fields->count = (uint32_t)least(list.count - first, MOST_INSTRUCTIONS);
        memcpy(fields->instructions, list.items + first, fields->count * sizeof *list.items);
        launcher_dispatch(launcher, program, fields, &buffer, 0, 1,
                          (double)fields->count * WORK_OF_INSTRUCTION);
    }
}
