#include "cli/formats/drivers/hdf5_driver.h"

#include <hdf5.h>
#include <string.h>

#include "cli/formats/drivers/failure.h"

/* ---- Errors ---------------------------------------------------------------------------------- */

/* The innermost error has the cause, in which HDF5 may quote the system's after much else. */
static herr_t take_cause(unsigned depth, const H5E_error2_t *error, void *context) {
    static const char quotation[] = "error message = '";
    const char *system = strstr(error->desc, quotation);
    (void)context;
    if (depth == 0 && system)
        failure_record("%.*s", (int)strcspn(system + strlen(quotation), "'"),
                       system + strlen(quotation));
    else if (depth == 0)
        failure_record("%s", error->desc);
    return 0;
}

/* Any later call of HDF5 clears its errors, so this must see each result at once. */
static bool went_well(int64_t result) {
    if (result < 0)
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, NULL);
    return result >= 0;
}

static void release(hid_t identifier) {
    if (identifier >= 0)
        H5Idec_ref(identifier);
}

/* At exit, HDF5 would close again any file that it had failed to close, and crash. */
void hdf5_start(void) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* ---- Types ----------------------------------------------------------------------------------- */

static hid_t float_type(int size) {
    hid_t type = H5Tcopy(size <= 4   ? H5T_NATIVE_FLOAT
                         : size == 8 ? H5T_NATIVE_DOUBLE
                                     : H5T_NATIVE_LDOUBLE);
    if (size == 2) {
        H5Tset_fields(type, 15, 10, 5, 0, 10);
        H5Tset_size(type, 2);
        H5Tset_ebias(type, 15);
    }
    return type;
}

static hid_t integer_type(int size, bool is_signed) {
    hid_t type = H5Tcopy(size == 1   ? H5T_NATIVE_UINT8
                         : size == 2 ? H5T_NATIVE_UINT16
                         : size == 4 ? H5T_NATIVE_UINT32
                                     : H5T_NATIVE_UINT64);
    H5Tset_sign(type, is_signed ? H5T_SGN_2 : H5T_SGN_NONE);
    return type;
}

static hid_t bool_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

/* As h5py has it. */
static hid_t complex_type(int size) {
    hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)size), part = float_type(size / 2);
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", (size_t)size / 2, part);
    release(part);
    return type;
}

static hid_t type_of(Encoding encoding) {
    switch (encoding.kind) {
    case 'b': return bool_type();
    case 'c': return complex_type(encoding.size);
    case 'f': return float_type(encoding.size);
    default: return integer_type(encoding.size, encoding.kind == 'i');
    }
}

static bool is_bool(hid_t type) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "FALSE") >= 0 &&
           H5Tget_member_index(type, "TRUE") >= 0;
}

static bool is_complex(hid_t type) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "r") >= 0 &&
           H5Tget_member_index(type, "i") >= 0 && H5Tget_member_class(type, 0) == H5T_FLOAT &&
           H5Tget_member_class(type, 1) == H5T_FLOAT;
}

/* The encoding in which memory holds every value of the file's type. */
static bool encoding_for(hid_t type, Encoding *encoding) {
    H5T_class_t class = H5Tget_class(type);
    int size = 1;
    while ((size_t)size < H5Tget_size(type) && size < 32)
        size *= 2;
    if (class == H5T_FLOAT && size <= (int)sizeof(long double)) {
        bool is_half = size == 2 && H5Tget_ebias(type) == 15;
        *encoding = (Encoding){.kind = 'f', .size = is_half || size > 4 ? size : 4};
    } else if (class == H5T_COMPOUND && is_complex(type)) {
        *encoding = (Encoding){.kind = 'c', .size = size < 8 ? 8 : size};
    } else if (class == H5T_ENUM && is_bool(type)) {
        *encoding = (Encoding){.kind = 'b', .size = 1};
    } else if ((class == H5T_INTEGER || class == H5T_ENUM) && size <= 8) {
        *encoding = (Encoding){.kind = H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u', .size = size};
    } else {
        return FAILURE("it holds %s, but only numbers and booleans can be read",
                       class == H5T_STRING     ? "text"
                       : class == H5T_COMPOUND ? "records"
                                               : "elements of another kind");
    }
    return true;
}

/* ---- Files ----------------------------------------------------------------------------------- */

static bool open_file(const char *path, int descriptor, Access access, Handle *file) {
    (void)descriptor;
    hdf5_start();
    if (access != ACCESS_CREATE)
        return went_well(
            *file =
                H5Fopen(path, access == ACCESS_READ ? H5F_ACC_RDONLY : H5F_ACC_RDWR, H5P_DEFAULT));
    return went_well(*file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

static bool close_file(Handle file) {
    return went_well(H5Fclose(file));
}

bool hdf5_is_netcdf(Handle file) {
    return H5Aexists(file, "_NCProperties") > 0;
}

typedef struct Listing {
    Visitor *visit;
    void *context;
} Listing;

/* Dimension scales and further names for a dataset are auxiliary. */
static herr_t visit_link(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    const Listing *listing = context;
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (dataset >= 0)
        listing->visit(listing->context, name,
                       link->type == H5L_TYPE_SOFT || H5Aexists(dataset, "REFERENCE_LIST") > 0);
    release(dataset);
    return 0;
}

static bool list(Handle file, Visitor *visit, void *context) {
    Listing listing = {visit, context};
    return went_well(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &listing));
}

static bool has(Handle file, const char *name) {
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    release(dataset);
    return dataset >= 0;
}

/* ---- Reading --------------------------------------------------------------------------------- */

static bool describe_shape(hid_t space, Stored *stored) {
    hsize_t shape[H5S_MAX_RANK];
    if (!went_well(stored->rank = H5Sget_simple_extent_dims(space, shape, NULL)))
        return false;
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return FAILURE("it has no shape and no elements");
    if (stored->rank > LK_MAX_RANK)
        return FAILURE("it has more than %d axes", LK_MAX_RANK);
    for (int axis = 0; axis < stored->rank; axis++)
        stored->shape[axis] = (int64_t)shape[axis];
    return true;
}

static bool describe(Handle file, const char *name, Stored *stored) {
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (!went_well(dataset))
        return false;
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    hid_t layout = H5Dget_create_plist(dataset);
    hsize_t chunk[H5S_MAX_RANK] = {0};
    if (H5Pget_layout(layout) == H5D_CHUNKED)
        H5Pget_chunk(layout, H5S_MAX_RANK, chunk);
    stored->chunk_rows = (int64_t)chunk[0];
    bool described = encoding_for(type, &stored->encoding) && describe_shape(space, stored);
    release(layout), release(space), release(type), release(dataset);
    return described;
}

/* HDF5's own message would be of the folder in which it looked for plugins. */
static void blame_missing_filter(hid_t dataset) {
    hid_t layout = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(layout, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            failure_record("it is compressed with the filter '%s' (number %d), whose plugin is not "
                           "in HDF5_PLUGIN_PATH",
                           name, filter);
    }
    release(layout);
}

static bool transfer(hid_t dataset, Encoding encoding, const Box *box, void *into,
                     const void *from) {
    hsize_t start[LK_MAX_RANK], count[LK_MAX_RANK];
    for (int axis = 0; axis < box->rank; axis++) {
        start[axis] = (hsize_t)box->start[axis];
        count[axis] = (hsize_t)box->count[axis];
        if (count[axis] == 0)
            return true;
    }
    hid_t type = type_of(encoding), space = H5Dget_space(dataset);
    hid_t memory = H5Screate_simple(box->rank, count, NULL);
    bool done = (box->rank == 0 ||
                 went_well(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL))) &&
                went_well(into ? H5Dread(dataset, type, memory, space, H5P_DEFAULT, into)
                               : H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, from));
    release(memory), release(space), release(type);
    return done;
}

static bool read_box(Handle file, const char *name, Encoding encoding, const Box *box, void *into) {
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (!went_well(dataset))
        return false;
    bool read = transfer(dataset, encoding, box, into, NULL);
    if (!read)
        blame_missing_filter(dataset);
    release(dataset);
    return read;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static bool define(Handle file, const Definition *definition) {
    hsize_t shape[LK_MAX_RANK], most[LK_MAX_RANK], chunk[LK_MAX_RANK];
    for (int axis = 0; axis < definition->rank; axis++) {
        shape[axis] = (hsize_t)definition->shape[axis];
        chunk[axis] = (hsize_t)definition->chunk[axis];
        /* No chunk may be longer than a limited axis, and none may be empty. */
        most[axis] = definition->stream && shape[axis] == 0 ? H5S_UNLIMITED : shape[axis];
    }
    hid_t type = type_of(definition->encoding);
    hid_t space = H5Screate_simple(definition->rank, shape, most);
    hid_t link = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, true);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_obj_track_times(layout, false);
    if (definition->stream)
        H5Pset_chunk(layout, definition->rank, chunk);
    hid_t dataset = H5Dcreate2(file, definition->name, type, space, link, layout, H5P_DEFAULT);
    bool defined = went_well(dataset);
    release(dataset), release(layout), release(link), release(space), release(type);
    return defined;
}

/* Brings the length of the first axis between these two. */
static bool resize(hid_t dataset, int64_t least, int64_t most) {
    hsize_t shape[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, shape, NULL);
    release(space);
    int64_t length = (int64_t)shape[0];
    shape[0] = (hsize_t)(length < least ? least : most);
    return (length >= least && length <= most) || went_well(H5Dset_extent(dataset, shape));
}

/* With a cache, each rank would read and write again all of a chunk of which it has a few rows. */
static bool write_box(Handle file, const Definition *definition, const Box *box, const void *from) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 0, 0, H5D_CHUNK_CACHE_W0_DEFAULT);
    hid_t dataset = H5Dopen2(file, definition->name, access);
    bool is_open = went_well(dataset);
    release(access);
    if (!is_open)
        return false;
    bool written =
        (!definition->stream || resize(dataset, box->start[0] + box->count[0], INT64_MAX)) &&
        transfer(dataset, definition->encoding, box, NULL, from);
    return went_well(H5Dclose(dataset)) && written;
}

static bool trim(const char *path, int descriptor, const char *name, int64_t count) {
    Handle file = 0;
    if (!open_file(path, descriptor, ACCESS_WRITE, &file))
        return false;
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    bool trimmed = went_well(dataset) && resize(dataset, 0, count);
    release(dataset);
    return close_file(file) && trimmed;
}

const Driver hdf5_driver = {open_file, close_file, list,      has, describe,
                            read_box,  define,     write_box, trim};
