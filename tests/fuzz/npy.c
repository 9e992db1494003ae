/* Fuzzes the .npy reader. What it accepts must come back unchanged when written and read again. */
#include <string.h>

#include "cli/array.h"
#include "cli/formats/npy.h"
#include "tests/fuzz/target.h"

enum { MOST_ELEMENTS = 1 << 16 };

/* The array must be freed either way. */
static bool read_array(const void *bytes, size_t size, lk_type type, lk_view *array) {
    FILE *file = fmemopen((void *)bytes, size, "rb");
    Stored stored;
    bool read = file && npy_read_header(file, "input.npy", &stored);
    if (read) {
        *array = stored_view(&stored, type);
        read = array_count(array) <= MOST_ELEMENTS && array_allocate(array, stored.path) &&
               npy_read_data(file, &stored, array);
    }
    if (file)
        fclose(file);
    return read;
}

static void check_round_trip(const lk_view *array) {
    static char bytes[sizeof(NpyHeader) + MOST_ELEMENTS * sizeof(double[2])];
    NpyHeader header = npy_header(array);
    size_t size = array_bytes(array);
    memcpy(bytes, header.bytes, header.length);
    memcpy(bytes + header.length, array->data, size);
    lk_view again = {0};
    REQUIRE(read_array(bytes, header.length + size, array->type, &again), "a written file");
    REQUIRE(again.rank == array->rank, "the rank changed");
    REQUIRE(memcmp(again.shape, array->shape, sizeof again.shape) == 0, "the shape changed");
    REQUIRE(memcmp(again.data, array->data, size) == 0, "the elements changed");
    array_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The length picks the type that it is converted to, so that an input is a plain file. */
    lk_view array = {0};
    if (read_array(data, size, (lk_type)(size % (LK_C128 + 1)), &array))
        check_round_trip(&array);
    array_free(&array);
    return 0;
}
