/* The calls of lockstep_mpi.h. */
#include <string.h>

#include "backends/mpi/backend.h"
#include "backends/mpi/shard.h"
#include "backends/mpi/transfers.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "runtime/array.h"
#include "runtime/complex.h"
#include "threads/resources.h"

struct lk_mpi {
    Cluster cluster;
};

/* A collective call's arguments. */
typedef struct Request {
    Cluster *cluster;
    const char *name;
    const lk_view *share;
} Request;

static lk_status together(lk_mpi *mpi, void (*body)(void *), const char *name,
                          const lk_view *share) {
    if (!mpi)
        return lk_fail(LK_ERROR_USAGE, "the lk_mpi is null");
    Cluster *cluster = &mpi->cluster;
    lk_status status = ranks_try(&cluster->ranks, body, &(Request){cluster, name, share});
    cluster_tidy(cluster);
    return status ? services_of(cluster)->report(cluster->ranks.error) : LK_OK;
}

/* Throws the failure of a public call, whose message has no place. */
static void require(Cluster *cluster, lk_status status) {
    if (status)
        error_throw(cluster->ranks.error, status, NOWHERE, "%s", lk_last_error_cause(NULL, NULL));
}

static uint64_t mix(uint64_t hash, uint64_t number) {
    hash = (hash ^ number) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t mix_shape(uint64_t hash, const lk_view *view, int first_axis) {
    hash = mix(mix(hash, view->type), (uint64_t)view->rank);
    for (int axis = first_axis; axis < view->rank && axis < LK_MAX_RANK; axis++)
        hash = mix(hash, (uint64_t)view->shape[axis]);
    return hash;
}

/* ---- Life ---- */

static Allowance divide_machine(MPI_Comm communicator) {
    MPI_Comm machine = MPI_COMM_NULL;
    int rank = 0, count = 0;
    MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_set_errhandler(machine, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_size(machine, &count);
    Resources own = resources_read();
    Sharers sharers = {0};
    for (int sender = 0; sender < count; sender++) {
        Resources sent = own;
        MPI_Bcast(&sent, sizeof sent, MPI_BYTE, sender, machine);
        if (sender != rank)
            sharers_add(&sharers, &own, &sent);
    }
    MPI_Comm_free(&machine);
    return resources_divide(&own, &sharers);
}

lk_status lk_mpi_divide_machine(MPI_Comm communicator, lk_engine_options *options) {
    if (communicator == MPI_COMM_NULL)
        return lk_fail(LK_ERROR_USAGE, "lk_mpi_divide_machine: the communicator is null");
    int is_valid = options && options->size >= offsetof(lk_engine_options, no_cache);
    MPI_Allreduce(MPI_IN_PLACE, &is_valid, 1, MPI_INT, MPI_LAND, communicator);
    if (!is_valid || !options)
        return lk_fail(LK_ERROR_USAGE,
                       "lk_mpi_divide_machine: options are null, or lack their size");
    Allowance allowance = divide_machine(communicator);
    if (!options->threads)
        options->threads = allowance.threads;
    if (!options->memory_limit)
        options->memory_limit = (uint64_t)allowance.memory;
    return LK_OK;
}

static void open_cluster(void *context) {
    Cluster *cluster = ((Request *)context)->cluster;
    Error *error = cluster->ranks.error;
    if (cluster->run->options.backend == LK_BACKEND_WEBGPU)
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE, "ranks cannot run on the webgpu backend");
    if (cluster->options.halo < 0)
        error_throw(error, LK_ERROR_USAGE, NOWHERE, "the halo cannot be negative");
    if (!cluster->options.small_bytes)
        cluster->options.small_bytes = LK_MPI_SMALL_BYTES;
    backend_open(cluster);
}

lk_status lk_mpi_create(lk_run *run, MPI_Comm communicator, const lk_mpi_options *options,
                        lk_mpi **mpi) {
    if (!run || !mpi || communicator == MPI_COMM_NULL)
        return lk_fail(LK_ERROR_USAGE, "lk_mpi_create: the run, communicator or handle is null");
    *mpi = NULL;
    if (strcmp(lk_version(), LK_VERSION) != 0)
        return lk_fail(LK_ERROR_UNAVAILABLE,
                       "liblockstep_mpi " LK_VERSION " needs that liblockstep");
    Ranks ranks = {.error = &run->error};
    MPI_Comm_dup(communicator, &ranks.communicator);
    MPI_Comm_set_errhandler(ranks.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks.communicator, &ranks.own);
    MPI_Comm_size(ranks.communicator, &ranks.count);

    bool is_one_machine = ranks_share_memory(&ranks);

    lk_mpi *made = memory_new(sizeof *made);
    if (!made) { /* the others are in open_cluster()'s vote */
        ranks_vote(&ranks, error_set_out_of_memory(&run->error, (int64_t)memory_refused_bytes(),
                                                   OWN_RECORDS));
        MPI_Comm_free(&ranks.communicator);
        return run->services->report(&run->error);
    }
    made->cluster = (Cluster){
        .ranks = ranks, .run = run, .arena.error = &run->error, .lasting.error = &run->error};
    if (options)
        memcpy(&made->cluster.options, options, least((int64_t)options->size, sizeof *options));
    made->cluster.overlaps = made->cluster.options.overlap || !is_one_machine;
    lk_status status = together(made, open_cluster, NULL, NULL);
    if (status)
        lk_mpi_free(made);
    else
        *mpi = made;
    return status;
}

void lk_mpi_free(lk_mpi *mpi) {
    if (!mpi)
        return;
    Cluster *cluster = &mpi->cluster;
    if (cluster->run->execution.backend == &cluster->backend)
        cluster->run->execution.backend = NULL; /* and with it goes the report */
    backend_close(cluster);
    MPI_Comm_free(&cluster->ranks.communicator);
    memory_free(mpi);
}

/* ---- Arguments ---- */

/* Returns where each rank's share starts, and sets the shape that they make up. */
static const int64_t *line_up(const Request *request, lk_view *whole) {
    Cluster *cluster = request->cluster;
    Ranks *ranks = &cluster->ranks;
    const lk_view *share = request->share;
    if (!request->name || !share || (unsigned)share->type >= TYPE_COUNT || share->rank < 1 ||
        share->rank > LK_MAX_RANK || share->shape[0] < 0 || share->shape[0] > INT32_MAX ||
        (uintptr_t)share->data % (uintptr_t)type_size(share->type))
        error_throw(ranks->error, LK_ERROR_USAGE, NOWHERE,
                    "a share needs a name, and an aligned view with at least one axis");
    int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, ranks->count + 1);
    if (!ranks_match(ranks, mix_shape(mix_text(0, request->name), share, 1)))
        error_throw(ranks->error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the ranks' shares of '%s' differ in more than their first extent",
                    request->name);
    ranks_line_up(ranks, share->shape[0], starts);
    *whole = *share;
    whole->shape[0] = starts[ranks->count];
    return starts;
}

static Distribution distribution_of(Cluster *cluster, lk_view whole, const int64_t *starts) {
    whole = view_in_parts(whole);
    Split split = split_by_rows(cluster, whole.rank, whole.shape, starts);
    return (Distribution){whole.type, .split = split, .room = split.boxes[cluster->ranks.own],
                          .data = whole.data};
}

static bool lacks_data(const Distribution *array) {
    return !array->data && box_cells(&array->room, array->split.rank);
}

static void set_share(void *context) {
    const Request *request = context;
    lk_view whole;
    const int64_t *starts = line_up(request, &whole);
    if (whole.rank > MOST_AXES)
        error_throw(request->cluster->ranks.error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the share of '%s' has %d axes, and an argument has at most %d", request->name,
                    whole.rank, MOST_AXES);
    Distribution array = distribution_of(request->cluster, whole, starts);
    Shard *shard = shard_new(request->cluster, array.type, &array.split);
    shard->owned.is_complex = type_is_complex(whole.type);
    shard->array.data = array.data;
    lk_status status = lk_run_set_array(request->cluster->run, request->name, (lk_array *)shard);
    owned_release(&shard->owned);
    require(request->cluster, status);
}

lk_status lk_mpi_set_share(lk_mpi *mpi, const char *parameter, const lk_view *share) {
    return together(mpi, set_share, parameter, share);
}

/* ---- Executing ---- */

/* Ranks that walked different plans would wait for each other for ever. */
static uint64_t hash_run(const Cluster *cluster) {
    const lk_run *run = cluster->run;
    const Function *plan = run->plan->function;
    uint64_t hash = mix_text(mix(plan->math, !run->options.on_emit), plan->name);
    hash = mix(mix(hash, (uint64_t)cluster->options.halo), cluster->options.small_bytes);
    hash = mix(hash, (uint64_t)cluster->local->batch_steps);
    hash = mix(mix(hash, !run->options.checkpoint), run->options.keep_checkpoint);
    hash = mix(mix(hash, cluster->backend.target.allowed), cluster->backend.target.forced);
    hash = plan->place.source ? mix_text(hash, plan->place.source->text) : hash;
    for (int i = 0; i < plan->parameters.count; i++) {
        const Argument *argument = &run->arguments[i];
        hash = plan->parameters.items[i].rank
                   ? mix(mix_shape(hash, &argument->view, 0), !shard_of_owned(argument->owned))
                   : mix(hash, (uint64_t)argument->scalar.whole);
    }
    return hash;
}

static void check(void *context) {
    Cluster *cluster = ((Request *)context)->cluster;
    require(cluster, services_of(cluster)->check_arguments(cluster->run, false));
    if (!ranks_match(&cluster->ranks, hash_run(cluster)))
        error_throw(cluster->ranks.error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the ranks differ in their source, options, scalars or shapes");
    FloatMode mode = float_mode_enter(cluster->run->plan->function->math);
    lk_status status = error_try(cluster->ranks.error, transfers_check_plan, cluster);
    float_mode_restore(mode);
    if (status)
        error_rethrow(cluster->ranks.error);
}

lk_status lk_mpi_check(lk_mpi *mpi) {
    return together(mpi, check, NULL, NULL);
}

static void check_memory(Cluster *cluster) {
    const lk_run *run = cluster->run;
    const Function *plan = run->plan->function;
    require(cluster, services_of(cluster)->check_arguments(run, true));
    for (int i = 0; i < plan->parameters.count; i++) {
        const Shard *shard = shard_of_owned(run->arguments[i].owned);
        if (shard && lacks_data(&shard->array))
            error_throw(cluster->ranks.error, LK_ERROR_ARGUMENT, NOWHERE,
                        "'%s' was given a shape but no data", plan->parameters.items[i].name);
    }
    for (int i = 0; i < plan->results.count; i++)
        if (run->results[i].output.data)
            error_throw(cluster->ranks.error, LK_ERROR_USAGE, NOWHERE,
                        "'%s' has an output; with ranks, use lk_mpi_copy_result() instead",
                        plan->results.items[i].name);
}

/* A copy of an argument must not outlast the execution, since the caller may then change it. */
static void lend_arguments(const lk_run *run, bool is_lent) {
    for (int i = 0; i < run->plan->function->parameters.count; i++) {
        Shard *shard = shard_of_owned(run->arguments[i].owned);
        if (shard) {
            shard->is_lent = is_lent;
            shard_forget_replica(shard);
        }
    }
}

static void execute(void *context) {
    Cluster *cluster = ((Request *)context)->cluster;
    lk_run *run = cluster->run;
    run->has_results = false;
    cluster->ranks.traffic = (lk_mpi_report){.ranks = cluster->ranks.count};
    check(context);
    check_memory(cluster);
    lend_arguments(run, true);
    lk_status status = services_of(cluster)->execute_on(run, &cluster->backend);
    lend_arguments(run, false);
    if (status)
        error_rethrow(&run->error);
}

static void remove_checkpoint(void *context) {
    Cluster *cluster = ((Request *)context)->cluster;
    require(cluster, lk_run_remove_checkpoint(cluster->run));
}

lk_status lk_mpi_execute(lk_mpi *mpi) {
    lk_status status = together(mpi, execute, NULL, NULL);
    if (mpi && status)
        mpi->cluster.run->has_results = false;
    if (!status && mpi && mpi->cluster.run->checkpoint &&
        !mpi->cluster.run->options.keep_checkpoint)
        status = together(mpi, remove_checkpoint, NULL, NULL);
    return status;
}

/* ---- Results ---- */

lk_mpi_rows lk_mpi_item_rows(const lk_mpi *mpi) {
    return mpi->cluster.item_rows;
}

/* Sets `split` to null if every rank has all of it, which `whole` then holds. */
static lk_status find_result(Cluster *cluster, const char *name, lk_view *whole,
                             const Distribution **split) {
    lk_array *array = NULL;
    *split = NULL;
    if (lk_run_result_array(cluster->run, name, &array) == LK_OK) {
        const Shard *shard = shard_of_owned(array_owned(array));
        lk_array_free(array); /* the run still holds it */
        if (shard) {
            *whole = view_for_host(shard->owned.view, shard->owned.is_complex);
            *split = shard->array.split.boxes ? &shard->array : NULL;
            return LK_OK;
        }
    }
    return lk_run_result(cluster->run, name, whole);
}

lk_status lk_mpi_result(lk_mpi *mpi, const char *result, lk_view *share, lk_mpi_rows *rows) {
    if (!mpi || !share)
        return lk_fail(LK_ERROR_USAGE, "lk_mpi_result: the handle or the view is null");
    lk_view whole = {0};
    const Distribution *split = NULL;
    lk_status status = find_result(&mpi->cluster, result, &whole, &split);
    if (status)
        return status;
    lk_mpi_rows own = {0, whole.shape[0], whole.shape[0], false};
    *share = split
                 ? view_for_host(own_rows(&mpi->cluster, split, &own), type_is_complex(whole.type))
                 : whole;
    if (rows)
        *rows = own;
    return LK_OK;
}

static void copy_result(void *context) {
    const Request *request = context;
    Cluster *cluster = request->cluster;
    lk_view ours = {0}, theirs;
    const Distribution *split = NULL;
    const int64_t *starts = line_up(request, &theirs);
    require(cluster, find_result(cluster, request->name, &ours, &split));
    if (mix_shape(0, &ours, 0) != mix_shape(0, &theirs, 0))
        error_throw(cluster->ranks.error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the shares for '%s' make up %s%s, but the result is %s%s", request->name,
                    type_name(theirs.type), shape_text(&cluster->arena, theirs.shape, theirs.rank),
                    type_name(ours.type), shape_text(&cluster->arena, ours.shape, ours.rank));
    int64_t bytes = view_bytes(request->share);
    if ((!split && !ours.data && view_bytes(&ours)) || (!theirs.data && bytes))
        error_throw(cluster->ranks.error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the share for '%s' has no data, or its items went to on_emit", request->name);
    if (split) {
        Distribution target = distribution_of(cluster, theirs, starts);
        exchange_now(cluster, &(Fetch){*split, target.room, own_window(&target)});
    } else if (bytes && ours.data) {
        ours.shape[0] = starts[cluster->ranks.own];
        memmove(theirs.data, (char *)ours.data + view_bytes(&ours), (size_t)bytes);
    }
}

lk_status lk_mpi_copy_result(lk_mpi *mpi, const char *result, const lk_view *share) {
    return together(mpi, copy_result, result, share);
}

lk_status lk_mpi_get_report(const lk_mpi *mpi, lk_mpi_report *report) {
    if (!mpi || !report)
        return lk_fail(LK_ERROR_USAGE, "lk_mpi_get_report: the handle or the report is null");
    lk_mpi_report own = mpi->cluster.ranks.traffic;
    own.size = report->size;
    memcpy(report, &own, least((int64_t)own.size, sizeof own));
    return LK_OK;
}
