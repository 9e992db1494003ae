#include "backends/webgpu/wgsl/cells.h"

const char *cells_extent(Body *body, int axis) {
    return SHADER_TEXT(body->shader, "u32(%s)", body_value(body, body->kernel->domain[axis], 0));
}

/* `left` is the first, and the others follow it at distances of 2^`bits`. */
static void declare_columns(Body *body, const char *bits) {
    Shader *shader = body->shader;
    const char *width = cells_extent(body, body->kernel->rank - 1);
    for (int column = 0; column < body->columns; column++) {
        shader_line(shader, "let left%d = left + (%du << %s);", column, column, bits);
        shader_line(shader, "let has_x%d = left%d < %s;", column, column, width);
        shader_line(shader, "let x%d = i32(min(left%d, %s - 1u));", column, column, width);
    }
}

/* `place` is that of the block, on an axis that is not the last. */
static void declare_place(Body *body, const KernelShape *shape, int axis, const char *place) {
    Shader *shader = body->shader;
    if (axis != shape->row_axis) {
        shader_line(shader, "let index%d = i32(%s);", axis, place);
        return;
    }
    const char *extent = cells_extent(body, axis);
    shader_line(shader, "let y0 = i32(%s) * %d;", place, body->rows);
    for (int row = 1; row < body->rows; row++) {
        shader_line(shader, "let has_y%d = u32(y0) + %du < %s;", row, row, extent);
        shader_line(shader, "let y%d = i32(min(u32(y0) + %du, %s - 1u));", row, row, extent);
    }
}

/* Takes the lowest digit off a number, or if that is its last digit, all of it. */
static const char *take_digit(Shader *shader, const char **number, const char *base, bool is_last) {
    const char *digit = is_last ? *number : SHADER_TEXT(shader, "(%s %% %s)", *number, base);
    *number = SHADER_TEXT(shader, "%s / %s", *number, base);
    return digit;
}

void cells_of_piece(Body *body, const KernelShape *shape) {
    Shader *shader = body->shader;
    shader_line(shader, "let down = %s;",
                body->kernel->rank > 1 ? "piece / launch.groups_across" : "0u");
    shader_line(shader,
                "let left = (((piece - down * launch.groups_across) * %du) << launch.width_bits) + "
                "(lane & ((1u << launch.width_bits) - 1u)) * %du;",
                body->columns, shape->stores_words ? body->columns : 1);
    declare_columns(body, shape->stores_words ? "0u" : "launch.width_bits");
    shader_line(shader, "let line = (down * %du + lane) >> launch.width_bits;",
                shader->invocations);
    shader_line(shader, "let has_y0 = line < launch.lines;");
    const char *line = "line";
    for (int axis = body->kernel->rank - 2; axis >= 0; axis--) {
        const char *count = cells_extent(body, axis);
        if (axis == shape->row_axis)
            count = SHADER_TEXT(shader, "((%s + %du) / %du)", count, body->rows - 1, body->rows);
        declare_place(body, shape, axis, take_digit(shader, &line, count, axis == 0));
    }
}

void cells_of_fold(Body *body, const KernelShape *shape) {
    Shader *shader = body->shader;
    const char *numbers[] = {"((folder >> launch.width_bits) % launch.lines)", "turn"};
    shader_line(shader, "let has_y0 = true;");
    for (int axis = body->kernel->rank - 1; axis >= 0; axis--) {
        bool is_folded = shape->folded >> axis & 1;
        unsigned earlier = (is_folded ? shape->folded : ~shape->folded) & ((1U << axis) - 1);
        const char *count =
            axis == shape->folded_axis ? "launch.groups_across" : cells_extent(body, axis);
        const char *place = take_digit(shader, &numbers[is_folded], count, !earlier);
        if (axis < body->kernel->rank - 1) {
            declare_place(body, shape, axis, place);
            continue;
        }
        shader_line(shader,
                    "let left = ((%s * %du) << launch.width_bits) + "
                    "(folder & ((1u << launch.width_bits) - 1u));",
                    place, body->columns);
        declare_columns(body, "launch.width_bits");
    }
}

void cells_of_number(Body *body, const KernelShape *shape) {
    Shader *shader = body->shader;
    const char *number = "min(number, launch.lines - 1u)";
    int last = body->kernel->rank - 1;
    shader_line(shader, "let has_y0 = number < launch.lines;");
    shader_line(shader, "let left = %s;",
                take_digit(shader, &number, cells_extent(body, last), !last));
    declare_columns(body, "0u");
    for (int axis = last - 1; axis >= 0; axis--)
        declare_place(body, shape, axis,
                      take_digit(shader, &number, cells_extent(body, axis), !axis));
}
