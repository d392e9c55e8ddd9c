#include "formats/pcd/lzf.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "formats/bytes.hpp"

namespace lodestream::formats {
namespace {

constexpr std::size_t kWindow = 8192;  ///< how far back a copy can reach
constexpr std::size_t kPiece = 128 << 10;
constexpr std::size_t kLongestCode = 33;
/// Copies go in whole blocks, and may run over by this much.
constexpr std::size_t kSlack = 264 + 32;

}  // namespace

void inflate(const File& file, const LzfBlock& block,
             const std::function<void(std::span<const std::byte>)>& consume) {
  const auto refuse = [&] {
    fail("{}: its compressed data are damaged, or not of the size that it states; get a whole copy",
         file.path().string());
  };
  Bytes input(std::min<std::uint64_t>(kPiece, block.size) + kLongestCode);
  Bytes output(kWindow + std::min<std::uint64_t>(kPiece, block.inflated_size) + kSlack);
  std::byte* const fresh = output.data() + kWindow;
  const std::byte* const full = output.data() + output.size() - kSlack;
  std::uint64_t inflated = 0;
  for (std::uint64_t taken = 0; taken < block.size;) {
    const std::size_t size = std::min<std::uint64_t>(kPiece, block.size - taken);
    file.read(block.offset + taken, std::span(input).first(size));
    const std::byte* in = input.data();
    // A code that might be cut off waits for the next piece.
    const std::byte* const stop = in + size - (taken + size < block.size ? kLongestCode : 0);
    while (in < stop) {
      std::byte* out = fresh;
      const std::byte* const oldest = fresh - std::min<std::uint64_t>(inflated, kWindow);
      while (in < stop && out <= full) {
        const auto code = std::to_integer<std::size_t>(*in++);
        if (code < 32) {
          std::memcpy(out, in, 32);
          in += code + 1;
          out += code + 1;
          continue;
        }
        std::size_t length = (code >> 5) + 2;
        if (length == 9) length += std::to_integer<std::size_t>(*in++);
        const std::size_t distance = ((code & 31) << 8) + std::to_integer<std::size_t>(*in++) + 1;
        if (distance > static_cast<std::size_t>(out - oldest)) refuse();
        if (distance >= 8) {
          for (std::size_t at = 0; at < length; at += 8)
            std::memcpy(out + at, out + at - distance, 8);
        } else {
          for (std::size_t at = 0; at < length; ++at) out[at] = *(out + at - distance);
        }
        out += length;
      }
      inflated += out - fresh;
      if (inflated > block.inflated_size || in > input.data() + size) refuse();
      consume({fresh, out});
      std::memmove(output.data(), out - kWindow, kWindow);
    }
    taken += in - input.data();
  }
  if (inflated != block.inflated_size) refuse();
}

}  // namespace lodestream::formats
