// The first half of a step of yee.lk, in place.
@group(0) @binding(0) var<storage, read> ez: array<f32>;
@group(0) @binding(1) var<storage, read_write> hx: array<f32>;
@group(0) @binding(2) var<storage, read_write> hy: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    if at.x == 0 || at.y == 0 || at.x == N - 1 || at.y == N - 1 { return; }
    let i = at.y * N + at.x;
    hx[i] -= COURANT * (ez[i + N] - ez[i]);
    hy[i] += COURANT * (ez[i + 1] - ez[i]);
}
