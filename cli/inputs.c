/* Numbers, shapes and files, read as the parameters of a plan. */
#include "cli/inputs.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/container.h"
#include "cli/formats/npy.h"
#include "cli/formats/picture.h"
#include "cli/memory.h"

typedef struct Number {
    long double real, imaginary;
} Number;

/* A float is read as the language reads a literal: as an f64, to be rounded once more. */
static long double parse_part(const char *text, lk_type type, char **end) {
    errno = 0;
    long double part =
        encoding_of_parts(encoding_of(type)).kind == 'f' ? strtod(text, end) : strtold(text, end);
    return errno == ERANGE && isinf(part) ? LDBL_MAX : part; /* which no type holds */
}

/* number = "true" | "false" | part | part "j" | part ("+" | "-") part "j" */
static bool parse_number(const char *text, lk_type type, Number *number) {
    if (type == LK_BOOL && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)) {
        number->real = strcasecmp(text, "true") == 0;
        return true;
    }
    char *end = NULL;
    number->real = parse_part(text, type, &end);
    if (*end == '\0' || end == text || encoding_of(type).kind != 'c')
        return *end == '\0';
    if (*end == '+' || *end == '-')
        number->imaginary = parse_part(end, type, &end);
    else
        *number = (Number){.imaginary = number->real};
    return strcmp(end, "j") == 0;
}

static bool store_number(const lk_port *parameter, const char *text, Number number, lk_view *view) {
    if (parameter->rank > 0)
        return FAULT("%s is an array, %s, and takes a file, not the number %s", parameter->name,
                     parameter->declared, text);
    *view = (lk_view){.type = parameter->type};
    return array_allocate(view, parameter->name) &&
           ((element_store(number.real, 'f', view->type, view->data) &&
             (encoding_of(view->type).kind != 'c' ||
              element_store_imaginary(number.imaginary, view->type, view->data))) ||
            FAULT("%s is of type %s, which cannot hold %s", parameter->name,
                  lk_type_name(view->type), text));
}

static bool has_rank(const lk_port *parameter, const char *value, int rank, const int64_t *shape) {
    return rank == parameter->rank ||
           FAULT("%s is %s, of rank %d, but %s has rank %d and shape %s", parameter->name,
                 parameter->declared, parameter->rank, value, rank, shape_text(rank, shape).text);
}

/* A scalar, or a table of offsets, decides how a plan runs as much as its shapes do. */
static bool may_steer(const lk_view *view) {
    enum { LONGEST_TABLE = 128 };
    double elements = 1;
    for (int axis = 0; axis < view->rank; axis++)
        elements *= (double)view->shape[axis];
    return elements <= LONGEST_TABLE;
}

static bool read_npy(FILE *file, const lk_port *parameter, Reading reading, Stored *stored,
                     lk_view *view) {
    if (!npy_read_header(file, stored->path, stored) ||
        !has_rank(parameter, stored->path, stored->rank, stored->shape))
        return false;
    *view = stored_view(stored, parameter->type);
    if (reading == READ_SHAPES && !may_steer(view))
        return true;
    return array_allocate(view, stored->path) && npy_read_data(file, stored, view);
}

void input_note_conversion(const lk_port *parameter, const Stored *stored) {
    Encoding encoding = stored_values(stored);
    if (!encoding_is(encoding, parameter->type))
        note("%s: converted %s from %s to %s", parameter->name, stored->path,
             encoding_name(encoding).text, lk_type_name(parameter->type));
}

static bool read_container(const char *value, const lk_port *parameter, Reading reading,
                           lk_view *view) {
    Container container;
    const Stored *stored = &container.stored;
    bool read = container_open(&container, value) &&
                has_rank(parameter, value, stored->rank, stored->shape);
    if (read)
        *view = stored_view(stored, parameter->type);
    if (read && (reading == READ_DATA || may_steer(view)))
        read = array_allocate(view, value) && container_read(&container, 0, view);
    if (read)
        input_note_conversion(parameter, stored);
    container_close(&container);
    return read;
}

static bool read_file(FILE *file, const char *path, const lk_port *parameter, Reading reading,
                      lk_view *view) {
    Stored stored = {.path = path};
    int first_byte = getc(file);
    if (first_byte == EOF)
        return ferror(file) ? SYSTEM_FAULT("read", path) : FAULT("%s is empty", path);
    bool is_picture = ungetc(first_byte, file) == PNG_FIRST_BYTE;
    if (is_picture ? !picture_read(file, path, parameter, &stored, view) ||
                         !has_rank(parameter, path, stored.rank, stored.shape)
                   : !read_npy(file, parameter, reading, &stored, view))
        return false;
    if (is_picture && view->type != LK_BOOL && (view->type != LK_U8 || stored.white != UINT8_MAX))
        note("%s: converted %s from %s values of 0 to %u to %s", parameter->name, path,
             stored.rank == 2 ? "grey" : "colour", stored.white, lk_type_name(view->type));
    else
        input_note_conversion(parameter, &stored);
    return true;
}

bool input_read(const lk_port *parameter, const char *value, Reading reading, lk_view *view) {
    lk_view shape = {.type = parameter->type};
    bool is_shape = parameter->rank > 0 && shape_parse(value, &shape);
    if (is_shape && reading == READ_SHAPES) {
        *view = shape;
        return has_rank(parameter, value, shape.rank, shape.shape);
    }
    Number number = {0};
    if (parse_number(value, parameter->type, &number))
        return store_number(parameter, value, number, view);
    if (container_is_named(value))
        return read_container(value, parameter, reading, view);

    FILE *file = fopen(value, "rb");
    if (!file && parameter->rank == 0 &&
        format_of(location_of_output(value).path) == FORMAT_UNKNOWN)
        return FAULT("%s is of type %s, and '%s' is not a number", parameter->name,
                     lk_type_name(parameter->type), value);
    if (!file && is_shape)
        return FAULT("%s needs a file: only explain takes a bare shape such as %s", parameter->name,
                     value);
    if (!file)
        return SYSTEM_FAULT("read", value);
    bool read = read_file(file, value, parameter, reading, view);
    fclose(file);
    return read;
}

/* Catches a misspelt or repeated name before any large file is read. */
static bool check_names(const Job *job) {
    const Assignments *values = &job->options->values;
    for (int i = 0; i < values->count; i++) {
        const char *name = values->items[i].name;
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(values->items[earlier].name, name) == 0)
                return FAULT("%s is given twice", name);
        lk_port port;
        if (!find_parameter(job->plans[0], name, &port) &&
            !find_parameter(job->plans[job->count - 1], name, &port))
            return succeeded(lk_run_set_number(job->runs[0], name, 0)); /* which suggests a name */
    }
    return true;
}

/* Two plans that take the value in the same form share one copy of it. */
static bool set_value(Job *job, const Assignment *value, Reading reading) {
    lk_view *view = NULL;
    for (int i = 0; i < job->count; i++) {
        lk_port port;
        if (!find_parameter(job->plans[i], value->name, &port))
            continue;
        if (!view || view->type != port.type || view->rank != port.rank) {
            view = &job->inputs[job->input_count++];
            if (!input_read(&port, value->value, reading, view))
                return false;
        }
        if (!succeeded(lk_run_set(job->runs[i], value->name, view)))
            return false;
    }
    return true;
}

bool inputs_prepare(Job *job) {
    if (!check_names(job))
        return false;
    size_t count = (size_t)job->options->values.count * MOST_PLANS;
    job->inputs = allocate(count * sizeof *job->inputs, "the list of arguments", "");
    return job->inputs != NULL;
}

bool inputs_set(Job *job, Reading reading) {
    const Assignments *values = &job->options->values;
    if (!inputs_prepare(job))
        return false;
    for (int i = 0; i < values->count; i++)
        if (!set_value(job, &values->items[i], reading))
            return false;
    return true;
}
