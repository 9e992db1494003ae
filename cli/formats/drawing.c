/* libpng knows nothing of APNG, in which each frame is compressed as a picture of its own. So one
 * writer encodes each frame, and another wraps that one's IDAT chunks for the file. */
#include "cli/formats/drawing.h"

#include <inttypes.h>
#include <math.h>
#include <png.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/element.h"
#include "cli/memory.h"

#define CHUNK(name) ((png_const_bytep)(name))

typedef struct Writer {
    png_structp png;
    png_infop info;
} Writer;

/* All that must be freed after libpng reports a fault, which it does by a long jump. */
typedef struct Canvas {
    Drawing drawing;
    FILE *file;
    jmp_buf on_error;
    Writer outer, encoder;
    int64_t frames, height, width;
    int64_t channels;     /* of the array, or 0 for values to map */
    lk_view row, colours; /* room for one row of each */
    off_t start;          /* of the elements, in their file */
    int64_t frame;
    png_uint_32 sequence; /* the number of the next chunk of animation */
} Canvas;

bool drawing_check(const Drawing *drawing) {
    const lk_view *array = &drawing->array;
    int rank = array->rank - drawing->is_animated;
    int64_t channels = rank == 3 ? array->shape[array->rank - 1] : -1;
    const char *what = drawing->is_animated ? "an animation" : "a picture";
    const char *frames = drawing->is_animated ? "n, " : "";
    if (encoding_of(array->type).kind == 'c')
        return FAULT("cannot write %s: %s is complex; draw its abs(), re() or im(), or use .npy",
                     drawing->path, drawing->result);
    if (rank != 2 && (rank != 3 || array->type != LK_U8))
        return FAULT(
            "cannot write %s: %s needs the shape [%sh, w], or colours as u8[%sh, w, 3 or 4], "
            "but %s has rank %d and type %s; use .npy",
            drawing->path, what, frames, frames, drawing->result, array->rank,
            lk_type_name(array->type));
    if (channels >= 0 && channels != 3 && channels != 4)
        return FAULT("cannot write %s: %s in colour needs a last extent of 3 or 4, but that of %s "
                     "is %" PRId64,
                     drawing->path, what, drawing->result, channels);
    return true;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* Rows are asked for in order, from the first of all. */
static const void *fetch_row(const Canvas *canvas, int64_t index) {
    const Drawing *drawing = &canvas->drawing;
    size_t bytes = array_bytes(&canvas->row);
    if (drawing->array.data)
        return (const char *)drawing->array.data + (size_t)index * bytes;
    if ((index == 0 && fseeko(drawing->elements, canvas->start, SEEK_SET) != 0) ||
        fread(canvas->row.data, 1, bytes, drawing->elements) != bytes)
        png_error(canvas->outer.png, "its values could not be read back");
    return canvas->row.data;
}

static double value_at(const void *row, lk_type type, int64_t x) {
    if (type == LK_F32)
        return ((const float *)row)[x];
    Encoding encoding = encoding_of(type);
    return (double)element_decode(encoding, (const char *)row + x * encoding.size);
}

static void fit_range(Canvas *canvas) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t index = 0; index < canvas->frames * canvas->height; index++) {
        const void *row = fetch_row(canvas, index);
        for (int64_t x = 0; x < canvas->width; x++) {
            double value = value_at(row, canvas->row.type, x);
            low = isfinite(value) && value < low ? value : low;
            high = isfinite(value) && value > high ? value : high;
        }
    }
    canvas->drawing.colouring.low = low <= high ? low : 0;
    canvas->drawing.colouring.high = low <= high ? high : 0;
}

static png_const_bytep colour_row(const Canvas *canvas, int64_t y) {
    const void *row = fetch_row(canvas, canvas->frame * canvas->height + y);
    if (canvas->channels)
        return row;
    Colour *colours = canvas->colours.data;
    for (int64_t x = 0; x < canvas->width; x++)
        colours[x] = colour_of(value_at(row, canvas->row.type, x), canvas->drawing.colouring);
    return canvas->colours.data;
}

/* ---- Writers --------------------------------------------------------------------------------- */

static void on_error(png_structp png, png_const_charp message) {
    Canvas *canvas = png_get_error_ptr(png);
    if (ferror(canvas->file))
        fault_record_system("write", canvas->drawing.path);
    else
        fault_record(EXIT_FAULT, "cannot write %s: %s", canvas->drawing.path, message);
    longjmp(canvas->on_error, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static png_voidp allocate_for_png(png_structp png, png_alloc_size_t bytes) {
    return allocate(bytes, "the picture ", ((const Canvas *)png_get_mem_ptr(png))->drawing.path);
}

static void start_writer(Canvas *canvas, Writer *writer) {
    writer->png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, canvas, on_error, on_warning,
                                            canvas, allocate_for_png, NULL);
    if (!(writer->info = png_create_info_struct(writer->png))) {
        fault_record_system("write", canvas->drawing.path);
        longjmp(canvas->on_error, 1);
    }
    png_set_user_limits(writer->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(writer->png, writer->info, (png_uint_32)canvas->width, (png_uint_32)canvas->height,
                 8, canvas->channels == 4 ? PNG_COLOR_TYPE_RGB_ALPHA : PNG_COLOR_TYPE_RGB,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
}

/* The first frame is the still picture, which a viewer that knows no APNG shows. */
static void take_encoded(png_structp png, png_bytep bytes, size_t count) {
    Canvas *canvas = png_get_io_ptr(png);
    png_structp outer = canvas->outer.png;
    if (!(png_get_io_state(png) & PNG_IO_CHUNK_DATA) ||
        png_get_io_chunk_type(png) != png_get_uint_32(CHUNK("IDAT")))
        return;
    if (canvas->frame == 0) {
        png_write_chunk(outer, CHUNK("IDAT"), bytes, count);
        return;
    }
    png_byte number[4];
    png_save_uint_32(number, canvas->sequence++);
    png_write_chunk_start(outer, CHUNK("fdAT"), (png_uint_32)(sizeof number + count));
    png_write_chunk_data(outer, number, sizeof number);
    png_write_chunk_data(outer, bytes, count);
    png_write_chunk_end(outer);
}

static void flush_nothing(png_structp png) {
    (void)png;
}

/* acTL = frames, plays (0 for ever) */
static void write_animation_control(const Canvas *canvas) {
    png_byte fields[8] = {0};
    png_save_uint_32(fields, (png_uint_32)canvas->frames);
    png_write_chunk(canvas->outer.png, CHUNK("acTL"), fields, sizeof fields);
}

/* fcTL = sequence, width, height, left, top, seconds as a fraction, disposal, blending (0 to
 * replace) */
static void write_frame_control(Canvas *canvas) {
    png_byte fields[26] = {0};
    png_save_uint_32(fields, canvas->sequence++);
    png_save_uint_32(fields + 4, (png_uint_32)canvas->width);
    png_save_uint_32(fields + 8, (png_uint_32)canvas->height);
    png_save_uint_16(fields + 20, 1);
    png_save_uint_16(fields + 22, (unsigned)canvas->drawing.frame_rate);
    png_write_chunk(canvas->outer.png, CHUNK("fcTL"), fields, sizeof fields);
}

static void write_frame(Canvas *canvas) {
    Writer *encoder = &canvas->encoder;
    start_writer(canvas, encoder);
    png_set_write_fn(encoder->png, canvas, take_encoded, flush_nothing);
    if (canvas->drawing.is_animated)
        write_frame_control(canvas);
    png_write_info(encoder->png, encoder->info);
    for (int64_t y = 0; y < canvas->height; y++)
        png_write_row(encoder->png, colour_row(canvas, y));
    png_write_end(encoder->png, NULL);
    png_destroy_write_struct(&encoder->png, &encoder->info);
}

static bool write_frames(Canvas *canvas) {
    if (setjmp(canvas->on_error))
        return false;
    start_writer(canvas, &canvas->outer);
    if (!canvas->channels && canvas->drawing.colouring.low == canvas->drawing.colouring.high)
        fit_range(canvas);
    png_init_io(canvas->outer.png, canvas->file);
    png_write_info(canvas->outer.png, canvas->outer.info);
    if (canvas->drawing.is_animated)
        write_animation_control(canvas);
    for (; canvas->frame < canvas->frames; canvas->frame++)
        write_frame(canvas);
    png_write_chunk(canvas->outer.png, CHUNK("IEND"), NULL, 0);
    return true;
}

bool drawing_write(const Drawing *drawing, FILE *file) {
    const lk_view *array = &drawing->array;
    if (array_count(array) == 0)
        return FAULT("cannot write %s: a picture cannot have the empty shape %s", drawing->path,
                     shape_text(array->rank, array->shape).text);
    if (!drawing_check(drawing))
        return false;
    const int64_t *shape = array->shape + drawing->is_animated;
    int64_t channels = array->rank - drawing->is_animated == 3 ? shape[2] : 0;
    Canvas canvas = {
        .drawing = *drawing,
        .file = file,
        .frames = drawing->is_animated ? array->shape[0] : 1,
        .height = shape[0],
        .width = shape[1],
        .channels = channels,
        .row = {.type = array->type, .rank = 2, .shape = {shape[1], channels + !channels}},
        .colours = {.type = LK_U8, .rank = 2, .shape = {shape[1], sizeof(Colour)}},
        .start = array->data ? 0 : ftello(drawing->elements),
    };
    bool written = array_allocate(&canvas.row, drawing->path) &&
                   array_allocate(&canvas.colours, drawing->path) && write_frames(&canvas);
    png_destroy_write_struct(&canvas.encoder.png, &canvas.encoder.info);
    png_destroy_write_struct(&canvas.outer.png, &canvas.outer.info);
    array_free(&canvas.row);
    array_free(&canvas.colours);
    return written;
}
