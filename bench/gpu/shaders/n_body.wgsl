// The acceleration of one body.
@group(0) @binding(0) var<storage, read> body: array<f32>;
@group(0) @binding(1) var<storage, read_write> ax: array<f32>;
@group(0) @binding(2) var<storage, read_write> ay: array<f32>;
@group(0) @binding(3) var<storage, read_write> az: array<f32>;

@compute @workgroup_size(WIDTH)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let own = vec3(body[at.x], body[N + at.x], body[2 * N + at.x]);
    var a = vec3(0.0);
    for (var j = 0u; j < N; j++) {
        let d = vec3(body[j], body[N + j], body[2 * N + j]) - own;
        let square = dot(d, d) + 0.01;
        a += body[3 * N + j] / (square * sqrt(square)) * d;
    }
    ax[at.x] = a.x;
    ay[at.x] = a.y;
    az[at.x] = a.z;
}
