#include "backends/webgpu/wgsl/calculator.h"

#include "backends/webgpu/wgsl/expression.h"

static const char *compute(Shader *shader, Operation operation) {
    Type type = operation.operand_type;
    if (operation.op == OP_SELECT)
        return "select(c, b, a.x != 0u)";
    const char *operands[3] = {0};
    for (int i = 0; i < OP_INFO[operation.op].arity; i++)
        operands[i] = SHADER_TEXT(shader, "lk_unpack_%s(%c)", wgsl_type(type), 'a' + i);
    const char *value = wgsl_conversion(shader, operation.op, operation.type, type, operands[0]);
    if (operation.op == OP_DIV && type_is_float(type))
        value =
            SHADER_TEXT(shader, "lk_divide_%s(%s, %s)", wgsl_type(type), operands[0], operands[1]);
    else if (operation.op == OP_SQRT)
        value = SHADER_TEXT(shader, "lk_root_%s(%s)", wgsl_type(type), operands[0]);
    else if (!value)
        value = wgsl_operation(shader, operation.op, type, operands);
    return SHADER_TEXT(shader, "lk_pack_%s(%s)", wgsl_type(operation.type), value);
}

void calculator_shader(Shader *shader, const OperationList *operations) {
    static const char *const operands[] = {"first.zw", "second.xy", "second.zw"};
    const char *deferred =
        shader_resource(shader, (Resource){0, .written = true}, "deferred", "vec2<u32>");
    shader_begin(shader, 1);
    shader_line(shader, "for (var at = 0u; at < launch.count.x; at++) {");
    shader_line(shader, "let first = launch.instructions[2u * at];");
    shader_line(shader, "let second = launch.instructions[2u * at + 1u];");
    for (int i = 0; i < 3; i++) {
        shader_line(shader, "var %c = %s;", 'a' + i, operands[i]);
        shader_line(shader, "if (first.x & %du) != 0u { %c = %s[%c.x]; }", 1 << (16 + i), 'a' + i,
                    deferred, 'a' + i);
    }
    shader_line(shader, "switch first.x & 0xffffu {");
    shader_line(shader, "case %du { if a.x == 0u { lk_trouble_u32(%du); } }", CODE_ASSERT,
                TROUBLE_FAULT);
    for (int i = 0; i < operations->count; i++)
        shader_line(shader, "case %du { %s[first.y] = %s; }", FIRST_CODE + i, deferred,
                    compute(shader, operations->items[i]));
    shader_line(shader, "default {}");
    shader_line(shader, "}");
    shader_line(shader, "}");
    shader_finish(shader, "calculator",
                  SHADER_TEXT(shader, "count: vec4<u32>, instructions: array<vec4<u32>, %d>",
                              2 * MOST_INSTRUCTIONS));
}
