// The kernels of programs/kernels.lk, line for line. Each computes one row of `n` results, or for
// a 1-D domain one block of BLOCK, so that in_parallel.c can share them among threads.

#define BLOCK 256

struct Job {
    const uniform float *uniform a;
    void *uniform out;
    int n;
    int count; // of iterations, steps or terms
    float dt;
};

export void mandelbrot(const uniform Job &job, uniform int y) {
    uniform int n = job.n, limit = job.count;
    uniform int *uniform out = (uniform int *uniform)job.out;
    foreach (x = 0 ... n) {
        float cr = -2 + x * (3.0f / n), ci = -1.5f + y * (3.0f / n);
        float zr = cr, zi = ci;
        int count = 0;
        // `and` and `unmasked` spare the branch and the blends, as ISPC's guide advises.
        while (and(count < limit, zr * zr + zi * zi <= 4)) {
            unmasked {
                float next = zr * zr - zi * zi + cr;
                zi = 2 * zr * zi + ci;
                zr = next;
            }
            count++;
        }
        out[y * n + x] = count;
    }
}

static inline float distance(float x, float y, float z) {
    float dx = x - floor(x) - 0.5f, dz = z - floor(z) - 0.5f;
    return min(sqrt(dx * dx + y * y + dz * dz) - 0.3f, y + 0.3f);
}

export void ray_march(const uniform Job &job, uniform int row) {
    uniform int n = job.n, limit = job.count;
    uniform float *uniform out = (uniform float *uniform)job.out;
    foreach (column = 0 ... n) {
        float across = (float)column / n - 0.5f;
        uniform float down = 0.2f - (uniform float)row / n;
        float scale = 1 / sqrt(across * across + down * down + 1);
        float travelled = 0;
        bool hit = false;
        for (uniform int i = 0; i < limit; i++) {
            float reach = travelled * scale;
            float gap = distance(across * reach, 1.5f + down * reach, reach);
            if (gap < 0.001f) {
                hit = true;
                break;
            }
            travelled += gap;
            if (travelled > 40)
                break;
        }
        out[row * n + column] = hit ? 1 / (1 + 0.1f * travelled) : 0;
    }
}

export void n_body(const uniform Job &job, uniform int block) {
    uniform int n = job.n;
    const uniform float *uniform body = job.a;
    uniform float *uniform out = (uniform float *uniform)job.out;
    foreach (i = block * BLOCK ... (block + 1) * BLOCK) {
        float x = body[i], y = body[n + i], z = body[2 * n + i];
        float ax = 0, ay = 0, az = 0;
        for (uniform int j = 0; j < n; j++) {
            float dx = body[j] - x, dy = body[n + j] - y, dz = body[2 * n + j] - z;
            float square = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = body[3 * n + j] / (square * sqrt(square));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        out[i] = ax;
        out[n + i] = ay;
        out[2 * n + i] = az;
    }
}

static inline float van_der_pol(float p, float v) {
    return (1 - p * p) * v - p;
}

export void rk4(const uniform Job &job, uniform int block) {
    uniform int steps = job.count;
    uniform float dt = job.dt;
    uniform float *uniform out = (uniform float *uniform)job.out;
    foreach (i = block * BLOCK ... (block + 1) * BLOCK) {
        float p = 1 + job.a[i], v = 0;
        for (uniform int t = 0; t < steps; t++) {
            float a1 = van_der_pol(p, v);
            float v2 = v + 0.5f * dt * a1;
            float a2 = van_der_pol(p + 0.5f * dt * v, v2);
            float v3 = v + 0.5f * dt * a2;
            float a3 = van_der_pol(p + 0.5f * dt * v2, v3);
            float v4 = v + dt * a3;
            float a4 = van_der_pol(p + dt * v3, v4);
            p += dt / 6 * (v + 2 * v2 + 2 * v3 + v4);
            v += dt / 6 * (a1 + 2 * a2 + 2 * a3 + a4);
        }
        out[i] = p;
    }
}

export void exp_sin(const uniform Job &job, uniform int block) {
    uniform int terms = job.count;
    uniform float *uniform out = (uniform float *uniform)job.out;
    foreach (i = block * BLOCK ... (block + 1) * BLOCK) {
        float time = job.a[i], signal = 0;
        for (uniform int k = 1; k <= terms; k++) {
            float phase = k * time;
            signal += exp(-0.25f * phase) * sin(phase);
        }
        out[i] = signal;
    }
}
