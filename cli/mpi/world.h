/* The command's ranks. A part that fails records its fault (cli/fault.h), and goes on to the next
 * world_agree(), after which all ranks give up together. */
#pragma once

#include <stdbool.h>

int world_rank(void);
int world_size(void);
/* The rank that prints, and that makes and replaces files. */
bool world_is_root(void);

/* Collective. Returns false if any rank has a fault. Every rank then has that of the lowest. */
bool world_agree(void);
