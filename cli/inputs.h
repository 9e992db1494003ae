/* The NAME=VALUE words of the command line, as a run's arguments. */
#pragma once

#include "cli/formats/stored.h"
#include "cli/job.h"

typedef enum Reading {
    READ_DATA,
    READ_SHAPES /* an array gets no data, and may be given as a bare shape */
} Reading;

/* Reads a number or a file as the parameter's type. The view must be freed with array_free(), even
 * after a fault. */
bool input_read(const lk_port *parameter, const char *value, Reading reading, lk_view *view);

/* Tells the user if a file's elements were not of the parameter's type. */
void input_note_conversion(const lk_port *parameter, const Stored *stored);

/* Checks the values' names, and makes room for them in the job. inputs_set() begins with this. */
bool inputs_prepare(Job *job);

/* Gives each value to every run whose plan has a parameter of its name. */
bool inputs_set(Job *job, Reading reading);
