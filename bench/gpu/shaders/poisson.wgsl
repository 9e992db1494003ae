// One sweep of poisson.lk. With MEASURE it finds the largest change, and otherwise clears that.
@group(0) @binding(0) var<storage, read> u: array<f32>;
@group(0) @binding(1) var<storage, read_write> next: array<f32>;
@group(0) @binding(2) var<storage, read> q: array<f32>;
@group(0) @binding(3) var<storage, read_write> change: array<atomic<u32>>;

var<workgroup> largest: atomic<u32>;

fn read(y: u32, x: u32) -> f32 {
    return select(0, u[y * N + x], y < N && x < N);
}

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = at.y * N + at.x;
    let value = 0.25 * (read(at.y - 1, at.x) + read(at.y + 1, at.x)
                      + read(at.y, at.x - 1) + read(at.y, at.x + 1) + q[i]);
    next[i] = value;
    if MEASURE == 1 {
        if lane == 0 { atomicStore(&largest, 0u); }
        workgroupBarrier();
        atomicMax(&largest, bitcast<u32>(abs(value - u[i])));
        workgroupBarrier();
        if lane == 0 { atomicMax(&change[0], atomicLoad(&largest)); }
    } else if i == 0 {
        atomicStore(&change[0], 0u);
    }
}
