/* cmocka, and assertions about the API's statuses that show its message when they fail. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lockstep.h"

#define expect_ok(call) expect_status(call, LK_OK, "")

/* The message must hold `phrase`. */
#define expect_status(call, expected, phrase)                                                      \
    do {                                                                                           \
        lk_status status_ = (call);                                                                \
        if (status_ != (expected) || !strstr(lk_last_error(), phrase))                             \
            fail_msg("%s gave %s: %s", #call, lk_status_name(status_), lk_last_error());           \
    } while (0)
