/* A plan's kernels as text, at each stage of their compilation. */
#include <string.h>

#include "backends/cpu/cpu.h"
#include "base/memory.h"
#include "ir/print.h"
#include "runtime/api.h"
#include "runtime/diagnostic.h"
#include "runtime/gpu.h"

typedef struct Listing {
    lk_run *run;
    lk_listing kind;
    const char *target;
    char **text;
} Listing;

static void list(void *context) {
    const Listing *listing = context;
    lk_run *run = listing->run;
    Text text = {.arena = &run->scratch};
    FunctionList functions = {0};
    if (listing->kind == LK_LISTING_GRAPH)
        list_graphs(run, &text);
    else
        functions = plan_functions(&run->scratch, run->plan->function);
    FOR_EACH (function, functions) {
        if ((*function)->is_kernel && listing->kind == LK_LISTING_WGSL)
            gpu_list(run, &text, *function);
        else if ((*function)->is_kernel)
            jit_list(&text, *function, cpu_code_options(&run->options), listing->kind,
                     listing->target);
        else if (listing->kind == LK_LISTING_IR)
            print_function(&text, *function, NULL, NULL);
        text_add(&text, "%s", text.length ? "\n" : "");
    }
    *listing->text = memcpy(error_need(&run->error, memory_new(text.length + 1)),
                            text_string(&text), text.length);
}

lk_status lk_run_listing(lk_run *run, lk_listing listing, const char *target, char **text) {
    API_REQUIRE(text);
    *text = NULL;
    API_REQUIRE(run);
    if ((unsigned)listing > LK_LISTING_GRAPH || run->is_started)
        return api_fail(
            LK_ERROR_USAGE,
            "lk_run_listing: the listing is not one of lk_listing, or the run is under way");
    lk_status status = listing == LK_LISTING_GRAPH ? run_check_arguments(run, false) : LK_OK;
    return status ? status : run_try(run, list, &(Listing){run, listing, target, text});
}
