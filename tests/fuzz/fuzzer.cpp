// What libFuzzer calls.
#include <sys/time.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <random>

#include "fuzz/parts.hpp"
#include "lodestream/error.hpp"

namespace {

constexpr std::string_view kOddValues[] = {"0",
                                           "1",
                                           "2",
                                           "3",
                                           "-1",
                                           "0.5",
                                           "255",
                                           "256",
                                           "4097",
                                           "65535",
                                           "65536",
                                           "16777216",
                                           "2147483647",
                                           "2147483648",
                                           "4294967295",
                                           "4294967296",
                                           "9223372036854775807",
                                           "-9223372036854775808",
                                           "18446744073709551615",
                                           "1e19",
                                           "1e38",
                                           "-1e39",
                                           "1e308",
                                           "-1e308",
                                           "1e-40",
                                           "1e-320",
                                           "nan",
                                           "inf",
                                           "-inf",
                                           "null",
                                           "true",
                                           "[]",
                                           "{}",
                                           "\"\"",
                                           ""};

// By the processor's time, so that a busy machine makes no finding.
void limit_time(int seconds) {
  std::signal(SIGPROF, [](int) { std::abort(); });
  const itimerval limit{.it_interval = {}, .it_value = {seconds, 0}};
  ::setitimer(ITIMER_PROF, &limit, nullptr);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

[[gnu::weak]] std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

// Blind changes mostly break a text's syntax, so every other one swaps a number for an odd value.
// The name of the first part stays, and with it the reader.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most, unsigned seed) {
  std::mt19937 random(seed);
  std::string text(data, size);
  const std::size_t body = text.find('\n') + 1;
  if (body >= size || size > most) return LLVMFuzzerMutate(data, size, most);
  const std::size_t digit = text.find_first_of("0123456789", body + random() % (size - body));
  if (digit != std::string::npos && random() % 2 == 0) {
    constexpr std::string_view kOfNumbers = "0123456789.-";
    const std::size_t start = text.find_last_not_of(kOfNumbers, digit) + 1;
    text.replace(start, text.find_first_not_of(kOfNumbers, digit) - start,
                 kOddValues[random() % std::size(kOddValues)]);
    return text.copy(data, most);
  }
  // Binary formats mostly need their size to stay.
  const bool same_size = random() % 2 == 0;
  return body + LLVMFuzzerMutate(data + body, size - body, (same_size ? size : most) - body);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  limit_time(10);
  try {
    lodestream::fuzz::try_input({data, size});
  } catch (const lodestream::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is no fault
  }
  limit_time(0);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
