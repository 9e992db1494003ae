// The second half of a step of yee.lk, in place.
@group(0) @binding(0) var<storage, read_write> ez: array<f32>;
@group(0) @binding(1) var<storage, read> hx: array<f32>;
@group(0) @binding(2) var<storage, read> hy: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    if at.x == 0 || at.y == 0 || at.x == N - 1 || at.y == N - 1 { return; }
    let i = at.y * N + at.x;
    ez[i] += COURANT * (hy[i] - hy[i - 1] - hx[i] + hx[i - N]);
}
