/* Carries values and errors between JavaScript and the library. */
#include "convert.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Arguments arguments_of(napi_env env, napi_callback_info info) {
    Arguments arguments = {0};
    size_t count = sizeof arguments.at / sizeof(napi_value);
    napi_get_cb_info(env, info, &count, arguments.at, NULL, NULL);
    return arguments;
}

Failure failure_take(lk_status status) {
    Failure failure = {.status = status};
    if (status != LK_OK) {
        failure.message = strdup(lk_last_error());
        lk_last_error_cause(&failure.line, &failure.column);
    }
    return failure;
}

napi_value failure_to_error(napi_env env, Failure failure) {
    const char *status = lk_status_name(failure.status);
    napi_value error = NULL;
    napi_create_error(env, NULL, from_text(env, failure.message ? failure.message : status),
                      &error);
    free(failure.message);
    napi_set_named_property(env, error, "status", from_text(env, status));
    if (failure.line > 0) {
        napi_set_named_property(env, error, "line", from_number(env, failure.line));
        napi_set_named_property(env, error, "column", from_number(env, failure.column));
    }
    return error;
}

bool succeeded(napi_env env, lk_status status) {
    if (status != LK_OK)
        napi_throw(env, failure_to_error(env, failure_take(status)));
    return status == LK_OK;
}

bool misused(napi_env env, const char *message) {
    napi_throw_type_error(env, NULL, message);
    return false;
}

void out_of_memory(napi_env env, const char *format, ...) {
    char message[128] = "out of memory for ";
    size_t length = strlen(message);
    va_list values;
    va_start(values, format);
    vsnprintf(message + length, sizeof message - length, format, values);
    va_end(values);
    napi_throw_error(env, NULL, message);
}

napi_valuetype type_of(napi_env env, napi_value value) {
    napi_valuetype type = napi_undefined;
    napi_typeof(env, value, &type);
    return type;
}

napi_value property(napi_env env, napi_value object, const char *name) {
    napi_value value = NULL;
    napi_get_named_property(env, object, name, &value);
    return value;
}

napi_value element(napi_env env, napi_value array, uint32_t index) {
    napi_value value = NULL;
    napi_get_element(env, array, index, &value);
    return value;
}

uint32_t length_of(napi_env env, napi_value array) {
    uint32_t length = 0;
    napi_get_array_length(env, array, &length);
    return length;
}

double to_number(napi_env env, napi_value value) {
    double number = 0;
    bool flag = false;
    if (napi_get_value_double(env, value, &number) == napi_ok)
        return number;
    napi_get_value_bool(env, value, &flag);
    return flag;
}

char *to_text(napi_env env, napi_value value, size_t *length) {
    size_t size = 0;
    if (napi_get_value_string_utf8(env, value, NULL, 0, &size) != napi_ok) {
        misused(env, "expected a string");
        return NULL;
    }
    char *text = malloc(size + 1);
    if (text)
        napi_get_value_string_utf8(env, value, text, size + 1, length);
    else
        out_of_memory(env, "a copy of a string of %zu bytes", size);
    return text;
}

bool to_type(napi_env env, napi_value name, lk_type *type) {
    char text[8] = "";
    napi_get_value_string_utf8(env, name, text, sizeof text, NULL);
    for (*type = LK_F32; *type <= LK_C128; ++*type)
        if (strcmp(text, lk_type_name(*type)) == 0)
            return true;
    return misused(env, "expected the name of an element type");
}

size_t view_bytes(const lk_view *view) {
    size_t bytes = lk_type_size(view->type);
    for (int axis = 0; axis < view->rank; axis++)
        bytes *= (size_t)view->shape[axis];
    return bytes;
}

bool to_view(napi_env env, napi_value array, lk_view *view) {
    static char nothing[sizeof(int64_t)] __attribute__((aligned));
    napi_value shape = property(env, array, "shape"), data = property(env, array, "data");
    *view = (lk_view){.rank = (int)length_of(env, shape)};
    if (!to_type(env, property(env, array, "type"), &view->type))
        return false;
    if (view->rank > LK_MAX_RANK)
        return misused(env, "an array has too many axes");
    for (int axis = 0; axis < view->rank; axis++)
        napi_get_value_int64(env, element(env, shape, axis), &view->shape[axis]);
    if (napi_get_typedarray_info(env, data, NULL, NULL, &view->data, NULL, NULL) != napi_ok ||
        (size_t)to_number(env, property(env, data, "byteLength")) != view_bytes(view))
        return misused(env, "an array's data does not match its shape");
    /* An empty buffer may have no address, which the library would take for a bare shape. */
    if (!view->data)
        view->data = nothing;
    return true;
}

napi_value from_number(napi_env env, double value) {
    napi_value result = NULL;
    napi_create_double(env, value, &result);
    return result;
}

napi_value from_bool(napi_env env, bool value) {
    napi_value result = NULL;
    napi_get_boolean(env, value, &result);
    return result;
}

napi_value from_text(napi_env env, const char *text) {
    napi_value result = NULL;
    if (text)
        napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &result);
    else
        napi_get_null(env, &result);
    return result;
}

static napi_value from_pair(napi_env env, double real, double imaginary) {
    napi_value pair = new_array(env);
    napi_set_element(env, pair, 0, from_number(env, real));
    napi_set_element(env, pair, 1, from_number(env, imaginary));
    return pair;
}

napi_value from_scalar(napi_env env, lk_type type, const void *data) {
    napi_value big = NULL;
    switch (type) {
    case LK_F32: return from_number(env, *(const float *)data);
    case LK_F64: return from_number(env, *(const double *)data);
    case LK_I8: return from_number(env, *(const int8_t *)data);
    case LK_I16: return from_number(env, *(const int16_t *)data);
    case LK_I32: return from_number(env, *(const int32_t *)data);
    case LK_U8: return from_number(env, *(const uint8_t *)data);
    case LK_U16:
    case LK_F16: return from_number(env, *(const uint16_t *)data);
    case LK_U32: return from_number(env, *(const uint32_t *)data);
    case LK_BOOL: return from_bool(env, *(const uint8_t *)data);
    case LK_C64: return from_pair(env, ((const float *)data)[0], ((const float *)data)[1]);
    case LK_C128: return from_pair(env, ((const double *)data)[0], ((const double *)data)[1]);
    case LK_I64: napi_create_bigint_int64(env, *(const int64_t *)data, &big); break;
    case LK_U64: napi_create_bigint_uint64(env, *(const uint64_t *)data, &big); break;
    }
    return big;
}

napi_value from_shape(napi_env env, const lk_view *view) {
    napi_value result = new_object(env), shape = new_array(env);
    for (int axis = 0; axis < view->rank; axis++)
        napi_set_element(env, shape, axis, from_number(env, (double)view->shape[axis]));
    napi_set_named_property(env, result, "type", from_text(env, lk_type_name(view->type)));
    napi_set_named_property(env, result, "shape", shape);
    return result;
}

napi_value call_with_text(napi_env env, napi_value function, const char *text) {
    napi_value argument = from_text(env, text), result = NULL;
    napi_call_function(env, from_text(env, NULL), function, 1, &argument, &result);
    return result;
}

napi_value new_object(napi_env env) {
    napi_value object = NULL;
    napi_create_object(env, &object);
    return object;
}

napi_value new_array(napi_env env) {
    napi_value array = NULL;
    napi_create_array(env, &array);
    return array;
}
