/* The JavaScript module that loads an export's WebAssembly, and its declarations for TypeScript. */
#pragma once

#include "export/job.h"

const char *write_script(const Export *job);
const char *write_declarations(const Export *job);
