// Calls an exported plan from C++. See docs/export.md.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include "heat.h"

int main() {
    constexpr int64_t height = 300, width = 400;
    std::vector<float> plate(height * width), later(plate.size());
    std::fill_n(plate.begin(), width, 100.0F); // the top edge is hot

    const heat_const_f32_2d start = {plate.data(), {height, width}};
    heat_f32_2d result = {later.data(), {height, width}};
    if (heat_heat(&start, 500, 0.2F, &result, nullptr) != 0) {
        std::fprintf(stderr, "%s\n", heat_last_error());
        return 1;
    }
    const double total = std::accumulate(later.begin(), later.end(), 0.0);
    std::printf("mean temperature %.4f\n", total / static_cast<double>(later.size()));
}
