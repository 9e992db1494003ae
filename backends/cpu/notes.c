#include "backends/cpu/notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void notes_add(Notes *notes, const Note *note) {
    for (Note *old = notes->notes; old < notes->notes + notes->count; old++) {
        if (old->kernels[0] != note->kernels[0] || old->obstacle.reason != note->obstacle.reason ||
            old->repeats != note->repeats || old->is_skewed != note->is_skewed)
            continue;
        int64_t steps = old->steps + note->steps;
        if (note->depth > old->depth)
            *old = *note;
        old->steps = steps;
        return;
    }
    if (notes->count < MOST_NOTES)
        notes->notes[notes->count++] = *note;
}

PRINTF_LIKE(2, 3) static void write_text(Notes *notes, const char *format, ...) {
    size_t length = strlen(notes->text);
    va_list values;
    va_start(values, format);
    vsnprintf(notes->text + length, sizeof notes->text - length, format, values);
    va_end(values);
}

static void write_note(Notes *notes, const Note *note) {
    for (int i = 0; i < NOTED_KERNELS && note->kernels[i]; i++)
        write_text(notes, "%s%s", i ? " + " : "", note->kernels[i]->name);
    Obstacle obstacle = note->obstacle;
    if (obstacle.reason) {
        write_text(notes, ": %" PRId64 " calls %snot tiled: %s", note->steps,
                   note->is_merged ? "fused in registers, and " : "", obstacle.reason);
        write_text(notes, obstacle.name ? " '%s'\n" : "%s\n", obstacle.name ? obstacle.name : "");
        return;
    }
    write_text(notes, ": %" PRId64 " calls %s, up to %d deep, in %stiles of ", note->steps,
               note->repeats ? "time-tiled" : "fused", note->depth,
               note->is_skewed ? "skewed " : "");
    for (int axis = 0; axis < note->rank; axis++)
        write_text(notes, "%" PRId64 "%s", note->tile[axis], axis < note->rank - 1 ? "x" : "\n");
}

const char *notes_text(Notes *notes) {
    notes->text[0] = 0;
    for (const Note *note = notes->notes; note < notes->notes + notes->count; note++)
        if (note->steps > 1) /* one call is no loop */
            write_note(notes, note);
    return notes->text;
}
