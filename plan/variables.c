/* A frame's array variables, and assignments that may not happen. */
#include <string.h>

#include "plan/frame.h"

Value *given_value(Batch *batch, const lk_view *view) {
    Value *value = batch_value(batch, view->type, view->rank, view->shape);
    value->host = view->data;
    return value;
}

Value *value_of(Frame *frame, const Array *array) {
    if (array->kind == ARRAY_TABLE && !frame->arrays[array->id]) {
        lk_view view = {array->type, array->rank, .data = (void *)array->data};
        for (int axis = 0; axis < array->rank; axis++)
            view.shape[axis] = array->extent[axis]->constant.whole;
        frame->arrays[array->id] = given_value(&frame->walker->batch, &view);
    }
    return frame->arrays[array->id];
}

/* Takes over a hold on `value`, and returns one on what the variable is to have instead. */
static Value *join_in_doubt(Frame *frame, Value *old, Value *value) {
    Batch *batch = &frame->walker->batch;
    int64_t agreed[MAX_RANK] = {0};
    for (int axis = 0; axis < value->rank; axis++)
        agreed[axis] =
            old->extent[axis] == value->extent[axis] ? old->extent[axis] : UNKNOWN_EXTENT;
    batch_release(batch, value);
    if (memcmp(agreed, old->extent, sizeof agreed) != 0)
        return batch_value(batch, old->type, old->rank, agreed);
    old->holders++;
    return old;
}

void assign(Frame *frame, const Array *array, Value *value) {
    Value *old = frame->arrays[array->id];
    frame->arrays[array->id] =
        frame->walker->doubts && old && value ? join_in_doubt(frame, old, value) : value;
    batch_release(&frame->walker->batch, old);
}

void set_in_doubt(Frame *frame, const Node *variable, Scalar value) {
    Scalar *held = &frame->interpreter.values[variable->id];
    held->whole = held->whole == value.whole ? value.whole : UNKNOWN_EXTENT;
}

void release_last_uses(Frame *frame, const Node *node) {
    const Call *call = node->call;
    for (int i = 0; i < call->reads.count && !frame->walker->doubts; i++)
        if ((node->op == OP_RELEASE || call->last[i]) &&
            !(call->reads.items[i]->is_read_on_resuming && frame->walker->execution->saver))
            assign(frame, call->reads.items[i], NULL);
}
