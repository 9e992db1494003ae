/* Colour maps. */
#pragma once

#include <stdint.h>

typedef struct Colour {
    uint8_t red, green, blue;
} Colour;

typedef enum ColourMap { COLOURS_VIRIDIS, COLOURS_GREY } ColourMap;

typedef struct Colouring {
    ColourMap map;
    double low, high; /* the values at the map's ends; if equal, the array's finite extremes */
} Colouring;

Colour colour_of(double value, Colouring colouring);
