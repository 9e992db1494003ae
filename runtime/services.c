#include "runtime/services.h"

#include "backends/cpu/store.h"
#include "runtime/api.h"
#include "runtime/run.h"

static OwnedArray *allocate(lk_run *run, int64_t bytes) {
    Buffer *buffer = store_take(run->engine->machine->store, &run->error, bytes, "an array");
    return buffer_keep(buffer, (lk_view){LK_U8, 1, {bytes}, NULL});
}

const Services SERVICES = {run_execute_on, run_check_arguments, cpu_new, cpu_steps_in_one_pass,
                           allocate,       api_report};
