#include "backends/webgpu/stopwatch.h"

#include "base/numbers.h"

/* A step's pass ends early only where it waits for the host, as a list does for its length, or is
 * long enough for several submits. */
enum { SPARE_LAPS = 64 };

static void prepare(Stopwatch *stopwatch, Launcher *launcher) {
    Device *device = launcher->device;
    if (!device->adapter.has_timestamps)
        error_throw(launcher->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "a profile needs timestamp queries, a feature that the GPU '%s' lacks",
                    device->adapter.name);
    stopwatch->queries = wgpuDeviceCreateQuerySet(
        device->handle,
        &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = 2 * MOST_LAPS});
    stopwatch->resolved = wgpuDeviceCreateBuffer(
        device->handle,
        &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc,
                                .size = sizeof(uint64_t) * 2 * MOST_LAPS});
    device_check(device, launcher->error);
}

static WGPUComputePassTimestampWrites next_lap(void *context) {
    Stopwatch *stopwatch = context;
    if (stopwatch->laps == MOST_LAPS) /* so the step's last lap stretches over this pass too */
        return (WGPUComputePassTimestampWrites){stopwatch->queries, WGPU_QUERY_SET_INDEX_UNDEFINED,
                                                2 * MOST_LAPS - 1};
    uint32_t lap = (uint32_t)stopwatch->laps++;
    stopwatch->steps[lap] = stopwatch->step;
    return (WGPUComputePassTimestampWrites){stopwatch->queries, 2 * lap, 2 * lap + 1};
}

void stopwatch_start(Stopwatch *stopwatch, Launcher *launcher, const Step *step) {
    if (!stopwatch->queries)
        prepare(stopwatch, launcher);
    stopwatch->step = step;
    launcher->encoder.timestamps = next_lap;
    launcher->encoder.timestamps_context = stopwatch;
}

void stopwatch_stop(Stopwatch *stopwatch, Launcher *launcher, bool now) {
    launcher->encoder.timestamps = NULL;
    WGPUCommandEncoder commands = encoder_commands(&launcher->encoder);
    int laps = stopwatch->laps;
    if (laps == 0 || (!now && laps < MOST_LAPS - SPARE_LAPS))
        return;
    stopwatch->laps = 0;
    int64_t ticks[MOST_LAPS][2];
    wgpuCommandEncoderResolveQuerySet(commands, stopwatch->queries, 0, 2 * (uint32_t)laps,
                                      stopwatch->resolved, 0);
    Buffer resolved = {{stopwatch->resolved}, 1, .part_bytes = sizeof ticks};
    launcher_read(launcher, &(Download){&resolved, 0, laps * (int64_t)sizeof *ticks, ticks}, 1);
    double period = 1e-9 * wgpuQueueGetTimestampPeriod(launcher->device->queue), seconds = 0;
    for (int lap = 0; lap < laps; lap++) {
        seconds += period * (double)most(ticks[lap][1] - ticks[lap][0], 0);
        if (lap + 1 < laps && stopwatch->steps[lap + 1] == stopwatch->steps[lap])
            continue;
        stopwatch->timed(stopwatch->context, stopwatch->steps[lap], seconds);
        seconds = 0;
    }
}

void stopwatch_free(Stopwatch *stopwatch) {
    if (stopwatch->queries) {
        wgpuQuerySetRelease(stopwatch->queries);
        wgpuBufferRelease(stopwatch->resolved);
    }
    *stopwatch = (Stopwatch){stopwatch->timed, .context = stopwatch->context};
}
