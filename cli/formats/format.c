#include "cli/formats/format.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *extension;
    Format format;
} extensions[] = {
    {".npy", FORMAT_NPY},   {".png", FORMAT_PNG},   {".apng", FORMAT_APNG},  {".h5", FORMAT_HDF5},
    {".hdf5", FORMAT_HDF5}, {".nc", FORMAT_NETCDF}, {".nc4", FORMAT_NETCDF},
};

Format format_of(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof extensions / sizeof *extensions; i++)
        if (strcasecmp(dot, extensions[i].extension) == 0)
            return extensions[i].format;
    return FORMAT_UNKNOWN;
}

bool format_is_picture(Format format) {
    return format == FORMAT_PNG || format == FORMAT_APNG;
}

bool format_is_container(Format format) {
    return format == FORMAT_HDF5 || format == FORMAT_NETCDF;
}

static Location locate(const char *text, bool (*is_file)(const char *path),
                       bool (*has_variables)(const char *path)) {
    Location whole = {0};
    snprintf(whole.path, sizeof whole.path, "%s", text);
    if (is_file(whole.path))
        return whole;
    Location part = whole;
    for (char *colon; (colon = strrchr(part.path, ':'));) {
        *colon = '\0';
        const char *variable = text + (colon - part.path) + 1;
        variable += strspn(variable, "/");
        part.variable = *variable ? variable : NULL;
        if (has_variables(part.path))
            return part;
    }
    return whole;
}

static bool exists(const char *path) {
    return stat(path, &(struct stat){0}) == 0;
}

static bool is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

Location location_of_input(const char *text) {
    return locate(text, exists, is_regular);
}

static bool has_format(const char *path) {
    return format_of(path) != FORMAT_UNKNOWN;
}

static bool names_container(const char *path) {
    return format_is_container(format_of(path));
}

Location location_of_output(const char *text) {
    return locate(text, has_format, names_container);
}
