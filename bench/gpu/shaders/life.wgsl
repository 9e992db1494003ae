// One generation of life.lk.
@group(0) @binding(0) var<storage, read> u: array<u32>;
@group(0) @binding(1) var<storage, read_write> next: array<u32>;

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
    let row = at.y * N;
    let above = (at.y + N - 1) % N * N;
    let below = (at.y + 1) % N * N;
    let left = (at.x + N - 1) % N;
    let right = (at.x + 1) % N;
    let around = u[above + left] + u[above + at.x] + u[above + right]
               + u[row + left] + u[row + right]
               + u[below + left] + u[below + at.x] + u[below + right];
    next[row + at.x] = u32(around == 3 || (around == 2 && u[row + at.x] == 1));
}
