/* Links WebAssembly, with LLVM's `wasm-ld` as a process of its own. */
#pragma once

#include "export/archive.h"
#include "export/job.h"

/* A module of these objects and the executor, which imports a shared memory. */
Bytes link_wasm(const Export *job, MemberList members);
