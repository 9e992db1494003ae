/* Reading PNG files. */
#pragma once

#include <stdio.h>

#include "cli/formats/stored.h"

/* What a PNG file starts with, and no .npy file does. */
enum { PNG_FIRST_BYTE = 0x89 };

/* Reads a picture into a new array for the parameter, and describes what the file held. One of rank
 * 3 gets red, green, blue and perhaps alpha, and any other gets grey. Samples keep the scale of
 * their bit depth; as booleans, black is false and white is true. */
bool picture_read(FILE *file, const char *path, const lk_port *parameter, Stored *stored,
                  lk_view *array);
