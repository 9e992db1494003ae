/* WASI's library is built with one errno, though its header declares one for each thread. */
#pragma once

#include <__errno_values.h>

extern int errno;
