/* The tracing API. Its values cross into JavaScript as their indices. See src/addon.ts. */
#ifndef NODE_TRACES_H
#define NODE_TRACES_H

#include <node_api.h>

napi_value js_create_trace(napi_env env, napi_callback_info info);
napi_value js_trace_parameter(napi_env env, napi_callback_info info);
napi_value js_trace_constant(napi_env env, napi_callback_info info);
napi_value js_trace_call(napi_env env, napi_callback_info info);
napi_value js_trace_result(napi_env env, napi_callback_info info);
napi_value js_finish_trace(napi_env env, napi_callback_info info);

#endif
