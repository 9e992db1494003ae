/* The buffers that both the host and the GPU can reach, through which transfers go. Making one pins
 * memory, which takes longer than filling it, so the device keeps them between transfers. */
#pragma once

#include "backends/webgpu/device.h"

enum { STAGES = 4, LARGEST_STAGE = 16 << 20 };

typedef enum Direction { TO_DEVICE, TO_HOST } Direction;

typedef struct Stage {
    WGPUBuffer handle;
    Ticket *mapping; /* from when it is asked for until it is unmapped */
} Stage;

/* One transfer has it at a time. The host works on one stage while the GPU does on the others. */
typedef struct Staging {
    Stage stages[2][STAGES]; /* by Direction */
    struct Staging *next;
} Staging;

Staging *staging_take(Device *device, Error *error);
void staging_return(Device *device, Staging *staging);
/* With any that follow it. It may be null. */
void staging_free(Staging *staging);

/* Makes it at least so large. One for uploads is then mapped, or on its way to being so. */
void stage_reserve(Stage *stage, Direction direction, int64_t bytes, Device *device, Error *error);
/* Asks for it to be mapped, once the commands that were submitted have run. */
void stage_map(Stage *stage, Direction direction, Error *error);
/* Its memory, once any wait for the mapping is over. */
char *stage_memory(const Stage *stage, Direction direction, int64_t bytes, Device *device,
                   Error *error);
void stage_unmap(Stage *stage);
