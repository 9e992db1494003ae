#include "graph/target.h"

GraphTarget graph_target(const lk_run_options *options, unsigned passes) {
    unsigned allowed = (passes | ~(unsigned)GRAPH_PASSES) & ~options->disabled;
    allowed &= allowed & LK_FUSION ? ~0U : ~(unsigned)LK_INLINE;
    allowed &= allowed & LK_INLINE ? ~0U : ~(unsigned)LK_INVERT;
    return (GraphTarget){
        allowed,
        ((unsigned)options->forced | (options->tile_depth > 1 ? LK_TIME_TILING : 0)) & allowed,
        .most_arrays = INT32_MAX};
}
