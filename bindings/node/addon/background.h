/* Executes one run at a time off the JavaScript thread. */
#ifndef NODE_BACKGROUND_H
#define NODE_BACKGROUND_H

#include <node_api.h>

/* Adds start(run), which returns a promise, and stop() to `exports`. */
bool background_set_up(napi_env env, napi_value exports);

#endif
