/* Fuzzes the resuming of tests/checkpoint/everything.lk. The index's checksum is put right first,
 * so that a changed index is read. The items are those of one of the kept samples. */
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "checkpoint/format.h"
#include "tests/checkpoint/everything.h"
#include "tests/fuzz/target.h"

enum { MOST_BYTES = 1 << 16 };

static void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
}

static void write_state(const char *path, const uint8_t *data, size_t size) {
    static char bytes[MOST_BYTES];
    Header header = {0};
    memcpy(bytes, data, size);
    memcpy(&header, bytes, sizeof header);
    if (header.index_offset >= sizeof header && header.index_offset <= size) {
        header.index_bytes = size - header.index_offset;
        header.index_checksum = XXH3_64bits(bytes + header.index_offset, header.index_bytes);
        memcpy(bytes, &header, sizeof header);
    }
    write_file(path, bytes, size);
}

static void write_items(const char *path) {
    static char bytes[MOST_BYTES];
    FILE *file = fopen(SOURCE_DIR "/tests/checkpoint/version-1/in-statement.ck.items", "rb");
    REQUIRE(file, "the sample's items");
    write_file(path, bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lk_engine *engine;
    static lk_program *program;
    lk_engine_options options = {sizeof options, 1, .memory_limit = 1 << 28, .no_cache = true};
    if (!engine && lk_engine_create(&options, &engine) == LK_OK)
        program = everything_compile(engine);
    REQUIRE(program, lk_last_error());
    if (size > MOST_BYTES)
        return -1;
    char path[PATH_MAX], items[PATH_MAX];
    snprintf(path, sizeof path, "/dev/shm/lockstep-fuzz-%d", (int)getpid());
    snprintf(items, sizeof items, "/dev/shm/lockstep-fuzz-%d.items", (int)getpid());
    write_state(path, data, size);
    write_items(items);

    lk_run *run = NULL;
    lk_run_options resuming = {.backend = LK_BACKEND_REFERENCE, .timeout = 0.2, .checkpoint = path};
    REQUIRE(everything_run(program, resuming, &run) == LK_OK, lk_last_error());
    REQUIRE(lk_run_execute(run) != LK_ERROR_INTERNAL, lk_last_error());
    lk_run_free(run);
    unlink(path);
    unlink(items);
    return 0;
}
