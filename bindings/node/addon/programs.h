/* The engine, and compiling. src/addon.ts gives each function's signature. */
#ifndef NODE_PROGRAMS_H
#define NODE_PROGRAMS_H

#include <lockstep.h>
#include <node_api.h>

/* The one engine of the process, which worker threads share. It throws if it cannot be made. */
lk_engine *shared_engine(napi_env env);

/* Finds a program's plan by its name, or its last plan for anything but a string. */
lk_plan *find_plan(napi_env env, napi_value program, napi_value name);

napi_value js_compile(napi_env env, napi_callback_info info);
napi_value js_plans(napi_env env, napi_callback_info info);

#endif
