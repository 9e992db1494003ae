/* Types that NumPy defines by a C type, such as 'l' and 'long', have this machine's size. */
#include "cli/formats/dtype.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *spellings; /* each ends in a space */
    char kind;
    int size;
} types[] = {
    {"? bool bool_ bool8 ", 'b', 1},
    {"b byte int8 ", 'i', 1},
    {"B ubyte uint8 ", 'u', 1},
    {"h short int16 ", 'i', 2},
    {"H ushort uint16 ", 'u', 2},
    {"i intc int32 ", 'i', 4},
    {"I uintc uint32 ", 'u', 4},
    {"q longlong int64 ", 'i', 8},
    {"Q ulonglong uint64 ", 'u', 8},
    {"l n p long int int_ intp int0 ", 'i', sizeof(long)},
    {"L N P ulong uint uintp uint0 ", 'u', sizeof(long)},
    {"e half float16 ", 'f', 2},
    {"f single float32 ", 'f', 4},
    {"d double float float_ float64 ", 'f', 8},
    {"g longdouble longfloat float128 ", 'f', sizeof(long double)},
    {"F csingle complex64 ", 'c', 8},
    {"D complex cdouble complex128 ", 'c', 16},
    {"G clongdouble complex256 ", 'c', 2 * sizeof(long double)},
};

static bool look_up(const char *text, Encoding *encoding) {
    size_t length = strlen(text);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        for (const char *word = types[i].spellings; *word; word = strchr(word, ' ') + 1)
            if (strcspn(word, " ") == length && strncmp(word, text, length) == 0) {
                encoding->kind = types[i].kind;
                encoding->size = types[i].size;
                return true;
            }
    return false;
}

/* order = "<" | ">" | "=" | "|" */
static const char *skip_order(const char *text, Encoding *encoding) {
    encoding->swapped |= *text == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
    return text + (*text && strchr("<>=|", *text));
}

/* A subarray of one element, as in '1f4', '()f4' or '(1,)f4', is stored as that element. */
static const char *skip_unit_shape(const char *text) {
    const char *end = text + strspn(text, "(1, )");
    const char *eleven = strstr(text, "11");
    return isdigit((unsigned char)*end) || (eleven && eleven < end) ? text : end;
}

/* dtype = order? shape? order? (letter | name | kind size) */
bool dtype_parse(const char *text, Encoding *encoding) {
    *encoding = (Encoding){0};
    text = skip_order(skip_unit_shape(skip_order(text, encoding)), encoding);
    if (*text && !look_up(text, encoding)) {
        char *end = NULL;
        long size = strtol(text + 1, &end, 10);
        encoding->kind = *text;
        encoding->size = *end || size < 0 || size > 64 ? 0 : (int)size;
    }
    encoding->swapped &= encoding->size > 1;
    return encoding_is_known(*encoding);
}
