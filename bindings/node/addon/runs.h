/* Runs, and the arrays that they leave. src/addon.ts gives each function's signature. */
#ifndef NODE_RUNS_H
#define NODE_RUNS_H

#include <node_api.h>

napi_value js_create_run(napi_env env, napi_callback_info info);
napi_value js_set_arguments(napi_env env, napi_callback_info info);
napi_value js_result_shape(napi_env env, napi_callback_info info);
napi_value js_set_output(napi_env env, napi_callback_info info);
napi_value js_execute(napi_env env, napi_callback_info info);
napi_value js_cancel(napi_env env, napi_callback_info info);
napi_value js_result(napi_env env, napi_callback_info info);
napi_value js_report(napi_env env, napi_callback_info info);
napi_value js_account_run(napi_env env, napi_callback_info info);
napi_value js_array_shape(napi_env env, napi_callback_info info);
napi_value js_read_array(napi_env env, napi_callback_info info);
napi_value js_prefer_huge_pages(napi_env env, napi_callback_info info);
napi_value js_holds_large_wholes(napi_env env, napi_callback_info info);

#endif
