/* The addon's entry: a thin Node-API layer over lockstep.h. src/addon.ts describes it. */
#include "background.h"
#include "convert.h"
#include "handles.h"
#include "programs.h"
#include "runs.h"
#include "traces.h"

static const napi_property_descriptor FUNCTIONS[] = {
    {.utf8name = "compile", .method = js_compile},
    {.utf8name = "plans", .method = js_plans},
    {.utf8name = "createRun", .method = js_create_run},
    {.utf8name = "setArguments", .method = js_set_arguments},
    {.utf8name = "resultShape", .method = js_result_shape},
    {.utf8name = "setOutput", .method = js_set_output},
    {.utf8name = "execute", .method = js_execute},
    {.utf8name = "cancel", .method = js_cancel},
    {.utf8name = "result", .method = js_result},
    {.utf8name = "report", .method = js_report},
    {.utf8name = "accountRun", .method = js_account_run},
    {.utf8name = "arrayShape", .method = js_array_shape},
    {.utf8name = "readArray", .method = js_read_array},
    {.utf8name = "preferHugePages", .method = js_prefer_huge_pages},
    {.utf8name = "holdsLargeWholes", .method = js_holds_large_wholes},
    {.utf8name = "createTrace", .method = js_create_trace},
    {.utf8name = "traceParameter", .method = js_trace_parameter},
    {.utf8name = "traceConstant", .method = js_trace_constant},
    {.utf8name = "traceCall", .method = js_trace_call},
    {.utf8name = "traceResult", .method = js_trace_result},
    {.utf8name = "finishTrace", .method = js_finish_trace},
    {.utf8name = "free", .method = js_free},
    {.utf8name = "heldBytes", .method = js_held_bytes},
};

NAPI_MODULE_INIT() {
    if (!handles_set_up(env) || !background_set_up(env, exports)) {
        napi_throw_error(env, NULL, "the Lockstep addon could not be set up");
        return NULL;
    }
    napi_define_properties(env, exports, sizeof FUNCTIONS / sizeof FUNCTIONS[0], FUNCTIONS);
    return exports;
}
