#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lodestream::luxar {

/// A JSON object, read by type. An entry that is null counts as absent, and one of the wrong type
/// throws an `Error` that names the place. Numbers are finite.
class Attributes {
 public:
  /// `object` must outlive this.
  Attributes(const nlohmann::json& object, std::string place);

  [[nodiscard]] const std::string& place() const { return place_; }
  [[noreturn]] void damaged(const std::string& cause) const;

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] bool has_number(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;

  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] double required_number(std::string_view key) const;
  [[nodiscard]] std::optional<std::uint64_t> count(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key, bool absent = false) const;
  [[nodiscard]] std::string text(std::string_view key, std::string_view absent = "") const;

  /// Lists are empty if absent. With a `length`, one that is present must have it.
  [[nodiscard]] std::vector<double> numbers(std::string_view key, std::size_t length = 0) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::vector<Attributes> objects(std::string_view key) const;
  /// Appends a list of lists of numbers to `values`, and returns the length that they share.
  std::size_t rows(std::string_view key, std::vector<double>& values) const;
  /// Empty if absent.
  [[nodiscard]] Attributes object(std::string_view key) const;

 private:
  [[nodiscard]] const nlohmann::json& at(std::string_view key) const;
  void expect(bool sound, std::string_view key, std::string_view what) const;

  const nlohmann::json* object_;
  std::string place_;
};

}  // namespace lodestream::luxar
