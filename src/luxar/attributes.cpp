#include "luxar/attributes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "zarr/storage.hpp"

namespace lodestream::luxar {
namespace {

using nlohmann::json;

bool is_list_of(const json& list, bool (json::*is_item)() const noexcept) {
  return list.is_null() || (list.is_array() && std::ranges::all_of(list, is_item));
}

}  // namespace

Attributes::Attributes(const json& object, std::string place)
    : object_(&object), place_(std::move(place)) {}

void Attributes::damaged(const std::string& cause) const {
  zarr::fail_damaged(place_, cause);
}

const json& Attributes::at(std::string_view key) const {
  static const json kAbsent;
  const auto found = object_->find(key);
  return found == object_->end() ? kAbsent : *found;
}

void Attributes::expect(bool sound, std::string_view key, std::string_view what) const {
  if (!sound) damaged(fmt::format("{:.60?} is not {}", key, what));
}

bool Attributes::has(std::string_view key) const {
  return !at(key).is_null();
}

bool Attributes::has_number(std::string_view key) const {
  return at(key).is_number();
}

std::vector<std::string> Attributes::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : object_->items()) names.push_back(entry.key());
  return names;
}

std::optional<double> Attributes::number(std::string_view key) const {
  return has(key) ? std::optional(required_number(key)) : std::nullopt;
}

double Attributes::required_number(std::string_view key) const {
  expect(has_number(key), key, "a number");
  return at(key).get<double>();
}

std::optional<std::uint64_t> Attributes::count(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  expect(at(key).is_number_unsigned(), key, "a count");
  return at(key).get<std::uint64_t>();
}

bool Attributes::flag(std::string_view key, bool absent) const {
  if (!has(key)) return absent;
  if (has_number(key)) return required_number(key) != 0;
  expect(at(key).is_boolean(), key, "true or false");
  return at(key).get<bool>();
}

std::string Attributes::text(std::string_view key, std::string_view absent) const {
  if (!has(key)) return std::string(absent);
  expect(at(key).is_string(), key, "text");
  return at(key).get<std::string>();
}

std::vector<double> Attributes::numbers(std::string_view key, std::size_t length) const {
  const json& list = at(key);
  expect(is_list_of(list, &json::is_number), key, "a list of numbers");
  if (length != 0 && !list.is_null() && list.size() != length) {
    expect(false, key, fmt::format("a list of {} numbers", length));
  }
  return {list.begin(), list.end()};
}

std::vector<std::string> Attributes::texts(std::string_view key) const {
  const json& list = at(key);
  expect(is_list_of(list, &json::is_string), key, "a list of names");
  return {list.begin(), list.end()};
}

std::vector<Attributes> Attributes::objects(std::string_view key) const {
  expect(is_list_of(at(key), &json::is_object), key, "a list of objects");
  std::vector<Attributes> items;
  for (const json& item : at(key)) items.emplace_back(item, place_);
  return items;
}

std::size_t Attributes::rows(std::string_view key, std::vector<double>& values) const {
  const json& list = at(key);
  expect(list.is_array() && !list.empty(), key, "a table of numbers");
  for (const json& row : list) {
    expect(!row.empty() && is_list_of(row, &json::is_number) && row.size() == list[0].size(), key,
           "a table of numbers");
    values.insert(values.end(), row.begin(), row.end());
  }
  return list[0].size();
}

Attributes Attributes::object(std::string_view key) const {
  expect(!has(key) || at(key).is_object(), key, "an object");
  return {at(key), place_};
}

}  // namespace lodestream::luxar
