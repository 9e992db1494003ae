// One step of heat3d.lk.
@group(0) @binding(0) var<storage, read> u: array<f32>;
@group(0) @binding(1) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let i = (at.z * N + at.y) * N + at.x;
    let c = u[i];
    if any(at == vec3(0)) || any(at == vec3(N - 1)) {
        next[i] = c;
        return;
    }
    let around = u[i - N * N] + u[i + N * N] + u[i - N] + u[i + N] + u[i - 1] + u[i + 1];
    next[i] = c + ALPHA * (around - 6 * c);
}
