#include "ir/code_key.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "ir/print.h"

CodeKey code_key(Arena *scratch, const Function *kernel, CodeOptions options) {
    Text text = {.arena = scratch};
    text_add(&text, "lanes %d, row groups %d, transposes %d, counts %d, long %d, early %d\n",
             options.lanes, options.row_groups, options.transposes, options.counts,
             kernel->may_run_long, kernel->stores_early);
    print_structure(&text, kernel);
    XXH128_hash_t hash = XXH3_128bits(text_string(&text), strlen(text_string(&text)));
    CodeKey key;
    snprintf(key.digits, sizeof key.digits, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return key;
}
