/* The module's one symbol. */
#include "cli/formats/drivers/failure.h"
#include "cli/formats/drivers/hdf5_driver.h"
#include "cli/formats/drivers/netcdf_driver.h"

LK_API const Drivers lk_file_drivers = {LK_VERSION, &hdf5_driver, &netcdf_driver, hdf5_is_netcdf,
                                        failure};
