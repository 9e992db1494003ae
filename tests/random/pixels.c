/* Integer arithmetic on 8-bit pixels, whose values are near the ends of 16 bits on either side. */
#include "tests/random/writer.h"

static void write_term(Writer *writer, int depth) {
    static const int FACTORS[] = {2, 3, 7, 64, 127, 128, 129, 255, 256, 257, 258, -1, -128, -129};
    static const int OFFSETS[] = {1, 8, 255, 32513, 32767, 32768, 65280, 65535, -255, -32768};
    static const char *const PAIRS[][3] = {
        {"(", " + ", ")"},    {"(", " - ", ")"},    {"(", " - ", ")"},
        {"(", " * ", ")"},    {"(", " & ", ")"},    {"(", " | ", ")"},
        {"(", " ^ ", ")"},    {"min(", ", ", ")"},  {"max(", ", ", ")"},
        {"abs(", " - ", ")"}, {"i32(", " < ", ")"}, {"(", " <= 200 ? 9 : ", ")"}};
    if (depth == 0) {
        SAY(writer, "i32(a[y + %d, x + %d])", between(writer, -1, 1), between(writer, -2, 2));
        return;
    }
    if (chance(writer, 45)) {
        const char *const *pair = PAIRS[between(writer, 0, COUNT_OF(PAIRS) - 1)];
        for (int side = 0; side < 2; side++) {
            SAY(writer, "%s", pair[side]);
            write_term(writer, between(writer, depth / 2, depth - 1));
        }
        SAY(writer, "%s", pair[2]);
        return;
    }
    SAY(writer, "(");
    write_term(writer, depth - 1);
    switch (between(writer, 0, 6)) {
    case 0: SAY(writer, " + %d)", PICK(writer, OFFSETS)); break;
    case 1: SAY(writer, " >> %d)", between(writer, 1, 17)); break;
    case 2: SAY(writer, " << %d)", between(writer, 1, 8)); break;
    case 3: SAY(writer, " / %d)", PICK(writer, FACTORS)); break;
    case 4: SAY(writer, " %% %d)", PICK(writer, FACTORS)); break;
    default: SAY(writer, " * %d)", PICK(writer, FACTORS));
    }
}

void write_pixel_program(Writer *writer, const char *clauses) {
    static const char *const MODES[] = {"clamp", "wrap", "mirror", "fill(0)", "fill(255)"};
    static const char *const FILLINGS[] = {"whole(5, 150) in 0..256", "awkward(3, 70)"};
    for (int kernel = 0; kernel < 3; kernel++) {
        SAY(writer, "\nkernel filter%d(a: u8[h, w] %s) -> (u8, u8) over (y: h, x: w) {", kernel,
            PICK(writer, MODES));
        SAY(writer, "\nlet value = ");
        write_term(writer, between(writer, 2, 5));
        SAY(writer, ";\nreturn (u8(value & 255), u8(value >> 9 & 255));\n}");
        for (int i = 0; i < COUNT_OF(FILLINGS); i++)
            SAY(writer, "\n//> run filter%d a=%s %s", kernel, FILLINGS[i], clauses);
    }
}
