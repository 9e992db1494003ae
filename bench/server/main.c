/* Runs the server benchmarks that the argument names, or all of them. */
#include <string.h>

#include "base/numbers.h"
#include "bench/server/measure.h"

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } benchmarks[] = {
        {"sharing", bench_sharing}, {"compiling", bench_compiling}, {"hosting", bench_hosting}};
    bool is_known = false;
    for (int i = 0; i < COUNT_OF(benchmarks); i++) {
        if (count > 1 && strcmp(arguments[1], benchmarks[i].name) != 0)
            continue;
        is_known = true;
        benchmarks[i].run();
    }
    require(is_known, "the benchmarks are 'sharing', 'compiling' and 'hosting'");
    return 0;
}
