/* NumPy's spellings of a type of number, such as '<f4', '<f', 'float32' and 'single'. */
#pragma once

#include "cli/formats/element.h"

/* Returns false, with no fault, for anything but a real number or a boolean. The encoding's kind is
 * then 'c' for a complex number. */
bool dtype_parse(const char *text, Encoding *encoding);
