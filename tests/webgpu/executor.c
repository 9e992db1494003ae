/* How the `fused-encoder` executor spends its submits, and what it keeps on the device. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/webgpu/driver.h"
#include "tests/webgpu/fixture.h"

static const lk_run_options ON_GPU = {.backend = LK_BACKEND_WEBGPU};

static void plan_is_one_pass_and_one_submit(void **state) {
    (void)state;
    lk_run *run =
        new_gpu_run("kernel add(u: i32[n], t: i32) -> i32 over (i: n) { return u[i] + t; }\n"
                    "kernel flip(u: i32[n]) -> i32 over (i: n) { return u[n - 1 - i]; }\n"
                    "plan steps() -> u {\n"
                    "    var u = zeros(i32, 50);\n"
                    "    for t in 0..100 { u = flip(add(u, t)); }\n"
                    "}");
    for (int execution = 0; execution < 2; execution++) {
        driver.submits = 0;
        assert_runs(run);
        assert_int_equal(whole_result(run, "u"), 4950);
        assert_int_equal(driver.submits, 1);
        assert_int_equal(scheduled(run, "compute passes: "), 1);
        assert_int_equal(scheduled(run, "dispatches: "), 201);
    }
    assert_string_equal(report_of(run).executor, "fused-encoder");
    assert_true(report_of(run).compile_ms == 0);
}

/* Scalars and the control block are sent only where the GPU's differ. */
static void each_execution_has_its_own_scalars(void **state) {
    (void)state;
    lk_run *run = new_gpu_run(
        "kernel add(u: i32[n], t: i32) -> i32 over (i: n) { assert t >= 0; return u[i] + t; }\n"
        "plan steps(count: i32, last: i32) -> u {\n"
        "    var u = zeros(i32, 50);\n"
        "    for t in 0..count { u = add(u, t); }\n"
        "    u = add(u, last);\n"
        "}");
    static const int CASES[][2] = {{5, 1}, {5, 1}, {5, 2}, {2, 2}, {5, -1}, {5, 2}, {9, 2}, {5, 1}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        int count = CASES[i][0], last = CASES[i][1];
        set_number(run, "count", count);
        set_number(run, "last", last);
        if (last < 0) {
            assert_fails(run, LK_ERROR_RUN, "assert");
            continue;
        }
        assert_runs(run);
        assert_int_equal(whole_result(run, "u"), count * (count - 1) / 2 + last);
    }
}

static void long_plan_is_split(void **state) {
    (void)state;
    for (int in_flight = 0; in_flight <= 1; in_flight++) {
        fresh_engine(&(lk_engine_options){.gpu_in_flight = in_flight});
        lk_run *run = new_counting_run(
            (lk_run_options){.backend = LK_BACKEND_WEBGPU, .disabled = LK_TIME_TILING}, 3, 9000);
        assert_runs(run);
        assert_int_equal(whole_result(run, "total"), 27000);
        assert_in_range(scheduled(run, "submits: "), 2, 10);
    }
}

static void bound_on_command_buffers_holds(void **state) {
    (void)state;
    for (int in_flight = 1; in_flight <= 2; in_flight++) {
        fresh_engine(&(lk_engine_options){.gpu_in_flight = in_flight});
        lk_run *run = new_counting_run(
            (lk_run_options){.backend = LK_BACKEND_WEBGPU, .disabled = LK_TIME_TILING}, 3,
            INT32_MAX);
        driver.submits = 0;
        driver.is_stuck = true;
        assert_int_equal(lk_run_start(run), LK_OK);
        while (driver.submits < in_flight)
            assert_false(lk_run_poll(run, 0.01));
        assert_false(lk_run_poll(run, 0.3));
        lk_run_cancel(run);
        assert_int_equal(lk_run_wait(run), LK_ERROR_CANCELLED);
        driver.is_stuck = false;
        assert_int_equal(driver.submits, in_flight);
        set_number(run, "steps", 2);
        assert_runs(run);
        assert_int_equal(whole_result(run, "total"), 6);
    }
}

static void arrays_stay_on_the_device(void **state) {
    (void)state;
    enum { CELLS = 1 << 19 };
    lk_run *maker = new_counting_run(ON_GPU, CELLS, 2);
    lk_run *user = new_gpu_run("plan add_up(u: i32[n]) -> total { let total = sum(u); }");
    lk_array *array = NULL;
    lk_view view;
    assert_runs(maker);
    driver.submits = 0;
    assert_int_equal(lk_run_result_array(maker, "u", &array), LK_OK);
    assert_int_equal(lk_run_set_array(user, "u", array), LK_OK);
    assert_runs(user);
    assert_int_equal(driver.submits, 1);
    assert_int_equal(whole_result(user, "total"), 2 * CELLS);

    set_number(maker, "steps", 3);
    assert_runs(maker);
    close_engine(NULL);
    assert_int_equal(lk_array_view(array, &view), LK_OK);
    assert_int_equal(((const int32_t *)view.data)[CELLS - 1], 2);
    lk_array_free(array);
}

static void many_workgroups_are_folded(void **state) {
    (void)state;
    lk_run *run =
        new_run("kernel mark(n: i32) -> (seen: sum i32[2]) over (y: 1, x: n) {\n"
                "    if x % 65536 == 0 || x == n - 1 { emit 1 to seen[0]; }\n"
                "}",
                (lk_run_options){.backend = LK_BACKEND_WEBGPU, .disabled = LK_ROW_GROUPS});
    set_number(run, "n", 65536 * 260);
    assert_runs(run);
    assert_int_equal(whole_result(run, "seen"), 261);
}

static void stencil_loop_is_tiled(void **state) {
    (void)state;
    lk_run *run =
        new_counting_run((lk_run_options){.backend = LK_BACKEND_WEBGPU, .tile_depth = 8}, 5000, 64);
    assert_runs(run);
    assert_int_equal(whole_result(run, "total"), 5000 * 64);
    assert_holds(report_of(run).schedule, "up: time tiles");
    assert_in_range(scheduled(run, "dispatches: "), 8, 12);
}

static void batch_stays_in_its_workgroups(void **state) {
    (void)state;
    lk_run *run = new_run(
        "kernel up(u: i32[n, h, w] wrap) -> i32 over (b: n, y: h, x: w) {\n"
        "    return max(u[b, y - 1, x], u[b, y, x + 1]) + 1;\n"
        "}\n"
        "plan members() -> total {\n"
        "    var u = zeros(i32, 3, 16, 32);\n"
        "    for t in 0..60 { u = up(u); }\n"
        "    let total = sum(u);\n"
        "}",
        (lk_run_options){.backend = LK_BACKEND_WEBGPU, .tile_depth = 60, .tile = {32, 16, 1}});
    assert_runs(run);
    assert_int_equal(whole_result(run, "total"), 3 * 16 * 32 * 60);
    assert_holds(report_of(run).schedule, "60 rounds deep, with no halo");
}

/* Rows of four invocations are within a subgroup on any GPU that has them. */
static void tiles_stream_and_shuffle(void **state) {
    (void)state;
    lk_run *run = new_run("kernel place() -> i32 over (z: 9, y: 70, x: 21) { return x + y + z; }\n"
                          "kernel back(u: i32[d, h, w] clamp) -> i32 over (z: d, y: h, x: w) {\n"
                          "    return max(u[z + 1, y, x], max(u[z, y + 1, x], u[z, y, x + 1]));\n"
                          "}\n"
                          "plan cube() -> (first, last) {\n"
                          "    var u = place();\n"
                          "    for t in 0..5 { u = back(u); }\n"
                          "    let (first, last) = (u[8, 69, 3], u[7, 68, 19]);\n"
                          "}",
                          (lk_run_options){.backend = LK_BACKEND_WEBGPU,
                                           .forced = LK_SKEWING,
                                           .tile_depth = 3,
                                           .tile = {8, 64, 4}});
    assert_runs(run);
    assert_int_equal(whole_result(run, "first"), 8 + 69 + 8);
    assert_int_equal(whole_result(run, "last"), 8 + 69 + 20);
    assert_holds(report_of(run).schedule, "streamed tiles of 4 x 64 x 8 cells, 3 steps deep");
}

/* Lavapipe binds 128 MiB at most. The size is no multiple of a word, or of a piece. */
static void packed_array_past_one_binding_goes_both_ways(void **state) {
    (void)state;
    enum { BYTES = (130 << 20) + 3, STRIDE = 1 << 20 };
    lk_run *run = new_gpu_run("kernel bump(u: u8[n]) -> (v: set u8[n] from u) over (i: 131) {\n"
                              "    emit u[n - 1 - i * 1048576] + 1 to v[n - 1 - i * 1048576];\n"
                              "}");
    uint8_t *bytes = test_malloc(BYTES);
    for (int i = 0; i < BYTES; i++)
        bytes[i] = (uint8_t)(i + i / 251);
    assert_int_equal(lk_run_set(run, "u", &(lk_view){LK_U8, 1, {BYTES}, .data = bytes}), LK_OK);
    assert_runs(run);
    /* A byte an element for each array, and four for the claims of `set`. */
    assert_true(report_of(run).peak_bytes < 7 * (uint64_t)BYTES);
    lk_view view;
    assert_int_equal(lk_run_result(run, "v", &view), LK_OK);
    for (int i = BYTES - 1; i >= 0; i -= STRIDE)
        bytes[i]++;
    assert_int_equal(memcmp(view.data, bytes, BYTES), 0);
    test_free(bytes);
}

static void opengl_is_chosen_by_name(void **state) {
    (void)state;
    lk_findings *findings = NULL;
    assert_int_equal(
        lk_engine_devices(fresh_engine(&(lk_engine_options){.adapter = "OpenGL"}), &findings),
        LK_OK);
    assert_holds(lk_findings_text(findings, LK_FORMAT_JSON), "\"api\":\"OpenGL\",\"chosen\":true");
    lk_findings_free(findings);
    assert_fails(new_gpu_run("kernel root() -> f64 over (i: 4) { return sqrt(f64(i)); }"),
                 LK_ERROR_UNAVAILABLE, "kernel 'root' needs f64");
}

static void *execute_often(void *run) {
    for (int i = 0; i < 10; i++)
        if (lk_run_execute(run) != LK_OK)
            return run;
    return NULL;
}

static void threads_share_a_device(void **state) {
    (void)state;
    enum { THREADS = 3 };
    lk_run *runs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        runs[i] = new_counting_run(ON_GPU, 1000, 10 + i);
        assert_int_equal(pthread_create(&threads[i], NULL, execute_often, runs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *failed = NULL;
        pthread_join(threads[i], &failed);
        assert_null(failed);
        assert_int_equal(whole_result(runs[i], "total"), 1000 * (10 + i));
    }
}

static void devices_and_shaders_are_listed(void **state) {
    (void)state;
    lk_findings *findings = NULL;
    assert_int_equal(lk_engine_devices(fresh_engine(NULL), &findings), LK_OK);
    assert_holds(lk_findings_text(findings, LK_FORMAT_TEXT), "(chosen)");
    assert_holds(lk_findings_text(findings, LK_FORMAT_JSON), "\"no_gpu_reason\":null");
    lk_findings_free(findings);

    char *text = NULL;
    assert_int_equal(lk_run_listing(new_run(COUNTING, ON_GPU), LK_LISTING_WGSL, NULL, &text),
                     LK_OK);
    assert_holds(text, "// up\n");
    assert_holds(text, "@compute");
    lk_text_free(text);
}

static void profile_times_each_step(void **state) {
    (void)state;
    lk_run *run = new_counting_run(
        (lk_run_options){.backend = LK_BACKEND_WEBGPU, .tile_depth = 4, .repeats = 1}, 1000, 300);
    lk_findings *findings = NULL;
    assert_int_equal(lk_run_profile(run, &findings), LK_OK);
    const char *json = lk_findings_text(findings, LK_FORMAT_JSON);
    assert_holds(json, "\"finding\":\"'up' takes");
    assert_holds(json, "\"name\":\"up\",\"line\":1,\"calls\":300,\"cells\":300000");
    assert_null(strstr(json, "\"time_ms\":0,"));
    assert_holds(json, "each step had a compute pass of its own");
    lk_findings_free(findings);
    assert_int_equal(whole_result(run, "total"), 300000);
    assert_holds(report_of(run).schedule, "time tiles");
}

#define TEST(name) cmocka_unit_test_teardown(name, close_engine)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(plan_is_one_pass_and_one_submit),
        TEST(long_plan_is_split),
        TEST(bound_on_command_buffers_holds),
        TEST(arrays_stay_on_the_device),
        TEST(many_workgroups_are_folded),
        TEST(stencil_loop_is_tiled),
        TEST(threads_share_a_device),
        TEST(devices_and_shaders_are_listed),
        TEST(profile_times_each_step),
        TEST(each_execution_has_its_own_scalars),
        TEST(batch_stays_in_its_workgroups),
        TEST(tiles_stream_and_shuffle),
        TEST(packed_array_past_one_binding_goes_both_ways),
        TEST(opengl_is_chosen_by_name),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
