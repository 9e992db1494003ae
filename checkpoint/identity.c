/* Tells a run's own checkpoint from that of another program, or of other arguments. */
#include <string.h>

#include "base/text.h"
#include "checkpoint/state.h"

SavedValue saved_scalar(Arena *arena, const char *role, const char *name, Type type,
                        Scalar scalar) {
    SavedValue saved = {role, name, .view = {type, .data = NEW(arena, Scalar)},
                        .storage = STORED_IN_INDEX};
    scalar_store(type, saved.view.data, scalar);
    return saved;
}

static SavedValue identify_argument(Checkpoint *checkpoint, Frame *root, int index) {
    const Execution *execution = root->walker->execution;
    const Port *port = &execution->plan->parameters.items[index];
    if (port->rank == 0)
        return saved_scalar(&checkpoint->lasting, ROLE_ARGUMENT, port->name, port->type,
                            execution->arguments[index].scalar);
    Value *value = root->values.items[port->array->slot];
    return (SavedValue){
        ROLE_ARGUMENT, port->name, .view = value_view(value), .storage = STORED_NOWHERE,
        .checksum = add_up(checkpoint, write_value(checkpoint, (Location){0}, value))};
}

Identity identify_run(Checkpoint *checkpoint, Frame *root) {
    const Function *plan = root->interpreter.function;
    const char *source = checkpoint->options.sources->text;
    Identity identity = {checksum_bytes(source, strlen(source), 0), plan->name,
                         .math = plan->math == LK_MATH_FAST ? "fast" : "strict"};
    for (int i = 1; i < checkpoint->options.source_count; i++) {
        source = checkpoint->options.sources[i].text;
        identity.source = checksum_bytes(source, strlen(source), identity.source);
    }
    for (int i = 0; i < checkpoint->options.define_count; i++)
        PUSH(&checkpoint->lasting, identity.defines, checkpoint->options.defines[i]);
    for (int i = 0; i < plan->parameters.count; i++)
        PUSH(&checkpoint->lasting, identity.arguments, identify_argument(checkpoint, root, i));
    return identity;
}

static bool are_same(const SavedValue *a, const SavedValue *b) {
    return strcmp(a->name, b->name) == 0 && a->storage == b->storage &&
           a->view.type == b->view.type && a->view.rank == b->view.rank &&
           memcmp(a->view.shape, b->view.shape, sizeof(int64_t) * (size_t)a->view.rank) == 0 &&
           a->checksum == b->checksum &&
           (!a->view.data ||
            memcmp(a->view.data, b->view.data, (size_t)type_size(a->view.type)) == 0);
}

static const char *list_defines(Arena *arena, const Identity *identity) {
    Text text = {.arena = arena};
    FOR_EACH (define, identity->defines)
        text_add(&text, "%s%s", text.length ? ", " : "", *define);
    return text.length ? text_string(&text) : "none";
}

/* Null if there is none. */
static const char *find_difference(Arena *arena, const Identity *own, const Identity *saved) {
    if (own->source != saved->source)
        return "another program, or another version of its source";
    if (strcmp(own->plan, saved->plan) != 0)
        return text_format(arena, "another plan, '%.100s'", saved->plan);
    if (strcmp(own->math, saved->math) != 0)
        return text_format(arena, "a run in %.20s math", saved->math);
    const char *defines = list_defines(arena, saved);
    if (strcmp(list_defines(arena, own), defines) != 0)
        return text_format(arena, "a run with other definitions (%.400s)", defines);
    for (int i = 0; i < own->arguments.count; i++)
        if (i >= saved->arguments.count ||
            !are_same(&own->arguments.items[i], &saved->arguments.items[i]))
            return text_format(arena, "a run with other inputs: '%s' differs",
                               own->arguments.items[i].name);
    return NULL;
}

void require_same_run(Checkpoint *checkpoint, const Identity *saved) {
    const char *difference = find_difference(&checkpoint->reading, &checkpoint->identity, saved);
    if (difference)
        error_throw(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the checkpoint %s belongs to %s; remove it to start again, or give this run "
                    "another path",
                    checkpoint->files.state.name, difference);
}
