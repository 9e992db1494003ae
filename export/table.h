/* The object that ties an export together: the table of standalone/table.h, and its functions. */
#pragma once

#include "export/job.h"

Object write_table(const Export *job);
