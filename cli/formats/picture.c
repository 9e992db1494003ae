/* PNG files, through libpng, which reports a fault by a long jump. */
#include "cli/formats/picture.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/memory.h"

/* All that must be freed after a jump. */
typedef struct Picture {
    FILE *file;
    const char *path;
    png_structp png;
    png_infop info;
    unsigned white;  /* the greatest value of a sample that is read */
    lk_view samples; /* bytes: the whole picture when reading, and one row when writing */
} Picture;

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static png_voidp allocate_for_png(png_structp png, png_alloc_size_t bytes) {
    return allocate(bytes, "the picture ", ((const Picture *)png_get_mem_ptr(png))->path);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static void on_read_error(png_structp png, png_const_charp message) {
    const Picture *picture = png_get_error_ptr(png);
    if (feof(picture->file))
        fault_record(EXIT_FAULT, "%s is truncated: it ends inside its picture", picture->path);
    else
        fault_record(EXIT_FAULT, "%s is a damaged PNG file: %s", picture->path, message);
    png_longjmp(png, 1);
}

/* Keeps a small file that claims vast rows from having libpng allocate them. */
static bool is_long_enough(const Picture *picture) {
    enum { BEST_DEFLATE_RATIO = 1032 };
    double bytes = (double)png_get_rowbytes(picture->png, picture->info) *
                   png_get_image_height(picture->png, picture->info);
    struct stat status;
    return fstat(fileno(picture->file), &status) != 0 || !S_ISREG(status.st_mode) ||
           bytes <= (double)status.st_size * BEST_DEFLATE_RATIO ||
           FAULT("%s is truncated: it ends inside its picture", picture->path);
}

/* Reads every pixel as one grey sample or three colour samples, of one or two bytes each. */
static bool read_samples(Picture *picture) {
    png_structp png = picture->png;
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, picture->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Metadata of any size is skipped. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_chunk_malloc_max(png, 0);
    png_read_info(png, picture->info);
    if (!is_long_enough(picture))
        return false;
    if (png_get_color_type(png, picture->info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(png);
        picture->white = UINT8_MAX;
    } else {
        picture->white = (1U << png_get_bit_depth(png, picture->info)) - 1;
        png_set_packing(png); /* a byte for each sample of 1, 2 or 4 bits, unscaled */
    }
    png_set_strip_alpha(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, picture->info);

    int64_t height = png_get_image_height(png, picture->info);
    int64_t pitch = (int64_t)png_get_rowbytes(png, picture->info);
    picture->samples = (lk_view){.type = LK_U8, .rank = 2, .shape = {height, pitch}};
    if (!array_allocate(&picture->samples, picture->path))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < height; y++)
            png_read_row(png, (png_bytep)picture->samples.data + y * pitch, NULL);
    png_read_end(png, NULL);
    return true;
}

static unsigned sample_at(const unsigned char *samples, int64_t index, int size) {
    return size == 1 ? samples[index] : (unsigned)samples[2 * index] << 8 | samples[2 * index + 1];
}

/* Packs the samples into one grey value a pixel, in place and in this machine's byte order. Colours
 * are weighted as in ITU-R BT.601. */
static void pack_greys(const Picture *picture, int64_t pixels, int size, bool as_bool) {
    void *samples = picture->samples.data;
    int channels = png_get_channels(picture->png, picture->info);
    for (int64_t i = 0; i < pixels; i++) {
        unsigned grey = sample_at(samples, i * channels, size);
        if (channels == 3)
            grey = (299 * grey + 587 * sample_at(samples, i * 3 + 1, size) +
                    114 * sample_at(samples, i * 3 + 2, size) + 500) /
                   1000;
        if (as_bool && grey == picture->white)
            grey = 1;
        if (size == 1)
            ((uint8_t *)samples)[i] = (uint8_t)grey;
        else
            ((uint16_t *)samples)[i] = (uint16_t)grey;
    }
}

static bool convert_samples(const Picture *picture, lk_type type, Stored *stored, lk_view *array) {
    int size = png_get_bit_depth(picture->png, picture->info) / 8;
    *stored = (Stored){
        .path = picture->path,
        .encoding = {.kind = 'u', .size = size},
        .white = picture->white,
        .rank = 2,
        .shape = {picture->samples.shape[0], png_get_image_width(picture->png, picture->info)},
    };
    *array = stored_view(stored, type);
    pack_greys(picture, array_count(array), size, type == LK_BOOL);
    return array_allocate(array, picture->path) &&
           stored_convert(stored, picture->samples.data, 0, array_count(array), array);
}

bool picture_read(FILE *file, const char *path, lk_type type, Stored *stored, lk_view *array) {
    Picture picture = {.file = file, .path = path};
    picture.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &picture, on_read_error,
                                           ignore_warning, &picture, allocate_for_png, NULL);
    picture.info = png_create_info_struct(picture.png);
    bool read = (picture.info || SYSTEM_FAULT("read", path)) && read_samples(&picture) &&
                convert_samples(&picture, type, stored, array);
    png_destroy_read_struct(&picture.png, &picture.info, NULL);
    array_free(&picture.samples);
    return read;
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Evenly spaced colours, with straight lines between them. */
static const struct {
    int count;
    png_color stops[9];
} colour_maps[] = {
    [COLOURS_VIRIDIS] = {9,
                         {{68, 1, 84},
                          {71, 45, 123},
                          {59, 82, 139},
                          {44, 114, 142},
                          {33, 145, 140},
                          {40, 174, 128},
                          {94, 201, 98},
                          {173, 220, 48},
                          {253, 231, 37}}},
    [COLOURS_GREY] = {2, {{0, 0, 0}, {255, 255, 255}}},
};

static const png_color not_a_number = {255, 0, 0};

static double value_at(const lk_view *array, int64_t index) {
    Encoding encoding = encoding_of(array->type);
    return (double)element_decode(encoding, (const char *)array->data + index * encoding.size);
}

static void fit_range(const lk_view *array, Colouring *colouring) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0, count = array_count(array); i < count; i++) {
        double value = value_at(array, i);
        if (isfinite(value)) {
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
    }
    colouring->low = low <= high ? low : 0;
    colouring->high = low <= high ? high : 0;
}

static png_byte blend(png_byte from, png_byte to, double share) {
    return (png_byte)lrint(from + (to - from) * share);
}

static png_color colour_of(double value, Colouring colouring) {
    if (isnan(value))
        return not_a_number;
    /* Halved, so that the widest range does not overflow. */
    double share = (value / 2 - colouring.low / 2) / (colouring.high / 2 - colouring.low / 2);
    int last = colour_maps[colouring.map].count - 1;
    double position = share > 0 ? fmin(share, 1) * last : 0;
    int stop = position < last ? (int)position : last - 1;
    const png_color *from = &colour_maps[colouring.map].stops[stop], *to = from + 1;
    position -= stop;
    return (png_color){blend(from->red, to->red, position), blend(from->green, to->green, position),
                       blend(from->blue, to->blue, position)};
}

static void on_write_error(png_structp png, png_const_charp message) {
    const Picture *picture = png_get_error_ptr(png);
    if (ferror(picture->file))
        fault_record_system("write", picture->path);
    else
        fault_record(EXIT_FAULT, "cannot write %s: %s", picture->path, message);
    png_longjmp(png, 1);
}

static void write_row(const Picture *picture, const lk_view *array, int64_t y,
                      const Colouring *colouring) {
    png_color *row = picture->samples.data;
    for (int64_t x = 0; x < array->shape[1]; x++)
        row[x] = colour_of(value_at(array, y * array->shape[1] + x), *colouring);
    png_write_row(picture->png, picture->samples.data);
}

static bool write_rows(const Picture *picture, const lk_view *array, const Colouring *colouring) {
    png_structp png = picture->png;
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, picture->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, picture->info, (png_uint_32)array->shape[1], (png_uint_32)array->shape[0], 8,
                 PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, picture->info);
    for (int64_t y = 0; y < array->shape[0]; y++)
        write_row(picture, array, y, colouring);
    png_write_end(png, NULL);
    return true;
}

bool picture_write(FILE *file, const char *path, const lk_view *array, Colouring colouring) {
    if (array_count(array) == 0)
        return FAULT("cannot write %s: a picture cannot have the empty shape %s", path,
                     shape_text(array->rank, array->shape).text);
    if (colouring.low == colouring.high)
        fit_range(array, &colouring);
    Picture picture = {
        .file = file,
        .path = path,
        .samples = {.type = LK_U8, .rank = 2, .shape = {array->shape[1], sizeof(png_color)}},
    };
    picture.png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, &picture, on_write_error,
                                            ignore_warning, &picture, allocate_for_png, NULL);
    picture.info = png_create_info_struct(picture.png);
    bool written = (picture.info || SYSTEM_FAULT("write", path)) &&
                   array_allocate(&picture.samples, path) &&
                   write_rows(&picture, array, &colouring);
    png_destroy_write_struct(&picture.png, &picture.info);
    array_free(&picture.samples);
    return written;
}
