// One element of a matrix product.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> product: array<f32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    var total = 0.0;
    for (var k = 0u; k < N; k++) { total += a[at.y * N + k] * b[k * N + at.x]; }
    product[at.y * N + at.x] = total;
}
