// Counts 256 codes. Each workgroup counts its share in its own memory first.
@group(0) @binding(0) var<storage, read> codes: array<i32>;
@group(0) @binding(1) var<storage, read_write> count: array<atomic<i32>>;

var<workgroup> own: array<atomic<i32>, 256>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) at: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    atomicStore(&own[lane], 0);
    workgroupBarrier();
    for (var i = at.x; i < TOTAL; i += N) { atomicAdd(&own[codes[i]], 1); }
    workgroupBarrier();
    atomicAdd(&count[lane], atomicLoad(&own[lane]));
}
