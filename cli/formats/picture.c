/* Reading PNG files, through libpng, which reports a fault by a long jump. */
#include "cli/formats/picture.h"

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
    const lk_port *parameter;
    unsigned white;  /* the greatest value of a sample that is read */
    lk_view samples; /* the bytes of the whole picture */
} Picture;

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static png_voidp allocate_for_png(png_structp png, png_alloc_size_t bytes) {
    return allocate(bytes, "the picture ", ((const Picture *)png_get_mem_ptr(png))->path);
}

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

/* A colour picture still comes as three samples a pixel. */
static void ask_for_greys(Picture *picture) {
    png_structp png = picture->png;
    if (png_get_color_type(png, picture->info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(png);
        picture->white = UINT8_MAX;
    } else {
        picture->white = (1U << png_get_bit_depth(png, picture->info)) - 1;
        png_set_packing(png); /* a byte for each sample of 1, 2 or 4 bits, unscaled */
    }
    png_set_strip_alpha(png);
}

/* Alpha is as the file has it, unless the parameter's last extent is written as 3 or 4. */
static void ask_for_colours(Picture *picture) {
    png_structp png = picture->png;
    const char *last = strrchr(picture->parameter->declared, ',');
    char *end = NULL;
    long channels = last ? strtol(last + 1, &end, 10) : 0;
    if (end && end[strspn(end, " ")] != ']')
        channels = 0;
    picture->white = png_get_bit_depth(png, picture->info) == 16 ? UINT16_MAX : UINT8_MAX;
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    if (channels == 3)
        png_set_strip_alpha(png);
    if (channels == 4)
        png_set_add_alpha(png, picture->white, PNG_FILLER_AFTER);
}

/* Reads every sample, as one or two bytes. */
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
    if (picture->parameter->rank == 3)
        ask_for_colours(picture);
    else
        ask_for_greys(picture);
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

/* Packs each `channels` samples into one value, in place and in this machine's byte order. Three
 * become grey by the weights of ITU-R BT.601. */
static void pack_values(const Picture *picture, int64_t count, int channels, int size,
                        bool as_bool) {
    void *samples = picture->samples.data;
    for (int64_t i = 0; i < count; i++) {
        unsigned value = sample_at(samples, i * channels, size);
        if (channels == 3)
            value = (299 * value + 587 * sample_at(samples, i * 3 + 1, size) +
                     114 * sample_at(samples, i * 3 + 2, size) + 500) /
                    1000;
        if (as_bool && value == picture->white)
            value = 1;
        if (size == 1)
            ((uint8_t *)samples)[i] = (uint8_t)value;
        else
            ((uint16_t *)samples)[i] = (uint16_t)value;
    }
}

static bool convert_samples(const Picture *picture, Stored *stored, lk_view *array) {
    lk_type type = picture->parameter->type;
    bool is_colour = picture->parameter->rank == 3;
    int channels = png_get_channels(picture->png, picture->info);
    int size = png_get_bit_depth(picture->png, picture->info) / 8;
    *stored = (Stored){
        .path = picture->path,
        .encoding = {.kind = 'u', .size = size},
        .white = picture->white,
        .rank = is_colour ? 3 : 2,
        .shape = {picture->samples.shape[0], png_get_image_width(picture->png, picture->info),
                  is_colour ? channels : 0},
    };
    *array = stored_view(stored, type);
    pack_values(picture, array_count(array), is_colour ? 1 : channels, size, type == LK_BOOL);
    return array_allocate(array, picture->path) &&
           stored_convert(stored, picture->samples.data, 0, array_count(array), array);
}

bool picture_read(FILE *file, const char *path, const lk_port *parameter, Stored *stored,
                  lk_view *array) {
    Picture picture = {.file = file, .path = path, .parameter = parameter};
    picture.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &picture, on_read_error,
                                           ignore_warning, &picture, allocate_for_png, NULL);
    picture.info = png_create_info_struct(picture.png);
    bool read = (picture.info || SYSTEM_FAULT("read", path)) && read_samples(&picture) &&
                convert_samples(&picture, stored, array);
    png_destroy_read_struct(&picture.png, &picture.info, NULL);
    array_free(&picture.samples);
    return read;
}
