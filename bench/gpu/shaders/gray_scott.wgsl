// One step of gray_scott.lk.
@group(0) @binding(0) var<storage, read> u: array<f32>;
@group(0) @binding(1) var<storage, read> v: array<f32>;
@group(0) @binding(2) var<storage, read_write> next_u: array<f32>;
@group(0) @binding(3) var<storage, read_write> next_v: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let row = at.y * N;
    let above = (at.y + N - 1) % N * N;
    let below = (at.y + 1) % N * N;
    let left = (at.x + N - 1) % N;
    let right = (at.x + 1) % N;
    let a = u[row + at.x];
    let b = v[row + at.x];
    let du = u[above + at.x] + u[below + at.x] + u[row + left] + u[row + right] - 4 * a;
    let dv = v[above + at.x] + v[below + at.x] + v[row + left] + v[row + right] - 4 * b;
    let rate = a * b * b;
    next_u[row + at.x] = a + 0.2 * du - rate + FEED * (1 - a);
    next_v[row + at.x] = b + 0.1 * dv + rate - (FEED + KILL) * b;
}
