/* Sizes are doubles, which no header can overflow. */
#include "cli/formats/drivers/classic.h"

#include <math.h>
#include <netcdf.h>
#include <string.h>

typedef struct Layout {
    int file;
    int count_size, offset_size; /* of those fields, in bytes */
} Layout;

enum { TAG_SIZE = 4 };

static double padded(double bytes) {
    return 4 * ceil(bytes / 4);
}

static double type_size(const Layout *layout, nc_type type) {
    size_t size = 0;
    nc_inq_type(layout->file, type, NULL, &size);
    return (double)size;
}

/* name = count, padded text */
static double name_size(const Layout *layout, const char *name) {
    return layout->count_size + padded((double)strlen(name));
}

/* attributes = tag, count, (name, type, count, padded values)* */
static double attributes_size(const Layout *layout, int variable) {
    double size = TAG_SIZE + layout->count_size;
    char name[NC_MAX_NAME + 1];
    for (int i = 0; nc_inq_attname(layout->file, variable, i, name) == NC_NOERR; i++) {
        nc_type type = NC_NAT;
        size_t length = 0;
        nc_inq_att(layout->file, variable, name, &type, &length);
        size += name_size(layout, name) + TAG_SIZE + layout->count_size +
                padded((double)length * type_size(layout, type));
    }
    return size;
}

/* header = signature, records, tag, count, (name, length)*, attributes,
 *          tag, count, (name, rank, dimension*, attributes, type, size, offset)* */
static double header_size(const Layout *layout) {
    double size = 3 * (TAG_SIZE + layout->count_size) + attributes_size(layout, NC_GLOBAL);
    char name[NC_MAX_NAME + 1];
    for (int i = 0; nc_inq_dimname(layout->file, i, name) == NC_NOERR; i++)
        size += name_size(layout, name) + layout->count_size;
    for (int i = 0, rank = 0;
         nc_inq_var(layout->file, i, name, NULL, &rank, NULL, NULL) == NC_NOERR; i++)
        size += name_size(layout, name) + (rank + 2.0) * layout->count_size +
                attributes_size(layout, i) + TAG_SIZE + layout->offset_size;
    return size;
}

/* The fixed variables come first, and then the records, each with one item of every other variable.
 * Each piece is padded, unless it is the only one in a record. The last need not be. */
static double data_size(const Layout *layout) {
    int unlimited = -1, rank = 0, in_record = 0, axes[NC_MAX_VAR_DIMS];
    size_t records = 0;
    nc_inq_unlimdim(layout->file, &unlimited);
    nc_inq_dimlen(layout->file, unlimited, &records);
    double sums[2] = {0}, paddings[2] = {0}; /* of the fixed variables, and of a record */
    for (int i = 0; nc_inq_varndims(layout->file, i, &rank) == NC_NOERR && rank <= NC_MAX_VAR_DIMS;
         i++) {
        nc_type type = NC_NAT;
        nc_inq_var(layout->file, i, NULL, &type, NULL, axes, NULL);
        int is_in_record = rank > 0 && axes[0] == unlimited;
        double bytes = type_size(layout, type);
        for (int axis = is_in_record; axis < rank; axis++) {
            size_t length = 0;
            nc_inq_dimlen(layout->file, axes[axis], &length);
            bytes *= (double)length;
        }
        sums[is_in_record] += padded(bytes);
        paddings[is_in_record] = padded(bytes) - bytes;
        in_record += is_in_record;
    }
    if (records == 0 || in_record == 0)
        return sums[0] - paddings[0];
    return sums[0] + (double)records * sums[1] -
           (in_record == 1 ? (double)records : 1) * paddings[1];
}

int64_t classic_least_bytes(int file) {
    int format = 0;
    nc_inq_format(file, &format);
    if (format != NC_FORMAT_CLASSIC && format != NC_FORMAT_64BIT_OFFSET && format != NC_FORMAT_CDF5)
        return 0;
    Layout layout = {file, format == NC_FORMAT_CDF5 ? 8 : 4, format == NC_FORMAT_CLASSIC ? 4 : 8};
    return (int64_t)fmin(header_size(&layout) + data_size(&layout), 0x1p62);
}
