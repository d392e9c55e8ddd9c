// Metadata as text. An export only ever adds to a document, so it needs no tree of values.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lodestream::engine::luxar_export {

class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  /// An object without members.
  Json() = default;
  // NOLINTBEGIN(*-explicit-*): values are written as they would be in JSON
  /// An object.
  Json(std::initializer_list<Member> members);
  Json(std::string_view text);
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(bool flag) : text_(flag ? "true" : "false") {}
  /// @throws Error unless it is finite.
  Json(double number);
  Json(int number) : text_(std::to_string(number)) {}
  Json(std::size_t number) : text_(std::to_string(number)) {}
  // NOLINTEND(*-explicit-*)

  template <class Items = std::initializer_list<Json>>
  [[nodiscard]] static Json list(const Items& items) {
    Json json;
    json.text_ = "[]";
    for (const auto& item : items) json.insert(Json(item).text_);
    return json;
  }

  /// Adds those of another object. @pre This is an object, and has none of their keys.
  void add(const Json& members);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void insert(std::string_view entry);

  std::string text_ = "{}";
};

}  // namespace lodestream::engine::luxar_export
