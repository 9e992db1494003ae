/* Prints the milliseconds of a process's first call of an exported plan. */
#include <stdio.h>

#include "base/clock.h"
#include "heat.h"

int main(void) {
    enum { SIDE = 128, STEPS = 10 };
    static float plate[SIDE * SIDE], later[SIDE * SIDE];
    plate[0] = 1;
    double start = clock_seconds();
    int status = heat_heat(&(heat_const_f32_2d){plate, {SIDE, SIDE}}, STEPS, 0.2F,
                           &(heat_f32_2d){later, {SIDE, SIDE}}, NULL);
    printf("%f\n", 1e3 * (clock_seconds() - start));
    return status || later[0] != 1;
}
