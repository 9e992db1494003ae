#include "webgpu/entries.h"

#include <string.h>

#include "base/numbers.h"

enum { WORK_OF_INSTRUCTION = 1000 };

static Shader *make_calculator(Arena *arena, const void *operations) {
    return calculator_shader(arena, operations);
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
    const TapeEntry *entry = &launcher->tape->entries.items[number];
    Instruction instruction = {(uint32_t)code_of(launcher, entry->operation),
                               .result = (uint32_t)number};
    for (int i = 0; i < 3; i++) {
        instruction.operands[i] = entry->operands[i].scalar;
        instruction.entries |= (uint32_t)entry->operands[i].is_entry << i;
    }
    return instruction;
}

static bool is_operation(const Tape *tape, int number) {
    return tape->entries.items[number].operation.op != OP_LOAD;
}

/* One compilation serves all that the tape holds by now. */
static const Program *calculator(Launcher *launcher) {
    if (!launcher->calculator) {
        for (int at = launcher->tape->computed; at < launcher->tape->entries.count; at++)
            if (is_operation(launcher->tape, at))
                code_of(launcher, launcher->tape->entries.items[at].operation);
        launcher->calculator =
            launcher_program(launcher, make_calculator, &launcher->operations,
                             sizeof launcher->operations, sizeof(CalculatorFields), NULL);
    }
    return launcher->calculator;
}

/* `last` may be null. */
static void calculate(Launcher *launcher, int end, const Instruction *last) {
    Tape *tape = launcher->tape;
    LIST(Instruction) list = {0};
    for (; tape->computed < end; tape->computed++)
        if (is_operation(tape, tape->computed))
            PUSH(&launcher->scratch, list, instruction_of(launcher, tape->computed));
    if (last)
        PUSH(&launcher->scratch, list, *last);
    if (list.count == 0)
        return;
    const Program *program = calculator(launcher);
    CalculatorFields *fields = launcher_fields(launcher, program);
    Buffer *buffer = launcher_tape(launcher);
    launcher_begin_step(launcher, NULL);
    for (int first = 0; first < list.count; first += MOST_INSTRUCTIONS) {
        fields->count = (uint32_t)least(list.count - first, MOST_INSTRUCTIONS);
        memcpy(fields->instructions, list.items + first, fields->count * sizeof *list.items);
        launcher_dispatch(launcher, program, fields, &buffer, 0, 1,
                          (double)fields->count * WORK_OF_INSTRUCTION);
    }
}

void launch_entries(Launcher *launcher, int end) {
    calculate(launcher, end, NULL);
}

void launch_guess(Launcher *launcher, const Step *step) {
    Guess guess = step->guess;
    Type type = launcher->tape->entries.items[guess.entry].operation.type;
    Scalar mask = {type_size(type) == 8 ? -1 : (int64_t)UINT32_MAX};
    calculate(launcher, step->entries,
              &(Instruction){CODE_GUESS, 1, .operands = {{guess.entry}, guess.likely, mask}});
}
