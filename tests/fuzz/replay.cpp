// Tries each file that is named as the fuzzer would, and prints whether it is read.
#include <fmt/format.h>

#include "base/file.hpp"
#include "fuzz/parts.hpp"
#include "lodestream/error.hpp"

int main(int count, char** words) {
  using namespace lodestream;
  for (const char* name : std::span(words, count).subspan(1)) {
    try {
      fuzz::try_input(File::open(name).read_text(1 << 20));
      fmt::print("{}: read\n", name);
    } catch (const Error& error) {
      fmt::print("{}: refused: {:?}\n", name, std::string_view(error.what()));
    }
  }
}
