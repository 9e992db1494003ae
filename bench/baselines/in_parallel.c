/* Shares the rows or blocks of an ISPC kernel among threads, balancing their uneven costs. */

/* As in kernels.ispc. */
typedef struct Job {
    const float *a;
    void *out;
    int n, count;
    float dt;
} Job;

typedef void Kernel(const Job *job, int item);

void in_parallel(int threads, Kernel *kernel, int items, const float *a, void *out, int n,
                 int count, float dt) {
    Job job = {a, out, n, count, dt};
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int item = 0; item < items; item++)
        kernel(&job, item);
}
