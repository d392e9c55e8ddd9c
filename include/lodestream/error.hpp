#pragma once

#include <stdexcept>
#include <string>

namespace lodestream {

/// Bad input or a failure of the machine. `what()` names the file, the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option that is wrong whatever the data, such as a size that is not a number.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file that is missing or in the way, or that the system refuses to read or write.
class FileError : public Error {
 public:
  FileError(int number, const std::string& message) : Error(message), code(number) {}

  int code;  ///< as `errno`
};

/// Thrown out of long work once its `Monitor` asks it to stop. Nothing is left half written.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace lodestream
