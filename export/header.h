/* The C header of an export. */
#pragma once

#include "export/job.h"

const char *write_header(const Export *job);

/* Whether a parameter is a plain number, and not a pointer to an array or a struct. */
bool is_passed_by_value(const lk_port *port);

typedef LIST(const char *) NameList;

/* The functions that the header declares. Throws if two would have one name. */
NameList function_names(const Export *job);
