/* The shader that works out deferred scalars. Their buffer is its one resource.
 *
 * One invocation follows a short list of instructions, so a plan's scalar code needs one pipeline
 * however it unfolds. Each result passes through memory, which keeps a driver from fusing or
 * reordering, and quotients and roots are rounded as IEEE 754 says. So all but the math library's
 * functions give the host's bits. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

enum {
    CODE_ASSERT, /* a fault, unless the first operand holds */
    FIRST_CODE   /* of the shader's own operations */
};

typedef struct Instruction {
    uint32_t code : 16;
    uint32_t entries : 16; /* a bit for each operand that is the number of one */
    uint32_t result;
    Scalar operands[3];
} Instruction;

enum { MOST_INSTRUCTIONS = 15 }; /* with the rest of the uniform, 512 bytes */

/* Follows the LaunchHeader. */
typedef struct CalculatorFields {
    uint32_t count, unused[3];
    Instruction instructions[MOST_INSTRUCTIONS];
} CalculatorFields;

typedef LIST(Operation) OperationList;

void calculator_shader(Shader *shader, const OperationList *operations);
