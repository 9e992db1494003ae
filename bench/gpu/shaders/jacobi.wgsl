// One sweep of jacobi.lk.
@group(0) @binding(0) var<storage, read> u: array<f64>;
@group(0) @binding(1) var<storage, read_write> next: array<f64>;
@group(0) @binding(2) var<storage, read> q: array<f64>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let i = at.y * N + at.x;
    if at.x == 0 || at.y == 0 || at.x == N - 1 || at.y == N - 1 {
        next[i] = u[i];
        return;
    }
    next[i] = 0.25 * (u[i - N] + u[i + N] + u[i - 1] + u[i + 1] + q[i]);
}
