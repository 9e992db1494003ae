/* The cost model. Passes, backends, `auto` and `explain` all take their prices from here.
 *
 * Work is counted in operations on one cell (see ir/work.h), and a processor's time in cycles.
 * The constants are rough: what is chosen by them is not sensitive to them. */
#pragma once

#include "graph/graph.h"

/* The operations of a kernel's step. */
static inline double step_work(const Step *step) {
    return (double)step->binding->cells * (step->binding->work + step->count);
}

/* Those of a cell. A late scalar may bound a loop, so then all loops are guessed. */
static inline double likely_work(const Binding *binding) {
    return binding->late ? binding->work / binding->effort : binding->work;
}

/* Whether a call does so much, over the whole run, that a kernel made for it repays the making. */
static inline bool repays_new_kernel(const Step *step) {
    return step_work(step) * step->times >= 1e8;
}

/* Whether it repays being merged with others, where that leaves no more kernels to compile. */
static inline bool repays_merging(const Step *step) {
    return step->binding && step_work(step) >= 1e5;
}

/* Whether a graph is so quick that going through the passes each time would show. */
bool is_too_quick_for_passes(StepList steps);

/* ---- Processors ---- */

typedef struct Processor {
    int threads;        /* that a run has */
    int cores;          /* that can run at one time */
    int64_t cache[3];   /* bytes of each level, for each core */
    bool has_near_l3;   /* it belongs to a few cores, and is not spread over the whole chip */
    double pace;        /* of a core's work, over that of the prices; only predictions use it */
    double memory_pace; /* likewise, of its traffic with memory while it is alone */
} Processor;

/* In cycles, on a plain modern core, which gathers and scatters lane by lane. */
typedef struct Prices {
    double vector, scalar;  /* an operation */
    double round;           /* of a loop */
    double divergence;      /* a branch or loop at which lanes part */
    double gather, scatter; /* for each lane */
    double list;            /* a vector's emits to one */
    double running_sum;     /* of an element */
    double load, division;  /* of a vector */
    double miss;            /* of the second cache, at a place that nothing foresees */
    double near_miss;       /* where a near third cache has the line */
    double mispredict;      /* the end of a loop whose length the data decides */
    double logged;          /* an emit */
    double folded,
        folded_alone;     /* a round of a rewritten scan; and one that is applied by itself */
    double shared_search; /* a rewritten search, as a share of its time as written */
} Prices;

extern const Prices PRICES;
static const double CYCLES_PER_SECOND = 3e9;
static const double RAGGED_SLOWDOWN = 2.5; /* the longest of a vector's loops, over their mean */

typedef enum CacheLevel { LEVEL_2, LEVEL_3, LEVEL_MEMORY, LEVEL_COUNT } CacheLevel;

/* Where a working set of this size stays from one pass to the next. */
CacheLevel level_for(const Processor *processor, double bytes);
/* How many threads this much work is worth. */
int threads_for(const Processor *processor, double cycles);
/* What it costs this many threads to go from one pass to the next. */
double pass_cycles(int threads);
static const double L2_BYTE_CYCLES = 0.025;
/* What more than that a byte costs each thread to read or write, in a working set of this size. */
double byte_cycles(const Processor *processor, double bytes);
/* What it costs in a tile of this size, if that stays in the second cache; and what misses add, if
 * each of some threads works on such a tile. */
double tile_byte_cycles(const Processor *processor, double bytes);
double missed_byte_cycles(const Processor *processor, double bytes, int threads);
/* What one costs that another core has just written. */
double shared_byte_cycles(const Processor *processor);
/* Passes over whole arrays do part of their arithmetic while they wait for memory. */
double step_by_step_cycles(double compute, double memory);
/* To enter a kernel, for the prefetcher to find each of its arrays, and to start on each row. */
enum { CALL_CYCLES = 250, STREAM_CYCLES = 80, ROW_CYCLES = 8 };
/* A pass of so much arithmetic over so many bytes. */
double pass_seconds(const Processor *processor, double cycles, double bytes, int threads);

/* The lanes of an average vector that have a cell, in rows of this length. */
double filled_lanes(int64_t row, int lanes);
/* A step's time with vectors of so many lanes, if tiles keep its arrays in the cache. */
double step_seconds(const Processor *processor, int lanes, const Step *step);
/* What memory is likely to add to that. */
double step_memory_seconds(const Processor *processor, const Step *step);

/* ---- GPUs ---- */

typedef enum GpuClass { GPU_DISCRETE, GPU_INTEGRATED, GPU_SOFTWARE } GpuClass;

/* With the work of finding the cell. */
static inline double gpu_cell_work(const Binding *binding) {
    return likely_work(binding) + 1;
}

/* Operations in a second, on the low side: it decides where a long plan is split. */
double gpu_rate(GpuClass gpu);
double dispatch_seconds(GpuClass gpu, double work);
/* A run, apart from its steps, that moves so many bytes, of which some are items that it emits. */
double gpu_run_seconds(double moved, double emitted, bool opens_device);
/* A call of a kernel, with what passes and tiles are likely to save. */
double gpu_call_seconds(const Step *step);

/* The rest are for a large GPU, whose many units each run a few workgroups at once. A footprint is
 * the bytes that are in use from step to step. */

enum { GPU_UNIT_REGISTERS = 1 << 16 };

/* What a cell's f64 divisions and routines cost beyond their count in ir/work.h. */
double gpu_series_work(const Function *kernel);

/* A dispatch of tiles. */
typedef struct GpuTile {
    double count, turns; /* a turn is a round, or a plane of a stream */
    int invocations, block, registers, shared_bytes;
    int barriers; /* exchanges in a round */
    double work;  /* of a cell in a turn */
    double bytes, footprint;
    bool is_streamed;
} GpuTile;

double gpu_step_seconds(const Step *step, double cell_work, double footprint);
double gpu_tiles_seconds(const GpuTile *tile);
