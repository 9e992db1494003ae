#include "graph/cost.h"

#include <math.h>

#include "base/numbers.h"

static const double QUICK_GRAPH_WORK = 1e5;
static const double PASS_CYCLES = 1500; /* for two threads, with the rows that they swap */
/* The least work that repays crossing a pass and fetching a neighbour's rows from its cache. */
static const double CYCLES_PER_THREAD = 4000;
/* Threads beyond the cores gain nothing, and move data from cache to cache as they take turns. So
 * they join only passes that are too large for that to matter. */
static const double CYCLES_PER_CROWDED_THREAD = 250000;
static const double NEAR_L3_BYTE_CYCLES = 0.04, FAR_L3_BYTE_CYCLES = 0.25, MEMORY_BYTE_CYCLES = 0.3;
/* How full the second cache is when a tile starts to miss it, and when it always does. */
static const double FIRST_MISSES = 0.7, ALL_MISSES = 2.2;
static const double THREADS_THAT_FILL_MEMORY = 16;
static const double START_CYCLES = 500; /* of a pass, on one thread */

const Prices PRICES = {.vector = 0.5,
                       .scalar = 0.25,
                       .round = 1,
                       .divergence = 3,
                       .gather = 1.5,
                       .scatter = 2.5,
                       .list = 14,
                       .running_sum = 2,
                       .load = 1.1,
                       .division = 11,
                       .miss = 44,
                       .near_miss = 9,
                       .mispredict = 20,
                       .logged = 30,
                       .folded = 3.5,
                       .folded_alone = 8,
                       .shared_search = 0.5};

static const double DISPATCH_SECONDS = 5e-6, TRANSFER_BYTE_SECONDS = 2.3e-11,
                    EMITTED_BYTE_SECONDS = 5e-11;
static const double GPU_RUN_SECONDS = 5e-4, GPU_OPENING_SECONDS = 0.5; /* with compiling */
static const double UNFUSED_SHARE =
    0.4; /* of the dispatches and bytes that passes and tiles leave */
static const double GPU_LONE_LATENCY = 1e-8;
static const double GPU_UNITS = 128, GPU_UNIT_RATE = 1.7e11; /* operations in a second */
static const double GPU_UNIT_INVOCATIONS = 2048, GPU_UNIT_SHARED_BYTES = 128 << 10;
static const double GPU_CACHE_BYTES = 24 << 20, GPU_CACHE_RATE = 4e12, GPU_MEMORY_RATE = 2.5e12;
static const double GPU_STREAM_SLOWDOWN = 1.8; /* as measured, beside the rest of this model */
static const double GPU_SERIES_FACTOR = 5;
static const double GPU_CELL_WORK = 10; /* to find it */
/* What an invocation waits for each of its operations, for an exchange, and for memory. */
static const double GPU_OPERATION_LATENCY = 1.5e-9, GPU_EXCHANGE_LATENCY = 6e-8,
                    GPU_MEMORY_LATENCY = 7e-7;

bool is_too_quick_for_passes(StepList steps) {
    double work = 0;
    FOR_EACH (step, steps)
        work += step->binding ? step_work(step) : 0;
    return work < QUICK_GRAPH_WORK;
}

int threads_for(const Processor *processor, double cycles) {
    double threads = cycles / CYCLES_PER_THREAD;
    if (threads > processor->cores)
        threads = fmax(processor->cores, cycles / CYCLES_PER_CROWDED_THREAD);
    return threads >= processor->threads ? processor->threads : (int)most((int64_t)threads, 1);
}

double pass_cycles(int threads) {
    return PASS_CYCLES * log2(threads);
}

static double running_threads(const Processor *processor) {
    return fmin(processor->threads, processor->cores);
}

CacheLevel level_for(const Processor *processor, double bytes) {
    return bytes <= 0.75 * (double)processor->cache[1] * running_threads(processor) ? LEVEL_2
           : bytes <= 0.5 * (double)processor->cache[2] * processor->cores          ? LEVEL_3
                                                                                    : LEVEL_MEMORY;
}

double byte_cycles(const Processor *processor, double bytes) {
    switch (level_for(processor, bytes)) {
    case LEVEL_2: return 0;
    case LEVEL_3: return shared_byte_cycles(processor);
    default:
        return MEMORY_BYTE_CYCLES * fmax(1, running_threads(processor) / THREADS_THAT_FILL_MEMORY);
    }
}

static double missed_share(const Processor *processor, double bytes) {
    double fill = bytes / (double)processor->cache[1];
    return fmin(fmax((fill - FIRST_MISSES) / (ALL_MISSES - FIRST_MISSES), 0), 1);
}

double missed_byte_cycles(const Processor *processor, double bytes, int threads) {
    return missed_share(processor, bytes) *
           fmax(byte_cycles(processor, bytes * threads), shared_byte_cycles(processor));
}

double tile_byte_cycles(const Processor *processor, double bytes) {
    return bytes <= (double)processor->cache[0] ? 0 : L2_BYTE_CYCLES;
}

double shared_byte_cycles(const Processor *processor) {
    return processor->has_near_l3 ? NEAR_L3_BYTE_CYCLES : FAR_L3_BYTE_CYCLES;
}

/* Arithmetic and memory overlap, but not wholly. */
double step_by_step_cycles(double compute, double memory) {
    return compute + memory - 0.5 * fmin(compute, memory);
}

double pass_seconds(const Processor *processor, double cycles, double bytes, int threads) {
    double shared = hypot(cycles, bytes * byte_cycles(processor, bytes));
    return (START_CYCLES + pass_cycles(threads) + shared / threads) / CYCLES_PER_SECOND;
}

double filled_lanes(int64_t row, int lanes) {
    return row > 0 ? (double)row / (double)ceiling_divide(row, lanes) : 1;
}

/* A short last axis is unrolled and stored in planes, so that lanes lie along the one before. */
double step_seconds(const Processor *processor, int lanes, const Step *step) {
    int rank = step->binding->kernel->rank;
    const int64_t *extent = step->binding->domain.high;
    double filled =
        fmax(filled_lanes(extent[rank - 1], lanes), filled_lanes(extent[most(rank - 2, 0)], lanes));
    double cycles = step_work(step) * PRICES.vector / filled;
    return pass_seconds(processor, cycles, 0, threads_for(processor, cycles));
}

static double step_bytes(const Step *step) {
    double bytes = 0;
    for (int slot = 0; slot < step->count; slot++) {
        const Slot *own = &step->binding->slots[slot];
        double touched = (double)step->binding->cells * step->binding->work;
        bytes += fmin((double)shape_elements(own->extent, own->array->rank), touched) *
                 type_size(own->array->type);
    }
    return bytes;
}

double step_memory_seconds(const Processor *processor, const Step *step) {
    double bytes = step_bytes(step);
    return UNFUSED_SHARE * bytes * byte_cycles(processor, bytes) / running_threads(processor) /
           CYCLES_PER_SECOND;
}

double gpu_rate(GpuClass gpu) {
    return gpu == GPU_DISCRETE ? 4e12 : gpu == GPU_INTEGRATED ? 2e11 : 2e9;
}

double dispatch_seconds(GpuClass gpu, double work) {
    return DISPATCH_SECONDS + work / gpu_rate(gpu);
}

double gpu_run_seconds(double moved, double emitted, bool opens_device) {
    return GPU_RUN_SECONDS + moved * TRANSFER_BYTE_SECONDS + emitted * EMITTED_BYTE_SECONDS +
           opens_device * GPU_OPENING_SECONDS;
}

static void add_series_work(Node *node, void *work) {
    if (node->type == LK_F64 &&
        (op_is(node->op, ROUTINE) || node->op == OP_DIV || node->op == OP_SQRT))
        *(double *)work += GPU_SERIES_FACTOR * OP_INFO[node->op].cost;
}

double gpu_series_work(const Function *kernel) {
    double work = 0;
    block_visit(&kernel->body, add_series_work, &work);
    return work;
}

static double gpu_memory_seconds(double bytes, double footprint) {
    return bytes / (footprint <= GPU_CACHE_BYTES ? GPU_CACHE_RATE : GPU_MEMORY_RATE);
}

double gpu_step_seconds(const Step *step, double cell_work, double footprint) {
    double bytes = step_bytes(step), cells = (double)step->binding->cells;
    return DISPATCH_SECONDS +
           hypot(gpu_memory_seconds(bytes, footprint),
                 cells * (cell_work + GPU_CELL_WORK) / GPU_UNITS / GPU_UNIT_RATE);
}

/* However few the cells are, one must do all of its work, and waits for memory as it goes. */
double gpu_call_seconds(const Step *step) {
    double work = likely_work(step->binding);
    return fmax(UNFUSED_SHARE * gpu_step_seconds(step, work, INFINITY), work * GPU_LONE_LATENCY);
}

/* A loop's tile waits for memory before and after its rounds, and a stream's in each turn. */
double gpu_tiles_seconds(const GpuTile *tile) {
    double invocations = (double)round_up(tile->invocations, 32);
    double at_once = floor(
        fmin(fmin(GPU_UNIT_REGISTERS / (double)tile->registers, GPU_UNIT_INVOCATIONS) / invocations,
             GPU_UNIT_SHARED_BYTES / (tile->shared_bytes + 1)));
    double each = ceil(tile->count / GPU_UNITS), waves = ceil(each / fmax(at_once, 1));
    double work = tile->turns * tile->block * tile->work;
    double busy = each * invocations * work / GPU_UNIT_RATE;
    double waiting =
        waves * (work * GPU_OPERATION_LATENCY + GPU_MEMORY_LATENCY +
                 tile->turns * (tile->is_streamed ? GPU_MEMORY_LATENCY
                                                  : tile->barriers * GPU_EXCHANGE_LATENCY));
    double compute = hypot(busy, waiting),
           memory = gpu_memory_seconds(tile->bytes, tile->footprint);
    if (tile->is_streamed)
        return DISPATCH_SECONDS + GPU_STREAM_SLOWDOWN * hypot(compute, memory);
    return DISPATCH_SECONDS + (fmin(each, at_once) > 1 ? hypot(compute, memory) : compute + memory);
}
