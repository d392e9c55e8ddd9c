// One pass of a stable radix sort of keys, each followed by its value: `count`, then a scan of each
// digit's row, then `scatter`. It drops those whose key is `kNoKey`. It assumes nothing of
// subgroups, and no workgroup waits for another.

@group(0) @binding(1) var<uniform> job: SortJob;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;

const kThreads = 64u;

// The key at `index` of the source, if there is one.
fn key_at(index: u32, end: u32) -> u32 {
  if (index >= end) { return kNoKey; }
  return lists[job.source + 2 * index];
}

fn digit_of(key: u32) -> u32 {
  return (key >> job.shift) & (kDigits - 1);
}

fn end_of(group: u32) -> u32 {
  var end = job.count;
  if (job.shift != 0) { end = lists[job.kept]; }
  return min(end, (group + 1) * kSortSpan);
}

var<workgroup> counts: array<atomic<u32>, kDigits>;

@compute @workgroup_size(kThreads)
fn count(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  for (var digit = lane; digit < kDigits; digit += kThreads) { atomicStore(&counts[digit], 0); }
  workgroupBarrier();
  let end = end_of(group.x);
  for (var index = group.x * kSortSpan + lane; index < end; index += kThreads) {
    let key = lists[job.source + 2 * index];
    if (key != kNoKey) { atomicAdd(&counts[digit_of(key)], 1); }
  }
  workgroupBarrier();
  for (var digit = lane; digit < kDigits; digit += kThreads) {
    lists[job.table + digit * job.groups + group.x] = atomicLoad(&counts[digit]);
  }
}

// For each digit, where its next key goes, and a bit for each thread that has one now.
var<workgroup> next: array<u32, kDigits>;
var<workgroup> holders: array<atomic<u32>, 2 * kDigits>;
var<workgroup> partial: array<u32, kThreads>;
var<workgroup> shared_end: u32;

@compute @workgroup_size(kThreads)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  const kEach = kDigits / kThreads;
  var sum = 0u;
  for (var i = 0u; i < kEach; i++) { sum += lists[job.totals + lane * kEach + i]; }
  partial[lane] = sum;
  for (var i = lane; i < 2 * kDigits; i += kThreads) { atomicStore(&holders[i], 0); }
  if (lane == 0) { shared_end = end_of(group.x); }
  let end = workgroupUniformLoad(&shared_end);
  if (group.x > 0 && end <= group.x * kSortSpan) { return; }
  sum = 0;
  for (var i = 0u; i < kThreads; i++) { sum += select(0, partial[i], i < lane); }
  for (var digit = lane * kEach; digit < (lane + 1) * kEach; digit++) {
    next[digit] = sum + lists[job.table + digit * job.groups + group.x];
    sum += lists[job.totals + digit];
  }
  if (job.shift == 0 && group.x == 0 && lane == kThreads - 1) { lists[job.kept] = sum; }

  let bit = 1u << (lane & 31);
  let earlier = select(vec2u(bit - 1, 0), vec2u(0xFFFFFFFF, bit - 1), lane >= 32);
  for (var first = group.x * kSortSpan; first < end; first += kThreads) {
    let key = key_at(first + lane, end);
    let digit = digit_of(key);
    if (key != kNoKey) { atomicOr(&holders[2 * digit + (lane >> 5)], bit); }
    workgroupBarrier();
    let peers = vec2u(atomicLoad(&holders[2 * digit]), atomicLoad(&holders[2 * digit + 1]));
    let ahead = countOneBits(peers & earlier);
    let place = next[digit] + ahead.x + ahead.y;
    workgroupBarrier();
    if (key != kNoKey) {
      lists[job.destination + 2 * place] = key;
      lists[job.destination + 2 * place + 1] = lists[job.source + 2 * (first + lane) + 1];
      if (all((peers & ~earlier) == select(vec2u(bit, 0), vec2u(0, bit), lane >= 32))) {
        next[digit] = place + 1;
        atomicStore(&holders[2 * digit], 0);
        atomicStore(&holders[2 * digit + 1], 0);
      }
    }
    workgroupBarrier();
  }
}
