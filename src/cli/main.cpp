#include <exception>
#include <new>
#include <string>

#include "cli/commands.hpp"

int main(int count, char** words) {
  using namespace lodestream;
  cli::Terminal terminal;
  const auto stop = [&](const std::string& cause, int status) {
    terminal.say_failure(cause);
    terminal.pass_on_signal();
    return status;
  };
  try {
    if (auto arguments = cli::parse_arguments(count, words)) {
      cli::run(std::move(*arguments), terminal);
    }
    return 0;
  } catch (const UsageError& error) {
    return stop(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return stop("out of memory; pass a smaller --budget, --memory or --size", 1);
  } catch (const std::exception& error) {
    return stop(error.what(), 1);
  }
}
