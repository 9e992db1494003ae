/* The .npy format: a signature, a version, a Python dictionary as text, and then the elements. */
#include "cli/formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/dtype.h"

#define SIGNATURE "\x93NUMPY"
#define OWN_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { SIGNATURE_LENGTH = sizeof SIGNATURE - 1, ALIGNMENT = 64, EXTENT_DIGITS = 21 };

typedef struct Parser {
    const char *next; /* the text ends in a NUL */
    Stored *stored;
} Parser;

static bool accept(Parser *parser, const char *token) {
    parser->next += strspn(parser->next, " \t\r\n");
    bool found = strncmp(parser->next, token, strlen(token)) == 0;
    parser->next += found ? strlen(token) : 0;
    return found;
}

static bool expected(const Parser *parser, const char *what) {
    return FAULT("%s has a damaged .npy header: expected %s", parser->stored->path, what);
}

/* string = "u"? ("'" character* "'" | '"' character* '"'), where the u is Python 2's */
static bool parse_string(Parser *parser, char *text, size_t room) {
    accept(parser, "u");
    if (!accept(parser, "'") && !accept(parser, "\""))
        return expected(parser, "a string");
    const char *end = strchr(parser->next, parser->next[-1]);
    if (!end)
        return expected(parser, "the end of a string");
    snprintf(text, room, "%.*s", (int)(end - parser->next), parser->next);
    parser->next = end + 1;
    return true;
}

/* descr = string | "(" descr "," shape ")", where the shape of such a subarray has one element */
static bool parse_descr(Parser *parser) {
    Stored *stored = parser->stored;
    int depth = 0;
    while (accept(parser, "("))
        depth++;
    if (accept(parser, "["))
        return FAULT("%s holds records: save each field as an array of its own", stored->path);
    char descr[64] = "";
    if (!parse_string(parser, descr, sizeof descr))
        return false;
    if (!dtype_parse(descr, &stored->encoding))
        return FAULT("%s holds elements of type '%s', but only numbers and booleans can be read",
                     stored->path, descr);
    while (depth > 0) {
        if (accept(parser, ")"))
            depth--;
        else if (accept(parser, "("))
            depth++;
        else if (!accept(parser, ",") && (!accept(parser, "1") || *parser->next == '1'))
            return FAULT("%s has arrays as its elements: save it as one plain array", stored->path);
    }
    return true;
}

/* fortran_order = "True" | "False" */
static bool parse_order(Parser *parser) {
    parser->stored->fortran_order = accept(parser, "True");
    return parser->stored->fortran_order || accept(parser, "False") ||
           expected(parser, "True or False");
}

/* shape = "(" (extent "L"? ","?)* ")", where the L is Python 2's */
static bool parse_shape(Parser *parser) {
    Stored *stored = parser->stored;
    if (!accept(parser, "("))
        return expected(parser, "a shape");
    int64_t room = MOST_STORED_ELEMENTS;
    for (stored->rank = 0; !accept(parser, ")"); stored->rank++) {
        if (stored->rank > 0 && !accept(parser, ","))
            return expected(parser, "a comma between extents");
        if (accept(parser, ")"))
            break;
        if (!isdigit((unsigned char)*parser->next))
            return expected(parser, "an extent");
        if (stored->rank == LK_MAX_RANK)
            return FAULT("%s has more than %d axes", stored->path, LK_MAX_RANK);
        char *end = NULL;
        int64_t extent = stored->shape[stored->rank] = strtoll(parser->next, &end, 10);
        parser->next = end + (*end == 'L');
        if (extent > room)
            return FAULT("%s declares a shape that is too large for any machine", stored->path);
        room /= extent ? extent : 1;
    }
    return true;
}

/* header = "{" (string ":" value ","?)* "}", with each of the three keys */
static bool parse_header(const char *text, Stored *stored) {
    static const struct {
        const char *name;
        bool (*parse)(Parser *parser);
    } keys[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    enum { KEYS = sizeof keys / sizeof *keys };

    Parser parser = {text, stored};
    if (!accept(&parser, "{"))
        return expected(&parser, "a dictionary");
    bool seen[KEYS] = {0};
    for (int entry = 0; entry < KEYS; entry++) {
        char name[16];
        if (!parse_string(&parser, name, sizeof name))
            return false;
        int key = 0;
        while (key < KEYS && strcmp(name, keys[key].name) != 0)
            key++;
        if (key == KEYS || seen[key] || !accept(&parser, ":"))
            return expected(&parser, "one each of 'descr', 'fortran_order' and 'shape'");
        seen[key] = true;
        if (!keys[key].parse(&parser))
            return false;
        accept(&parser, ",");
    }
    return accept(&parser, "}") || expected(&parser, "the end of the dictionary");
}

static bool read_exactly(FILE *file, const char *path, void *bytes, size_t count,
                         const char *part) {
    if (fread(bytes, 1, count, file) == count)
        return true;
    return ferror(file) ? SYSTEM_FAULT("read", path)
                        : FAULT("%s is truncated: it ends inside its %s", path, part);
}

static bool read_header_length(FILE *file, const char *path, size_t *length) {
    unsigned char start[SIGNATURE_LENGTH + 2] = {0}, digits[4] = {0};
    size_t count = fread(start, 1, SIGNATURE_LENGTH, file);
    if (count >= 2 && memcmp(start, "PK", 2) == 0)
        return FAULT("%s is an .npz or ZIP archive: save one array with numpy.save", path);
    if (memcmp(start, SIGNATURE, count) != 0)
        return FAULT("%s is not a .npy, PNG, HDF5 or netCDF file", path);
    if (!read_exactly(file, path, start + count, sizeof start - count, "header"))
        return false;
    int major = start[SIGNATURE_LENGTH], minor = start[SIGNATURE_LENGTH + 1];
    if (major < 1 || major > 3)
        return FAULT("%s has .npy format version %d.%d; versions 1 to 3 can be read", path, major,
                     minor);
    if (!read_exactly(file, path, digits, major == 1 ? 2 : 4, "header"))
        return false;
    *length =
        digits[0] | (size_t)digits[1] << 8 | (size_t)digits[2] << 16 | (size_t)digits[3] << 24;
    return *length <= NPY_HEADER_LIMIT ||
           FAULT("%s has a header of %zu bytes; the limit is %d", path, *length, NPY_HEADER_LIMIT);
}

static bool is_long_enough(FILE *file, const Stored *stored) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    lk_view elements = stored_view(stored, LK_U8);
    int64_t needed = array_count(&elements) * stored->encoding.size;
    int64_t present = status.st_size - ftello(file);
    return present >= needed ||
           FAULT("%s is truncated: %s%s takes %" PRId64 " bytes, and it has %" PRId64, stored->path,
                 encoding_name(stored->encoding).text, shape_text(stored->rank, stored->shape).text,
                 needed, present);
}

bool npy_read_header(FILE *file, const char *path, Stored *stored) {
    *stored = (Stored){.path = path};
    char text[NPY_HEADER_LIMIT + 1];
    size_t length = 0;
    if (!read_header_length(file, path, &length) ||
        !read_exactly(file, path, text, length, "header"))
        return false;
    text[length] = '\0';
    return parse_header(text, stored) && is_long_enough(file, stored);
}

bool npy_read_data(FILE *file, const Stored *stored, const lk_view *array) {
    if (stored_is_plain(stored, array->type))
        return read_exactly(file, stored->path, array->data, array_bytes(array), "data");
    unsigned char chunk[1 << 16];
    int64_t size = stored->encoding.size, total = array_count(array);
    int64_t most = (int64_t)sizeof chunk / size;
    for (int64_t first = 0; first < total; first += most) {
        int64_t count = total - first < most ? total - first : most;
        if (!read_exactly(file, stored->path, chunk, (size_t)(count * size), "data") ||
            !stored_convert(stored, chunk, first, count, array))
            return false;
    }
    return true;
}

NpyHeader npy_header(const lk_view *array) {
    enum { TEXT_START = SIGNATURE_LENGTH + 4 };
    NpyHeader header = {.bytes = SIGNATURE "\x01"};
    Encoding encoding = encoding_of(array->type);
    ShapeText shape = shape_text(array->rank, array->shape);
    const char *extents = shape.text + 1;
    int written = snprintf(header.bytes + TEXT_START, sizeof header.bytes - TEXT_START,
                           "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%.*s%s), }",
                           encoding.size == 1 ? '|' : OWN_ORDER, encoding.kind, encoding.size,
                           (int)strlen(extents) - 1, extents, array->rank == 1 ? "," : "");
    size_t used = TEXT_START + (size_t)written;
    size_t growth = EXTENT_DIGITS - strcspn(extents, ",]");
    header.length = (used + growth + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    memset(header.bytes + used, ' ', header.length - used);
    header.bytes[header.length - 1] = '\n';
    header.bytes[TEXT_START - 2] = (char)((header.length - TEXT_START) & 0xff);
    header.bytes[TEXT_START - 1] = (char)((header.length - TEXT_START) >> 8);
    return header;
}
