/* Carries values and errors between JavaScript and the library. A function here that returns false
 * or null has thrown. */
#ifndef NODE_CONVERT_H
#define NODE_CONVERT_H

#include <lockstep.h>
#include <node_api.h>

/* The arguments of a call. Those that were not passed are `undefined`. */
typedef struct {
    napi_value at[6];
} Arguments;

Arguments arguments_of(napi_env env, napi_callback_info info);

/* A failed call's error, taken from its thread so that another can report it. */
typedef struct {
    lk_status status;
    char *message;
    int line, column;
} Failure;

Failure failure_take(lk_status status);
/* Makes an Error with `status`, `line` and `column`, and frees the failure. */
napi_value failure_to_error(napi_env env, Failure failure);

/* Throws this thread's last error, unless `status` is LK_OK. */
bool succeeded(napi_env env, lk_status status);
/* Throws a TypeError, and returns false. */
bool misused(napi_env env, const char *message);
/* Throws an Error that says what there was no memory for. */
__attribute__((format(printf, 2, 3))) void out_of_memory(napi_env env, const char *format, ...);

napi_valuetype type_of(napi_env env, napi_value value);
napi_value property(napi_env env, napi_value object, const char *name);
napi_value element(napi_env env, napi_value array, uint32_t index);
uint32_t length_of(napi_env env, napi_value array);
/* Zero for anything but a number. A Boolean is 0 or 1. */
double to_number(napi_env env, napi_value value);
/* The caller frees it. `length` may be null. */
char *to_text(napi_env env, napi_value value, size_t *length);
bool to_type(napi_env env, napi_value name, lk_type *type);
/* Reads `{ type, shape, data }`. The view points into the typed array. */
bool to_view(napi_env env, napi_value array, lk_view *view);
size_t view_bytes(const lk_view *view);

napi_value from_number(napi_env env, double value);
napi_value from_bool(napi_env env, bool value);
/* Null gives `null`. */
napi_value from_text(napi_env env, const char *text);
/* A number or a Boolean; a BigInt for 64 bits, its bits for an f16, and a pair if complex. */
napi_value from_scalar(napi_env env, lk_type type, const void *data);
/* Makes `{ type, shape }`. */
napi_value from_shape(napi_env env, const lk_view *view);
/* Passes a text to a function, and returns what that does. */
napi_value call_with_text(napi_env env, napi_value function, const char *text);
napi_value new_object(napi_env env);
napi_value new_array(napi_env env);

#endif
