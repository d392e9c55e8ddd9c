// Replaces each number of a row by the sum of those before it, and notes the row's total. A
// workgroup takes a row, so none waits for another.

@group(0) @binding(1) var<uniform> job: ScanJob;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;

const kThreads = 64u;

var<workgroup> partial: array<u32, kThreads>;

@compute @workgroup_size(kThreads)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let row = job.rows + group.x * job.length;
  let each = (job.length + kThreads - 1) / kThreads;
  let first = row + min(lane * each, job.length);
  let end = row + min((lane + 1) * each, job.length);
  var sum = 0u;
  for (var at = first; at < end; at++) { sum += lists[at]; }
  partial[lane] = sum;
  workgroupBarrier();
  sum = 0;
  for (var i = 0u; i < kThreads; i++) { sum += select(0, partial[i], i < lane); }
  for (var at = first; at < end; at++) {
    let own = lists[at];
    lists[at] = sum;
    sum += own;
  }
  if (lane == kThreads - 1) { lists[job.totals + group.x] = sum; }
}
