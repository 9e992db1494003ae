/* Combines many bins at once. Each function works on the elements from `first` up to `end`, and
 * means what ir/sink.h does for one. */
#pragma once

#include "ir/sink.h"

void bins_add(const Array *collector, char *totals, const char *bins, int64_t first, int64_t end);
void bins_add_log(const Array *collector, char *totals, const Records *log, int64_t first,
                  int64_t end);
/* Into a result's elements, which lie `pitch` bytes apart from `address` on. Returns false if a
 * checked sum does not fit. */
bool bins_apply(const Array *collector, char *address, int64_t pitch, const char *bins,
                int64_t first, int64_t end);
