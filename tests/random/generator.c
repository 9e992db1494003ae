#include "tests/random/generator.h"

#include <string.h>

#include "tests/random/writer.h"

static const char CONSTANTS[] =
    "const WHOLES = [3, 0, 200, 7];\nconst FRACTIONS = [0.1, -1.5, 1.0 / 3, 4];";

/* One math mode and one width for each program, so that each kernel is compiled once. */
static const char *random_clauses(Writer *writer) {
    static const int WIDTHS[] = {4, 8, 16};
    static const int LARGEST_TILE[] = {40, 9, 5, 3};
    Text text = {.arena = writer->arena};
    text_add(&text, "may_fail %s",
             writer->floats != FLOATS_WILD || chance(writer, 50) ? "fast" : "strict");
    text_add(&text, " lanes %d tiles ", PICK(writer, WIDTHS));
    for (int axis = 0; axis < MOST_AXES; axis++)
        text_add(&text, "%s%d", axis ? ", " : "[", between(writer, 1, LARGEST_TILE[axis]));
    text_add(&text, "] depth %d", between(writer, 2, 12));
    return text_string(&text);
}

/* Moves the constants to one file, and what else comes before the last plan or kernel to another.
 * The first is then reached twice, by two paths. */
static const char *with_imports(Arena *arena, const char *text) {
    const char *last = text + strlen(CONSTANTS), *after_constants = last;
    for (const char *line = last; line; line = strchr(line + 1, '\n'))
        if (strncmp(line, "\nplan ", 6) == 0 || strncmp(line, "\nkernel ", 8) == 0)
            last = line;
    return text_format(arena,
                       "/* file constants.lk\n%s\n*/\n"
                       "/* file parts/all.lk\nimport \"../constants.lk\";%.*s\n*/\n"
                       "import \"parts/all.lk\";\nimport \"constants.lk\";%s",
                       CONSTANTS, (int)(last - after_constants), after_constants, last);
}

const char *random_program(Arena *arena, uint64_t seed, Floats floats) {
    typedef void Kind(Writer *, const char *);
    static Kind *const KINDS[] = {
        write_kernel_program,  write_array_program,   write_scatter_program, write_sweep_program,
        write_stencil_program, write_flux_program,    write_slice_program,   write_plan_program,
        write_plan_program,    write_pattern_program, write_scalar_program,  write_system_program,
        write_array_program,   write_system_program,  write_pixel_program,   write_push_program,
        write_line_program,    write_stack_program,   write_slice_program,
    };
    Dice dice = {seed};
    Text text = {.arena = arena};
    Writer writer = {arena, &dice, &text, .floats = floats};
    writer.risk = chance(&writer, 15) ? 4 : 0;
    SAY(&writer, "%s", CONSTANTS);
    const char *clauses = random_clauses(&writer);
    KINDS[seed % COUNT_OF(KINDS)](&writer, clauses);
    text_add(&text, "\n");
    return chance(&writer, 25) ? with_imports(arena, text_string(&text)) : text_string(&text);
}
