#include "backends/webgpu/results.h"

#include <string.h>

#include "backends/webgpu/built_ins.h"
#include "backends/webgpu/resident.h"
#include "base/clock.h"
#include "base/memory.h"

enum { SMALL_RESULT_BYTES = 1 << 20 }; /* come back with the last submit, wanted or not */
static const double SALVAGE_SECONDS = 5;

static Download download_of_deferred(Launcher *launcher) {
    Deferred *deferred = launcher->deferred;
    return download_of(launcher_deferred(launcher), LK_I64, 0, deferred->entries.count,
                       deferred->values);
}

typedef LIST(Download) Downloads;

static void add_download(Launcher *launcher, Downloads *downloads, Readback readback) {
    Value *value = readback.from;
    PUSH(&launcher->scratch, *downloads,
         (Download){launch_in_order(launcher, value, 0, value_elements(value)), 0,
                    value_bytes(value), readback.into});
}

/* Returns where its elements must go now, or null if they can wait. */
static void *place_result(Launcher *launcher, Result *result) {
    Value *value = result->value;
    lk_view view = result->view;
    if (view.data)
        return view.data;
    if (value->owned) {
        result->owned = owned_hold(value->owned);
        return NULL;
    }
    if (value->host || !value->storage) {
        view.data = error_need(launcher->error, memory_new((size_t)view_bytes(&view)));
        result->owned = owned_from_heap(launcher->error, view);
        return view.data;
    }
    result->owned =
        kept_on_device(launcher->device, launch_in_order(launcher, value, 0, value_elements(value)),
                       view, launcher->error);
    return view_bytes(&view) <= SMALL_RESULT_BYTES
               ? kept_host_memory(result->owned, launcher->error)
               : NULL;
}

OwnedArray *stack_items(Launcher *launcher, Value *const *items, int count, lk_view view) {
    const char *what = "the items that the plan emits";
    int64_t each = value_elements(items[0]);
    launcher_begin_batch(launcher);
    launcher_begin_step(launcher, NULL);
    Buffer *all = launcher_borrow_packed(launcher, view.type, count * each, what, NOWHERE);
    for (int i = 0; i < count; i++) {
        if (encoder_is_full(&launcher->encoder))
            encoder_submit(&launcher->encoder);
        launcher_input(launcher, items[i], what, NOWHERE);
        launch_placement(launcher, items[i], all, i * each);
    }
    OwnedArray *owned = kept_on_device(launcher->device, all, view, launcher->error);
    launcher_end_step(launcher);
    return owned;
}

void fetch_results(Launcher *launcher, Result *results, int count) {
    Downloads downloads = {0};
    for (int i = 0; i < count; i++) {
        Value *value = results[i].value;
        void *into = value ? place_result(launcher, &results[i]) : NULL;
        if (!into || value_elements(value) == 0)
            continue;
        if (value->host)
            memcpy(into, value->host, (size_t)value_bytes(value));
        else
            add_download(launcher, &downloads, (Readback){value, into});
    }
    for (int i = 0; i < launcher->backend->queue->readback_count; i++)
        add_download(launcher, &downloads, launcher->backend->queue->readbacks[i]);
    if (launcher->deferred->entries.count)
        PUSH(&launcher->scratch, downloads, download_of_deferred(launcher));
    if (downloads.count || launcher->has_unseen_work)
        launcher_read(launcher, downloads.items, downloads.count);
    launcher_end_step(launcher);
}

int64_t salvage_readbacks(Launcher *launcher) {
    Encoder *encoder = &launcher->encoder;
    encoder->stop = NULL;
    encoder->deadline = clock_seconds() + SALVAGE_SECONDS;
    encoder->timestamps = NULL;
    encoder_forget_transfer(encoder);
    Downloads downloads = {0};
    for (int i = 0; i < launcher->backend->queue->readback_count; i++) {
        Readback readback = launcher->backend->queue->readbacks[i];
        if (readback.from->storage || readback.from->owned)
            add_download(launcher, &downloads, readback);
    }
    if (launcher->deferred->entries.count)
        PUSH(&launcher->scratch, downloads, download_of_deferred(launcher));
    return launcher_settle(launcher, downloads.items, downloads.count)
               ? launcher->launched[launcher->seen.last_step].steps_before
               : launcher->next_number;
}
