/* PNG files: read as grey values, and written from 2-D arrays through a colour map. */
#pragma once

#include <stdio.h>

#include "cli/formats/stored.h"

/* What a PNG file starts with, and no .npy file does. */
enum { PNG_FIRST_BYTE = 0x89 };

/* Reads a picture into a new array of this type, and describes what the file held. Grey values keep
 * the scale of their bit depth; as booleans, black is false and white is true. */
bool picture_read(FILE *file, const char *path, lk_type type, Stored *stored, lk_view *array);

typedef enum ColourMap { COLOURS_VIRIDIS, COLOURS_GREY } ColourMap;

typedef struct Colouring {
    ColourMap map;
    double low, high; /* the values at the map's ends; if equal, the array's finite extremes */
} Colouring;

bool picture_write(FILE *file, const char *path, const lk_view *array, Colouring colouring);
