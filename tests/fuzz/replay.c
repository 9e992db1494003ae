/* Gives each file on the command line to a fuzz target, with no need for libFuzzer. */
#include "tests/fuzz/target.h"

int main(int count, char **paths) {
    static uint8_t data[1 << 16];
    REQUIRE(count > 1, "there are no inputs");
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        REQUIRE(file, paths[i]);
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
