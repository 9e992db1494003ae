/* NetCDF files: read in any format by the CF conventions, and written as netCDF-4. */
#pragma once

#include "cli/formats/driver.h"

extern const Driver netcdf_driver;
