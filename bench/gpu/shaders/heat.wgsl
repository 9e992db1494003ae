// One step of heat.lk.
@group(0) @binding(0) var<storage, read> u: array<f32>;
@group(0) @binding(1) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let i = at.y * N + at.x;
    let c = u[i];
    if at.x == 0 || at.y == 0 || at.x == N - 1 || at.y == N - 1 {
        next[i] = c;
        return;
    }
    next[i] = c + ALPHA * (u[i - N] + u[i + N] + u[i - 1] + u[i + 1] - 4 * c);
}
