// The stages of conjugate_gradients.lk, in place. Each workgroup leaves its part of a dot product,
// and one workgroup adds those up and works out the factor for the next stage.
@group(0) @binding(0) var<storage, read_write> u: array<f64>;
@group(0) @binding(1) var<storage, read_write> r: array<f64>;
@group(0) @binding(2) var<storage, read_write> p: array<f64>;
@group(0) @binding(3) var<storage, read_write> product: array<f64>;
@group(0) @binding(4) var<storage, read_write> parts: array<f64>;
@group(0) @binding(5) var<storage, read_write> scalars: array<f64>; // the norm, and the factor
@group(0) @binding(6) var<storage, read> q: array<f64>;

const START = 0; const APPLY = 1; const DESCEND = 2; const TURN = 3;
const ADD_NORM = 4; const ADD_CURVATURE = 5;

var<workgroup> sums: array<f64, 256>;

fn read(y: u32, x: u32) -> f64 {
    return select(0.0lf, p[y * N + x], y < N && x < N);
}

@compute @workgroup_size(WIDTH, HEIGHT)
fn main(@builtin(global_invocation_id) at: vec3<u32>, @builtin(local_invocation_index) lane: u32,
        @builtin(workgroup_id) group: vec3<u32>) {
    let i = at.y * N + at.x;
    var term = 0.0lf;
    if STAGE == START {
        u[i] = 0.0;
        r[i] = q[i];
        p[i] = q[i];
        term = q[i] * q[i];
    } else if STAGE == APPLY {
        let value = 4 * p[i] - read(at.y - 1, at.x) - read(at.y + 1, at.x)
                             - read(at.y, at.x - 1) - read(at.y, at.x + 1);
        product[i] = value;
        term = p[i] * value;
    } else if STAGE == DESCEND {
        let left = r[i] - scalars[1] * product[i];
        u[i] += scalars[1] * p[i];
        r[i] = left;
        term = left * left;
    } else if STAGE == TURN {
        p[i] = r[i] + scalars[1] * p[i];
        return;
    } else {
        for (var k = lane; k < PARTS; k += 256) { term += parts[k]; }
    }

    sums[lane] = term;
    for (var half = 128u; half > 0; half /= 2) {
        workgroupBarrier();
        if lane < half { sums[lane] += sums[lane + half]; }
    }
    if lane > 0 { return; }
    if STAGE == ADD_NORM {
        scalars[1] = sums[0] / scalars[0];
        scalars[0] = sums[0];
    } else if STAGE == ADD_CURVATURE {
        scalars[1] = scalars[0] / sums[0];
    } else {
        parts[group.y * (N / WIDTH) + group.x] = sums[0];
    }
}
