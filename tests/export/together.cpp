// Two exported libraries in one program, called from several threads, well and badly.
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include "assorted.h"
#include "heat.h"

// The executor has functions of these names too.
extern "C" {
int walk = 1;
int code_for = 2;
int lk_compile = 3;
}

namespace {

void warm_a_point() {
    const float plate[9] = {0, 1, 0, 1, 0, 1, 0, 1, 0};
    const heat_const_f32_2d start = {plate, {3, 3}};
    heat_f32_2d result = {};
    assert(heat_last_report() == nullptr);
    assert(heat_heat(&start, 1, 0.125F, &result, nullptr) == 0);
    assert(result.shape[0] == 3 && result.shape[1] == 3 && result.data[4] == 0.5F);
    assert(heat_last_report()->cells == 1);
    std::free(result.data);
}

void add_up_with_results_unwanted() {
    const double values[] = {0.25, 0.5};
    const assorted_const_f64_1d a = {values, {2}};
    double total = 0;
    assert(assorted_collect(&a, 1, true, 1, &total, nullptr, nullptr, nullptr, nullptr) == 0);
    assert(total == 2.25);
}

void refuse(const heat_const_f32_2d *start, heat_f32_2d result, const char *words) {
    assert(heat_heat(start, 1, 0.125F, &result, nullptr) != 0);
    assert(std::strstr(heat_last_error(), words));
}

} // namespace

int main() {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back(warm_a_point);
    for (std::thread &thread : threads)
        thread.join();
    heat_release();
    warm_a_point();
    add_up_with_results_unwanted();

    float plate[9] = {}, other[9];
    const heat_const_f32_2d start = {plate, {3, 3}}, negative = {plate, {-3, 3}};
    refuse(nullptr, {}, "'u' is null");
    refuse(&negative, {}, "-3");
    refuse(&start, {other, {2, 3}}, "has the shape");
    refuse(&start, {plate, {3, 3}}, "overlaps");
}
