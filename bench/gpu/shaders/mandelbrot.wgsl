// One pixel of the Mandelbrot set.
@group(0) @binding(0) var<storage, read_write> counts: array<i32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let c = vec2(-2, -1.5) + vec2<f32>(at.xy) * (3 / f32(N));
    var z = c;
    var count = 0;
    while count < LIMIT && z.x * z.x + z.y * z.y <= 4 {
        z = vec2(z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y);
        count++;
    }
    counts[at.y * N + at.x] = count;
}
