/* HDF5 files, with types as h5py writes them. */
#pragma once

#include "cli/formats/driver.h"

extern const Driver hdf5_driver;

/* Comes before any other use of HDF5, even through netCDF. */
void hdf5_start(void);
bool hdf5_is_netcdf(Handle file);
