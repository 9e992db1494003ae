#include "diagnose/roofline.h"

#include <math.h>

#include "diagnose/wording.h"

enum { WIDTH = 760, HEIGHT = 480, LEFT = 80, RIGHT = 730, TOP = 50, BOTTOM = 420 };

const char *level_name(CacheLevel level) {
    static const char *const names[] = {"L2 cache", "L3 cache", "memory"};
    return names[level];
}

Ceiling nearest_ceiling(const Ceilings *ceilings, const Processor *processor,
                        const Account *account) {
    double seconds = account->measures.seconds, flow = ratio_of(account->work.bytes, seconds);
    /* Tiles keep a kernel's data in a nearer cache than its arrays would fit. */
    CacheLevel level = level_for(processor, (double)account->footprint);
    while (level > LEVEL_2 && flow > ceilings->bytes[level])
        level--;
    double width = account->kernel ? (double)account->layout.lanes / ceilings->lanes : 1;
    Ceiling memory = {ratio_of(flow, ceilings->bytes[level]), level_name(level)};
    Ceiling arithmetic = {
        ratio_of(ratio_of(account->measures.operations, seconds), width * ceilings->operations),
        "arithmetic"};
    return arithmetic.share > memory.share ? arithmetic : memory;
}

/* ---- The drawing. Both axes are logarithmic, and end at powers of ten. ---- */

typedef struct Chart {
    Text text;
    int left, right, bottom, top; /* exponents */
} Chart;

static int x_of(const Chart *chart, double intensity) {
    return LEFT + (int)lround((log10(intensity) - chart->left) / (chart->right - chart->left) *
                              (RIGHT - LEFT));
}

static int y_of(const Chart *chart, double rate) {
    return BOTTOM - (int)lround((log10(rate) - chart->bottom) / (chart->top - chart->bottom) *
                                (BOTTOM - TOP));
}

static void draw_line(Chart *chart, int x1, int y1, int x2, int y2, const char *colour) {
    text_add(&chart->text, "<line x1='%d' y1='%d' x2='%d' y2='%d' stroke='%s'/>\n", x1, y1, x2, y2,
             colour);
}

/* A traced plan's name can be any text. */
static void draw_label(Chart *chart, int x, int y, const char *anchor, const char *words) {
    text_add(&chart->text, "<text x='%d' y='%d' text-anchor='%s'>", x, y, anchor);
    for (const unsigned char *at = (const unsigned char *)words; *at; at++)
        if (*at == '<' || *at == '>' || *at == '&')
            text_add(&chart->text, "&#%d;", *at);
        else
            text_add(&chart->text, "%c", *at < ' ' ? ' ' : *at);
    text_add(&chart->text, "</text>\n");
}

static void draw_axes(Chart *chart) {
    Arena *arena = chart->text.arena;
    for (int power = chart->left; power <= chart->right; power++) {
        int x = x_of(chart, pow(10, power));
        draw_line(chart, x, TOP, x, BOTTOM, "#ddd");
        draw_label(chart, x, BOTTOM + 18, "middle", say_number(arena, pow(10, power)));
    }
    for (int power = chart->bottom; power <= chart->top; power++) {
        int y = y_of(chart, pow(10, power));
        draw_line(chart, LEFT, y, RIGHT, y, "#ddd");
        draw_label(chart, LEFT - 8, y + 4, "end", say_amount(arena, pow(10, power), ""));
    }
    draw_label(chart, (LEFT + RIGHT) / 2, BOTTOM + 42, "middle", "operations a byte");
    draw_label(chart, 12, TOP - 12, "start", "operations a second");
}

static void draw_roofs(Chart *chart, const Ceilings *ceilings) {
    static const char *const colours[LEVEL_COUNT] = {"#2a9d8f", "#e09f3e", "#c1121f"};
    Arena *arena = chart->text.arena;
    int roof = y_of(chart, ceilings->operations);
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++) {
        double bytes = ceilings->bytes[level];
        int ridge = x_of(chart, ceilings->operations / bytes), row = BOTTOM - 50 + 18 * (int)level;
        draw_line(chart, LEFT, y_of(chart, bytes * pow(10, chart->left)), ridge, roof,
                  colours[level]);
        draw_line(chart, ridge, roof, RIGHT, roof, "#222");
        draw_line(chart, RIGHT - 190, row - 4, RIGHT - 165, row - 4, colours[level]);
        draw_label(
            chart, RIGHT - 158, row, "start",
            text_format(arena, "%s, %s", level_name(level), say_amount(arena, bytes, "B/s")));
    }
    draw_label(
        chart, RIGHT - 4, roof - 6, "end",
        text_format(arena, "f32 arithmetic, %s", say_amount(arena, ceilings->operations, "op/s")));
}

/* Returns false for a kernel that has no place on the chart. */
static bool locate(const Account *account, double *intensity, double *rate) {
    *intensity = ratio_of(account->measures.operations, account->work.bytes);
    *rate = ratio_of(account->measures.operations, account->measures.seconds);
    return *intensity > 0 && *rate > 0;
}

static void take_in(Chart *chart, double intensity, double rate) {
    chart->left = (int)fmin(chart->left, floor(log10(intensity)));
    chart->right = (int)fmax(chart->right, ceil(log10(intensity) + 0.3));
    chart->bottom = (int)fmin(chart->bottom, floor(log10(rate)));
    chart->top = (int)fmax(chart->top, ceil(log10(rate) + 0.1));
}

const char *draw_roofline(Arena *arena, const Ceilings *ceilings, const PlanCosts *costs,
                          const char *plan) {
    Chart chart = {{.arena = arena}, -1, 1, 9, 10};
    double intensity = 0, rate = 0;
    FOR_EACH (account, costs->accounts)
        if (locate(*account, &intensity, &rate))
            take_in(&chart, intensity, rate);
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++) {
        take_in(&chart, ceilings->operations / ceilings->bytes[level], ceilings->operations);
        take_in(&chart, 1, ceilings->bytes[level] * pow(10, chart.left));
    }
    text_add(&chart.text,
             "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' "
             "font-size='13'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
             WIDTH, HEIGHT);
    draw_label(&chart, WIDTH / 2, 22, "middle",
               text_format(arena, "Roofline of %s, on %s", plan,
                           say_count(arena, costs->processor.threads, "thread")));
    draw_axes(&chart);
    draw_roofs(&chart, ceilings);
    FOR_EACH (account, costs->accounts) {
        if (!locate(*account, &intensity, &rate))
            continue;
        int x = x_of(&chart, intensity), y = y_of(&chart, rate);
        text_add(&chart.text, "<circle cx='%d' cy='%d' r='5' fill='#1d3557'/>\n", x, y);
        draw_label(&chart, x + 9, y + 4, "start", (*account)->name);
    }
    text_add(&chart.text, "</svg>\n");
    return text_string(&chart.text);
}
