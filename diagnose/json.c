#include "diagnose/json.h"

#include <string.h>

static Json attach(Json parent, const char *name, cJSON *item) {
    if (!(name ? cJSON_AddItemToObject(parent.item, name, item)
               : cJSON_AddItemToArray(parent.item, item))) {
        cJSON_Delete(item);
        item = NULL;
    }
    return (Json){error_need(parent.arena->error, item), parent.arena};
}

Json json_object(Json parent, const char *name) {
    return attach(parent, name, cJSON_CreateObject());
}

Json json_array(Json parent, const char *name) {
    return attach(parent, name, cJSON_CreateArray());
}

void json_number(Json parent, const char *name, double value) {
    attach(parent, name, cJSON_CreateNumber(value));
}

void json_flag(Json parent, const char *name, bool value) {
    attach(parent, name, cJSON_CreateBool(value));
}

void json_string(Json parent, const char *name, const char *value) {
    attach(parent, name, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

const char *json_print(Json json) {
    for (int size = 1 << 14;; size *= 4) {
        char *text = arena_alloc(json.arena, (size_t)size);
        if (cJSON_PrintPreallocated(json.item, text, size - 2, false))
            return strncat(text, "\n", 2);
        if (size >= 1 << 28)
            error_need(json.arena->error, NULL);
    }
}
