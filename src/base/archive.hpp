// Values as bytes, for processes that run the same version of the program.
//
// A type that is not plain bytes, a string, a path, a pair, a vector or a map says what it holds
// with a function `members(value)` in its namespace, which returns a `std::tie`.
#pragma once

#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/fail.hpp"
#include "base/file.hpp"

namespace lodestream::archive {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

class Writer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
      put(value.native());
    } else if constexpr (requires { value.second; }) {
      put(value.first);
      put(value.second);
    } else if constexpr (requires { value.begin(); }) {
      put(value.size());
      if constexpr (Plain<typename T::value_type>) {
        const auto all = std::as_bytes(std::span(value));
        bytes.append(reinterpret_cast<const char*>(all.data()), all.size());
      } else {
        for (const auto& item : value) put(item);
      }
    } else {
      std::apply([this](const auto&... member) { (this->put(member), ...); },
                 members(const_cast<T&>(value)));
    }
  }

  std::string bytes;
};

class Reader {
 public:
  /// `name` is what an error calls the bytes.
  Reader(std::string_view bytes, std::string name) : rest_(bytes), name_(std::move(name)) {}

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      take(&value, sizeof value);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
      value = next<std::string>();
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (std::size_t left = length(); left > 0; --left) get(value[next<typename T::key_type>()]);
    } else if constexpr (requires { value.begin(); }) {
      value.resize(length());
      if constexpr (Plain<typename T::value_type>) {
        take(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) get(item);
      }
    } else {
      std::apply([this](auto&... member) { (this->get(member), ...); }, members(value));
    }
  }

  template <class T>
  [[nodiscard]] T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  void require(std::size_t size) const {
    if (size > rest_.size()) fail("{}: is damaged; start the job again", name_);
  }
  std::size_t length() {
    const auto items = next<std::size_t>();
    require(items);
    return items;
  }
  void take(void* into, std::size_t size) {
    require(size);
    if (size > 0) std::memcpy(into, rest_.data(), size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  std::string name_;
};

template <class... T>
[[nodiscard]] std::string encode(const T&... values) {
  Writer writer;
  (writer.put(values), ...);
  return std::move(writer.bytes);
}

/// Writes a new file.
template <class T>
void save(const std::filesystem::path& path, const T& value) {
  File file = File::create(path);
  file.write_text(encode(value));
  file.close();
}

template <class T>
[[nodiscard]] T load(const std::filesystem::path& path) {
  const File file = File::open(path);
  return Reader(file.read_text(file.size()), path).next<T>();
}

}  // namespace lodestream::archive
