/* The routines that shaders call, where WGSL's own are missing or mean something else. */
#pragma once

#include "base/text.h"

/* Appends the definition of a routine whose name is lk_NAME_TYPE. */
void library_define(Text *text, const char *name);
