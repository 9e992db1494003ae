#include "diagnose/wording.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum { WIDTH = 96 };

/* A number below 1,000. The host's locale may not choose the decimal point. */
static const char *three_figures(Arena *arena, double number) {
    int decimals = number >= 100 ? 0 : number >= 10 ? 1 : number >= 0.1 ? 2 : 4;
    int64_t scale = (int64_t)pow(10, decimals), digits = llround(number * (double)scale);
    for (; decimals && digits % 10 == 0; decimals--) {
        digits /= 10;
        scale /= 10;
    }
    return decimals ? text_format(arena, "%d.%0*d", (int)(digits / scale), decimals,
                                  (int)(digits % scale))
                    : text_format(arena, "%d", (int)digits);
}

static const char *in_steps(Arena *arena, double number, double step, const char *const *names,
                            int count) {
    int at = 0;
    for (; at < count - 1 && number >= 999.5; at++)
        number /= step;
    return number < 1e6 ? text_format(arena, "%s%s", three_figures(arena, number), names[at])
                        : text_format(arena, "%.0f%s", number, names[at]);
}

const char *say_number(Arena *arena, double number) {
    static const char *const names[] = {"", "", " million", " billion", " trillion"};
    if (number >= 999.5 && number < 999999.5)
        return text_format(arena, "%ld,%03ld", lround(number) / 1000, lround(number) % 1000);
    return in_steps(arena, number, 1000, names, COUNT_OF(names));
}

const char *say_amount(Arena *arena, double amount, const char *unit) {
    static const char *const names[] = {" ", " k", " M", " G", " T", " P"};
    return text_format(arena, "%s%s", in_steps(arena, amount, 1000, names, COUNT_OF(names)), unit);
}

const char *say_bytes(Arena *arena, double bytes) {
    static const char *const names[] = {" bytes", " KiB", " MiB", " GiB", " TiB"};
    return in_steps(arena, bytes, 1024, names, COUNT_OF(names));
}

const char *say_seconds(Arena *arena, double seconds) {
    static const char *const names[] = {" us", " ms", " s"};
    return in_steps(arena, seconds * 1e6, 1000, names, COUNT_OF(names));
}

const char *say_percent(Arena *arena, double share) {
    return text_format(arena, "%.0f%%", 100 * share);
}

const char *say_gain(Arena *arena, double gain) {
    double unit = pow(10, floor(log10(gain)) - 1);
    return text_format(arena, "about %s times as fast",
                       say_number(arena, round(gain / unit) * unit));
}

const char *say_count(Arena *arena, double count, const char *noun) {
    const char *number = say_number(arena, count);
    return text_format(arena, "%s %s%s", number, noun, strcmp(number, "1") == 0 ? "" : "s");
}

int line_of(Place place) {
    return place.source ? place_position(place).line : 0;
}

const char *say_place(Arena *arena, Place place) {
    if (!place.source)
        return "built in";
    UserPlace where = user_place(place);
    return text_format(arena, "%s:%d", where.file, where.line);
}

void add_paragraph(Text *text, int indent, const char *words) {
    while (*words) {
        int length = (int)strcspn(words, " ");
        while (words[length]) {
            int longer = length + 1 + (int)strcspn(words + length + 1, " ");
            if (indent + longer > WIDTH)
                break;
            length = longer;
        }
        text_add(text, "%*s%.*s\n", indent, "", length, words);
        words += length + (words[length] == ' ');
    }
}

void add_indented(Text *text, int indent, const char *lines) {
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        text_add(text, "%*s%.*s\n", indent, "", length, lines);
        lines += length + (lines[length] == '\n');
    }
}
