/* Numbers, places and paragraphs, as the reports show them. All texts are in the arena. */
#pragma once

#include "base/text.h"

/* To three figures: "0.25", "4,096", "16.8 million". */
const char *say_number(Arena *arena, double number);
/* With a prefix, for a table: "16.8 M" and the unit. */
const char *say_amount(Arena *arena, double amount, const char *unit);
const char *say_bytes(Arena *arena, double bytes);
const char *say_seconds(Arena *arena, double seconds);
const char *say_percent(Arena *arena, double share);
/* "about 2.5 times as fast", to two figures. */
const char *say_gain(Arena *arena, double gain);
/* "1 call", "2 calls". */
const char *say_count(Arena *arena, double count, const char *noun);
/* "FILE:LINE". */
const char *say_place(Arena *arena, Place place);

/* 0 if it is nowhere. */
int line_of(Place place);

/* Adds lines that fit a terminal, each after `indent` spaces. */
void add_paragraph(Text *text, int indent, const char *words);
/* Adds the lines as they are, each after `indent` spaces. */
void add_indented(Text *text, int indent, const char *lines);
