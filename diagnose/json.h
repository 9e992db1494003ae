/* Short ways to build a report with cJSON. Each part hangs from the root from the start, so the
 * root's owner can free all of it after a throw. */
#pragma once

#include <cJSON.h>

#include "base/text.h"

typedef struct Json {
    cJSON *item;
    Arena *arena;
} Json;

/* Each adds a member to an object, or with a null name an item to an array. They throw. */
Json json_object(Json parent, const char *name);
Json json_array(Json parent, const char *name);
void json_number(Json parent, const char *name, double value);
void json_flag(Json parent, const char *name, bool value);
void json_string(Json parent, const char *name, const char *value); /* null for a null one */

/* One line, in the arena. */
const char *json_print(Json json);
