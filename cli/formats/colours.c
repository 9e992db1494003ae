#include "cli/formats/colours.h"

#include <math.h>

/* Evenly spaced colours, with straight lines between them. */
static const struct {
    int count;
    Colour stops[9];
} colour_maps[] = {
    [COLOURS_VIRIDIS] = {9,
                         {{68, 1, 84},
                          {71, 45, 123},
                          {59, 82, 139},
                          {44, 114, 142},
                          {33, 145, 140},
                          {40, 174, 128},
                          {94, 201, 98},
                          {173, 220, 48},
                          {253, 231, 37}}},
    [COLOURS_GREY] = {2, {{0, 0, 0}, {255, 255, 255}}},
};

static const Colour not_a_number = {255, 0, 0};

static uint8_t blend(uint8_t from, uint8_t to, double share) {
    return (uint8_t)lrint(from + (to - from) * share);
}

Colour colour_of(double value, Colouring colouring) {
    if (isnan(value))
        return not_a_number;
    /* Halved, so that the widest range does not overflow. */
    double share = (value / 2 - colouring.low / 2) / (colouring.high / 2 - colouring.low / 2);
    int last = colour_maps[colouring.map].count - 1;
    double position = share > 0 ? fmin(share, 1) * last : 0;
    int stop = position < last ? (int)position : last - 1;
    const Colour *from = &colour_maps[colouring.map].stops[stop], *to = from + 1;
    position -= stop;
    return (Colour){blend(from->red, to->red, position), blend(from->green, to->green, position),
                    blend(from->blue, to->blue, position)};
}
