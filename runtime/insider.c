#include "runtime/insider.h"

#include "cpu/cpu.h"
#include "cpu/store.h"
#include "runtime/api.h"

static Kept *allocate(lk_run *run, int64_t bytes) {
    Buffer *buffer = store_take(run->engine->machine->store, &run->error, bytes, "an array");
    return buffer_keep(buffer, (lk_view){LK_U8, 1, {bytes}, NULL});
}

const Insider *lk_private_insider(void) {
    static const Insider insider = {LK_VERSION, run_execute_on, run_check_arguments,
                                    cpu_new,    allocate,       api_report};
    return &insider;
}
