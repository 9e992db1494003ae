/* Steps that run by their kernel's recipe. See rewrite/recipe.h. */
#include "cpu/executor.h"
#include "rewrite/recipe.h"

bool cpu_rewrites(Backend *backend, const Step *step) {
    const Recipe *recipe = step->binding->kernel->recipe;
    return recipe && !recipe->obstacle && is_enabled((Executor *)backend, LK_REWRITES);
}
