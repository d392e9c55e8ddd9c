// Preloaded into a program, this keeps Highway from choosing anything newer than AVX2.
#include <hwy/targets.h>

namespace {

// Newer instruction sets have lower bits.
[[gnu::constructor]] void disable_newer_targets() {
  hwy::DisableTargets(HWY_AVX2 - 1);
}

}  // namespace
