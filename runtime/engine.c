#include "runtime/engine.h"

#include <string.h>

#include "base/memory.h"
#include "runtime/api.h"
#include "runtime/bridge.h"

enum { MOST_THREADS = 4096 };

/* Moves a text into `room`, and returns the room after it. */
static char *keep_text(const char **text, char *room) {
    if (!*text)
        return room;
    char *end = stpcpy(room, *text);
    *text = room;
    return end + 1;
}

lk_status lk_engine_create(const lk_engine_options *options, lk_engine **engine) {
    API_REQUIRE(engine);
    *engine = NULL;
    lk_engine_options own;
    if (api_take_struct(&own, sizeof own, options))
        return LK_ERROR_USAGE;
    if (own.threads < 0 || own.threads > MOST_THREADS)
        return api_fail(LK_ERROR_USAGE, "an engine may have up to %d threads, not %d", MOST_THREADS,
                        own.threads);

    size_t texts =
        (own.cache_path ? strlen(own.cache_path) : 0) + (own.adapter ? strlen(own.adapter) : 0) + 2;
    lk_engine *made = memory_new(sizeof *made + texts);
    if (!made)
        return api_out_of_memory();
    keep_text(&own.adapter, keep_text(&own.cache_path, (char *)(made + 1)));
    *made = (lk_engine){1, own, .jit = jit_new(&own)};
    made->machine = made->jit ? machine_new(&own, jit_provider(made->jit)) : NULL;
    if (!made->machine) {
        lk_engine_free(made);
        return api_out_of_memory();
    }
    *engine = made;
    return LK_OK;
}

lk_engine *engine_hold(lk_engine *engine) {
    atomic_fetch_add(&engine->holders, 1);
    return engine;
}

void lk_engine_free(lk_engine *engine) {
    if (!engine || atomic_fetch_sub(&engine->holders, 1) > 1)
        return;
    gpu_close(engine->gpu);
    machine_free(engine->machine);
    jit_free(engine->jit);
    memory_free(engine);
}
