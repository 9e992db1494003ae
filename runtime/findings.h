/* What a diagnostic found, behind the public handle: one finished text for each format. */
#pragma once

#include "base/error.h"

enum { FORMAT_COUNT = LK_FORMAT_ROOFLINE + 1 };

/* By lk_format. A format that the findings do not have is null. */
typedef struct Texts {
    const char *of[FORMAT_COUNT];
} Texts;

/* Copies the texts. Throws when memory runs out. */
lk_findings *findings_new(Error *error, Texts texts);
