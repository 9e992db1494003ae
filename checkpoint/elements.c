/* Moves an array's elements to and from a file. It needs room for only one stripe of them. */
#include "checkpoint/state.h"

/* Returns what comes before the share's first stripe. */
static Stripe start_of(const ArrayShare *share, int64_t *end) {
    int64_t row_bytes = view_row_bytes(&share->view);
    Stripe none = {row_bytes, .start = share->is_split ? share->first_row * row_bytes : 0};
    *end = none.start + view_bytes(&share->view);
    return none;
}

static uint64_t write_stripe(Location to, Stripe stripe, const void *data) {
    if (to.file)
        disk_write(to.file, to.offset + stripe.start, data, stripe.bytes);
    return checksum_stripe(data, stripe, to.seed);
}

uint64_t write_share(Checkpoint *checkpoint, Location to, const ArrayShare *share) {
    if (!share->is_split && !is_first_process(checkpoint))
        return 0;
    uint64_t sum = 0;
    int64_t end = 0;
    const char *data = share->view.data;
    for (Stripe stripe = start_of(share, &end); (stripe = stripe_after(stripe, end)).bytes;
         data += stripe.bytes)
        sum += write_stripe(to, stripe, data);
    return sum;
}

uint64_t write_value(Checkpoint *checkpoint, Location to, Value *value) {
    Walker *walker = checkpoint->walker;
    ArrayShare share = checkpoint->ranked ? checkpoint->ranked->lend(backend_of(walker), value)
                                          : (ArrayShare){.view = value_view(value)};
    if (!checkpoint->ranked)
        share.view.data = (void *)value->host;
    if (checkpoint->ranked || value->host)
        return write_share(checkpoint, to, &share);
    uint64_t sum = 0;
    int64_t end = 0, size = type_size(value->type);
    for (Stripe stripe = start_of(&share, &end); (stripe = stripe_after(stripe, end)).bytes;) {
        batch_read(&walker->batch, value, stripe.start / size, stripe.bytes / size,
                   checkpoint->stripe);
        sum += write_stripe(to, stripe, checkpoint->stripe);
    }
    return sum;
}

uint64_t read_share(Checkpoint *checkpoint, Location from, const ArrayShare *share) {
    uint64_t sum = 0;
    int64_t end = 0, done = 0;
    for (Stripe stripe = start_of(share, &end); (stripe = stripe_after(stripe, end)).bytes;
         done += stripe.bytes) {
        char *into = share->view.data ? (char *)share->view.data + done : checkpoint->stripe;
        disk_read(from.file, from.offset + stripe.start, into, stripe.bytes);
        sum += checksum_stripe(into, stripe, from.seed);
    }
    return share->is_split || is_first_process(checkpoint) ? sum : 0;
}

ArrayShare adopt_value(Checkpoint *checkpoint, Value *value) {
    if (checkpoint->ranked)
        return checkpoint->ranked->adopt(backend_of(checkpoint->walker), value);
    ArrayShare share = {.view = value_view(value)};
    value->owned = checkpoint->options.allocate(checkpoint->options.context, value_bytes(value));
    value->host = share.view.data = value->owned->view.data;
    value->owned->view = share.view;
    return share;
}
