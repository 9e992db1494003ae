#include "cli/formats/drivers/netcdf_driver.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/formats/drivers/classic.h"
#include "cli/formats/drivers/failure.h"
#include "cli/formats/drivers/hdf5_driver.h"

typedef char Name[NC_MAX_NAME + 1];

typedef struct Variable {
    int group, id;
} Variable;

/* A bool is a byte with the attribute dtype = "bool", as in xarray. */
static const struct {
    nc_type type;
    char kind;
    int size;
} types[] = {
    {NC_BYTE, 'i', 1},  {NC_SHORT, 'i', 2},  {NC_INT, 'i', 4},  {NC_INT64, 'i', 8},
    {NC_UBYTE, 'u', 1}, {NC_USHORT, 'u', 2}, {NC_UINT, 'u', 4}, {NC_UINT64, 'u', 8},
    {NC_FLOAT, 'f', 4}, {NC_DOUBLE, 'f', 8}, {NC_BYTE, 'b', 1},
};

enum { TYPES = sizeof types / sizeof *types };

static bool went_well(int status) {
    return status == NC_NOERR || FAILURE("%s", nc_strerror(status));
}

/* ---- Files and names ------------------------------------------------------------------------- */

static bool is_long_enough(int file, int descriptor) {
    struct stat status;
    int64_t needed = classic_least_bytes(file);
    return fstat(descriptor, &status) != 0 || status.st_size >= needed ||
           FAILURE("it is truncated: its contents take %" PRId64 " bytes, and it has %" PRId64,
                   needed, (int64_t)status.st_size);
}

/* NetCDF is given the name of the descriptor. It would rewrite a path with a backslash, and fetch
 * one that looks like a URL. */
static bool open_file(const char *path, int descriptor, Access access, Handle *file) {
    (void)path;
    char alias[32];
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", descriptor);
    hdf5_start();
    int id = 0;
    if (!went_well(access == ACCESS_CREATE
                       ? nc_create(alias, NC_NETCDF4 | NC_CLOBBER, &id)
                       : nc_open(alias, access == ACCESS_READ ? NC_NOWRITE : NC_WRITE, &id)))
        return false;
    *file = id;
    if (is_long_enough(id, descriptor))
        return true;
    nc_close(id);
    return false;
}

static bool close_file(Handle file) {
    return went_well(nc_close((int)file));
}

/* Follows the groups at the start of `*name`, and leaves the rest of it there. */
static int enter_groups(Handle file, const char **name, bool may_create, int *group) {
    *group = (int)file;
    for (const char *slash; (slash = strchr(*name, '/')); *name = slash + 1) {
        Name part;
        if (slash - *name > NC_MAX_NAME)
            return NC_EMAXNAME;
        snprintf(part, sizeof part, "%.*s", (int)(slash - *name), *name);
        int status = nc_inq_grp_ncid(*group, part, group);
        if (status != NC_NOERR && may_create)
            status = nc_def_grp(*group, part, group);
        if (status != NC_NOERR)
            return status;
    }
    return NC_NOERR;
}

static bool find(Handle file, const char *name, Variable *variable) {
    return went_well(enter_groups(file, &name, false, &variable->group)) &&
           went_well(nc_inq_varid(variable->group, name, &variable->id));
}

static bool has(Handle file, const char *name) {
    return find(file, name, &(Variable){0});
}

/* Whether a text attribute has this among its words. */
static bool attribute_says(Variable variable, const char *attribute, const char *word) {
    nc_type type = NC_NAT;
    size_t length = 0;
    char text[4096] = "", *string = NULL, *rest = NULL;
    nc_inq_att(variable.group, variable.id, attribute, &type, &length);
    if (type == NC_CHAR && length < sizeof text)
        nc_get_att_text(variable.group, variable.id, attribute, text);
    if (type == NC_STRING && length == 1 &&
        nc_get_att_string(variable.group, variable.id, attribute, &string) == NC_NOERR) {
        snprintf(text, sizeof text, "%s", string ? string : "");
        nc_free_string(1, &string);
    }
    for (char *each = strtok_r(text, " ", &rest); each; each = strtok_r(NULL, " ", &rest))
        if (strcmp(each, word) == 0)
            return true;
    return false;
}

static bool is_auxiliary(int group, const char *name) {
    static const char *const references[] = {"coordinates", "bounds", "climatology",
                                             "grid_mapping"};
    int count = 0;
    nc_inq_nvars(group, &count);
    for (int id = NC_GLOBAL; id < count; id++)
        for (size_t i = 0; i < sizeof references / sizeof *references; i++)
            if (attribute_says((Variable){group, id}, references[i], name))
                return true;
    return nc_inq_dimid(group, name, &(int){0}) == NC_NOERR;
}

static bool list_group(int group, const char *prefix, Visitor *visit, void *context) {
    int count = 0;
    char path[PATH_MAX];
    Name name;
    for (int id = 0; nc_inq_varname(group, id, name) == NC_NOERR; id++) {
        snprintf(path, sizeof path, "%s%s", prefix, name);
        visit(context, path, is_auxiliary(group, name));
    }
    nc_inq_grps(group, &count, NULL);
    int *children = calloc((size_t)count + 1, sizeof *children);
    bool listed = went_well(children ? nc_inq_grps(group, NULL, children) : NC_ENOMEM);
    for (int i = 0; children && listed && i < count; i++) {
        nc_inq_grpname(children[i], name);
        snprintf(path, sizeof path, "%s%s/", prefix, name);
        listed = list_group(children[i], path, visit, context);
    }
    free(children);
    return listed;
}

static bool list(Handle file, Visitor *visit, void *context) {
    return list_group((int)file, "", visit, context);
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct Numbers {
    nc_type type;
    size_t count; /* 0 where there is no such attribute */
    long double values[MOST_MISSING / 2];
} Numbers;

static bool read_numbers(Variable variable, const char *attribute, Numbers *numbers) {
    enum { MOST = sizeof numbers->values / sizeof *numbers->values };
    *numbers = (Numbers){0};
    if (nc_inq_att(variable.group, variable.id, attribute, &numbers->type, &numbers->count) ==
        NC_ENOTATT)
        return true;
    union {
        double floats[MOST];
        int64_t i64[MOST];
        uint64_t u64[MOST];
    } read;
    bool is_wide = numbers->type == NC_INT64 || numbers->type == NC_UINT64;
    if (numbers->count > MOST ||
        (is_wide
             ? nc_get_att(variable.group, variable.id, attribute, &read)
             : nc_get_att_double(variable.group, variable.id, attribute, read.floats)) != NC_NOERR)
        return FAILURE("its %s is not a number, or a list of up to %d", attribute, MOST);
    for (size_t i = 0; i < numbers->count; i++)
        numbers->values[i] = numbers->type == NC_INT64    ? (long double)read.i64[i]
                             : numbers->type == NC_UINT64 ? (long double)read.u64[i]
                                                          : read.floats[i];
    return true;
}

/* A marker may have a wider type than its variable, or be signed where that is `_Unsigned`. */
static void add_missing(Stored *stored, const Numbers *markers) {
    Encoding encoding = stored->encoding;
    for (size_t i = 0; i < markers->count; i++) {
        long double marker = markers->values[i], span = ldexpl(1, 8 * encoding.size);
        if (encoding.kind == 'f' && encoding.size == sizeof(float))
            marker = (float)marker;
        if (encoding.kind == 'u' && marker < 0 && marker >= -span / 2)
            marker += span;
        if (!isnan(marker))
            stored->packing.missing[stored->packing.missing_count++] = marker;
    }
}

static bool describe_packing(Variable variable, Stored *stored) {
    Numbers scale, offset, fill, missing;
    if (!read_numbers(variable, "scale_factor", &scale) ||
        !read_numbers(variable, "add_offset", &offset) ||
        !read_numbers(variable, "_FillValue", &fill) ||
        !read_numbers(variable, "missing_value", &missing))
        return false;
    if (scale.count > 1 || offset.count > 1)
        return FAILURE("it has more than one scale_factor or add_offset");
    /* Cells that were never written hold the default. For an integer, that may well be a value. */
    int is_unfilled = 0;
    nc_inq_var_fill(variable.group, variable.id, &is_unfilled, NULL);
    if (!fill.count && !is_unfilled && stored->encoding.kind == 'f')
        fill = (Numbers){NC_DOUBLE, 1, {NC_FILL_DOUBLE}};
    add_missing(stored, &fill);
    add_missing(stored, &missing);

    Packing *packing = &stored->packing;
    packing->scale = scale.count ? (double)scale.values[0] : 1;
    packing->offset = offset.count ? (double)offset.values[0] : 0;
    /* Values have the attributes' type, unless that would round the numbers themselves. */
    bool is_single = (!scale.count || scale.type == NC_FLOAT) &&
                     (!offset.count || offset.type == NC_FLOAT) &&
                     stored->encoding.size <= (stored->encoding.kind == 'f' ? 4 : 2);
    if (packing->scale != 1 || packing->offset != 0)
        packing->size = is_single ? sizeof(float) : sizeof(double);
    return true;
}

/* The size of a pair of floats called "r" and "i", as netCDF4 and h5py write them; or else 0. */
static int complex_size(int group, nc_type type) {
    size_t size = 0, fields = 0;
    nc_inq_compound(group, type, NULL, &size, &fields);
    bool is_complex = fields == 2 && (size == 8 || size == 16);
    for (int field = 0; field < 2 && is_complex; field++) {
        Name name = "";
        size_t offset = 0;
        nc_type part = NC_NAT;
        nc_inq_compound_field(group, type, field, name, &offset, &part, NULL, NULL);
        is_complex = strcmp(name, field ? "i" : "r") == 0 && offset == (size_t)field * size / 2 &&
                     part == (size == 8 ? NC_FLOAT : NC_DOUBLE);
    }
    return is_complex ? (int)size : 0;
}

static bool describe_type(Variable variable, nc_type type, Encoding *encoding) {
    *encoding = (Encoding){.kind = 'c'};
    if (type > NC_MAX_ATOMIC_TYPE && (encoding->size = complex_size(variable.group, type)))
        return true;
    if (type > NC_MAX_ATOMIC_TYPE) {
        int class = 0;
        nc_type base = NC_NAT;
        nc_inq_user_type(variable.group, type, NULL, NULL, &base, NULL, &class);
        type = class == NC_ENUM ? base : NC_NAT;
    }
    int row = 0;
    while (row < TYPES && types[row].type != type)
        row++;
    if (row == TYPES)
        return FAILURE("it holds %s, but only numbers and booleans can be read",
                       type == NC_NAT ? "records or lists" : "text");
    *encoding = (Encoding){.kind = types[row].kind, .size = types[row].size};
    if (encoding->kind == 'i' && attribute_says(variable, "_Unsigned", "true"))
        encoding->kind = 'u';
    if (type == NC_BYTE && attribute_says(variable, "dtype", "bool"))
        encoding->kind = 'b';
    return true;
}

static bool describe(Handle file, const char *name, Stored *stored) {
    Variable variable;
    if (!find(file, name, &variable) ||
        !went_well(nc_inq_varndims(variable.group, variable.id, &stored->rank)))
        return false;
    if (stored->rank > LK_MAX_RANK)
        return FAILURE("it has more than %d axes", LK_MAX_RANK);
    nc_type type = NC_NAT;
    int axes[LK_MAX_RANK], storage = 0;
    if (!went_well(nc_inq_var(variable.group, variable.id, NULL, &type, NULL, axes, NULL)))
        return false;
    for (int axis = 0; axis < stored->rank; axis++) {
        size_t length = 0;
        if (!went_well(nc_inq_dimlen(variable.group, axes[axis], &length)))
            return false;
        stored->shape[axis] = (int64_t)length;
    }
    size_t chunk[LK_MAX_RANK] = {0};
    nc_inq_var_chunking(variable.group, variable.id, &storage, chunk);
    stored->chunk_rows = storage == NC_CHUNKED ? (int64_t)chunk[0] : 0;
    return describe_type(variable, type, &stored->encoding) &&
           (stored->encoding.kind == 'c' || describe_packing(variable, stored));
}

static bool transfer(Variable variable, const Box *box, void *into, const void *from) {
    size_t start[LK_MAX_RANK] = {0}, count[LK_MAX_RANK] = {0};
    for (int axis = 0; axis < box->rank; axis++) {
        start[axis] = (size_t)box->start[axis];
        count[axis] = (size_t)box->count[axis];
        if (count[axis] == 0)
            return true;
    }
    return went_well(into ? nc_get_vara(variable.group, variable.id, start, count, into)
                          : nc_put_vara(variable.group, variable.id, start, count, from));
}

static bool read_box(Handle file, const char *name, Encoding encoding, const Box *box, void *into) {
    (void)encoding;
    Variable variable;
    return find(file, name, &variable) && transfer(variable, box, into, NULL);
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Readers would take a variable with a dimension's name for its coordinates. */
static bool is_taken(const Definition *definition, const char *name) {
    for (const char *const *each = definition->names; *each; each++)
        for (const char *part = *each; *part; part += *part == '/') {
            size_t length = strcspn(part, "/");
            if (length == strlen(name) && strncmp(part, name, length) == 0)
                return true;
            part += length;
        }
    return false;
}

/* The nth of "x", "x_2", "x_3" and so on that is not taken. */
static void name_axis(const Definition *definition, const char *stem, int n, Name name) {
    for (int number = 1; n > 0; number++) {
        snprintf(name, sizeof(Name), number == 1 ? "%s" : "%s_%d", stem, number);
        n -= !is_taken(definition, name);
    }
}

/* Variables share each axis that has the same length and the same place from the end. */
static bool define_axis(int file, const Definition *definition, int axis, int *id) {
    int place = definition->rank - 1 - axis;
    char stem[16];
    snprintf(stem, sizeof stem, "axis%d", place + 1);
    if (place < 3)
        snprintf(stem, sizeof stem, "%c", 'x' + place);
    for (int n = 1;; n++) {
        Name name;
        size_t length = 0;
        name_axis(definition, stem, n, name);
        if (nc_inq_dimid(file, name, id) != NC_NOERR)
            return went_well(nc_def_dim(file, name, (size_t)definition->shape[axis], id));
        if (nc_inq_dimlen(file, *id, &length) == NC_NOERR &&
            length == (size_t)definition->shape[axis])
            return true;
    }
}

/* Each stream has an axis of its own, since their lengths may differ. Its coordinates number the
 * items, and their attribute is how ParaView knows time from space. */
static bool define_time(int file, const Definition *definition, int *id) {
    Name name;
    name_axis(definition, "time", definition->stream, name);
    int numbers = 0;
    return went_well(nc_def_dim(file, name, NC_UNLIMITED, id)) &&
           went_well(nc_def_var(file, name, NC_INT64, 1, id, &numbers)) &&
           went_well(nc_put_att_text(file, numbers, "axis", 1, "T"));
}

static bool define_complex(int file, size_t size, nc_type *type) {
    const char *name = size == 8 ? "complex64" : "complex128";
    nc_type part = size == 8 ? NC_FLOAT : NC_DOUBLE;
    return nc_inq_typeid(file, name, type) == NC_NOERR ||
           (went_well(nc_def_compound(file, size, name, type)) &&
            went_well(nc_insert_compound(file, *type, "r", 0, part)) &&
            went_well(nc_insert_compound(file, *type, "i", size / 2, part)));
}

static bool define_type(int file, Encoding encoding, nc_type *type) {
    if (encoding.kind == 'c')
        return define_complex(file, (size_t)encoding.size, type);
    for (int row = 0; row < TYPES; row++) {
        *type = types[row].type;
        if (types[row].kind == encoding.kind && types[row].size == encoding.size)
            return true;
    }
    return FAILURE("netCDF has no such type; use .h5 or .npy");
}

static bool define(Handle file, const Definition *definition) {
    Encoding encoding = definition->encoding;
    int axes[LK_MAX_RANK];
    nc_type type = NC_NAT;
    if (!define_type((int)file, encoding, &type))
        return false;
    size_t chunk[LK_MAX_RANK];
    for (int axis = 0; axis < definition->rank; axis++) {
        chunk[axis] = (size_t)definition->chunk[axis];
        if (!(axis == 0 && definition->stream
                  ? define_time((int)file, definition, axes)
                  : define_axis((int)file, definition, axis, &axes[axis])))
            return false;
    }
    const char *name = definition->name;
    int group = 0, id = 0;
    /* With a fill value, readers would take a result that equals it for a missing cell. */
    return went_well(enter_groups(file, &name, true, &group)) &&
           went_well(nc_def_var(group, name, type, definition->rank, axes, &id)) &&
           went_well(nc_def_var_fill(group, id, NC_NOFILL, NULL)) &&
           (!definition->stream || went_well(nc_def_var_chunking(group, id, NC_CHUNKED, chunk))) &&
           (encoding.kind != 'b' || went_well(nc_put_att_text(group, id, "dtype", 4, "bool")));
}

static bool name_time(Variable stream, Name name) {
    int axes[LK_MAX_RANK];
    return went_well(nc_inq_vardimid(stream.group, stream.id, axes)) &&
           went_well(nc_inq_dimname(stream.group, axes[0], name));
}

static bool number_items(Handle file, Variable stream, int64_t first, int64_t end) {
    enum { AT_ONCE = 4096 };
    Name name;
    Variable time;
    bool written = name_time(stream, name) && find(file, name, &time);
    for (int64_t numbers[AT_ONCE]; written && first < end; first += AT_ONCE) {
        Box box = {1, {first}, {end - first < AT_ONCE ? end - first : AT_ONCE}};
        for (int64_t i = 0; i < box.count[0]; i++)
            numbers[i] = first + i;
        written = transfer(time, &box, NULL, numbers);
    }
    return written;
}

/* Chunks bypass the cache, as in the HDF5 driver. */
static bool write_box(Handle file, const Definition *definition, const Box *box, const void *from) {
    Variable variable;
    return find(file, definition->name, &variable) &&
           (!definition->stream ||
            went_well(nc_set_var_chunk_cache(variable.group, variable.id, 1, 1, 1))) &&
           transfer(variable, box, NULL, from) &&
           (!definition->stream ||
            number_items(file, variable, box->start[0], box->start[0] + box->count[0]));
}

/* NetCDF cannot shorten an axis, but takes its length from the HDF5 datasets along it. */
static bool trim(const char *path, int descriptor, const char *name, int64_t count) {
    Handle file = 0;
    if (!open_file(path, descriptor, ACCESS_READ, &file))
        return false;
    Variable stream;
    Name time;
    bool found = find(file, name, &stream) && name_time(stream, time);
    return close_file(file) && found && hdf5_driver.trim(path, descriptor, name, count) &&
           hdf5_driver.trim(path, descriptor, time, count);
}

const Driver netcdf_driver = {open_file, close_file, list,      has, describe,
                              read_box,  define,     write_box, trim};
