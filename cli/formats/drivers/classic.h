/* The length of a netCDF file in one of the classic formats. The library does not check it, and
 * reads zeros past the end of a file that was cut short. */
#pragma once

#include <stdint.h>

/* The fewest bytes that hold the header and the data of an open file; 0 for netCDF-4. */
int64_t classic_least_bytes(int file);
