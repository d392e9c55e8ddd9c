#include "luxar/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::luxar {
namespace {

using Form = Encoding::Form;
using zarr::plain::Metadata;
using zarr::plain::ScalarType;

constexpr std::pair<std::string_view, ScalarType> kTypes[] = {
    {"float16", {'f', 2}}, {"float32", {'f', 4}}, {"float64", {'f', 8}}, {"uint8", {'u', 1}},
    {"uint16", {'u', 2}},  {"uint32", {'u', 4}},  {"uint64", {'u', 8}},  {"int8", {'i', 1}},
    {"int16", {'i', 2}},   {"int32", {'i', 4}},   {"int64", {'i', 8}},   {"bool", {'u', 1}}};

constexpr std::string_view kDirect[] = {"none",   "float16", "float32", "uint8",
                                        "uint16", "uint32",  "uint64"};

constexpr std::pair<std::string_view, Form> kPerChannel[] = {
    {"linear_perchannel_u", Form::linear},
    {"log_perchannel_u", Form::expm1},
    {"signed_log_perchannel_u", Form::signed_expm1},
    {"geolog_perchannel_u", Form::exp}};

ScalarType origin_of(const Attributes& encoding) {
  const std::string name = encoding.text("original_dtype");
  for (const auto& [known, type] : kTypes) {
    if (known == name) return type;
  }
  encoding.damaged("its encoding lacks a known \"original_dtype\"");
}

/// The name without its width of 8 or 16 bits; empty if it ends in neither.
std::string_view family_of(std::string_view name) {
  if (name.ends_with("8")) return name.substr(0, name.size() - 1);
  return name.ends_with("16") ? name.substr(0, name.size() - 2) : "";
}

void take_broadcast(const Attributes& encoding, Encoding& out) {
  const std::optional rows = encoding.count("n_elements");
  if (!rows || out.rows != 1) encoding.damaged("it is not one row with \"n_elements\"");
  out.form = Form::broadcast;
  out.rows = *rows;
  out.table = encoding.numbers("value", out.columns);
}

void take_table(const Attributes& encoding, Encoding& out) {
  out.form = Form::lookup;
  if (encoding.text("lut_mode") == "row") {
    out.entry_length = encoding.rows("lut", out.table);
    out.columns *= out.entry_length;
  } else {
    out.table = encoding.numbers("lut");
  }
  if (out.table.empty() || out.columns > zarr::plain::kMaxRowBytes) {
    encoding.damaged("its table does not fit it");
  }
}

void add_scale(const Attributes& encoding, double low, double high, Encoding& out) {
  if (high < low || !std::isfinite(high - low)) encoding.damaged("its encoding has a bad range");
  out.scales.push_back({low, high - low});
}

void take_channels(const Attributes& encoding, const Metadata& stored, Encoding& out) {
  const std::size_t channels = stored.shape.size() > 1 ? stored.shape.back() : 1;
  const std::vector low = encoding.numbers("col_lo");
  const std::vector high = encoding.numbers("col_hi");
  if (low.size() != channels || high.size() != channels) {
    encoding.damaged("its encoding lacks a range for each column");
  }
  for (std::size_t at = 0; at < channels; ++at) add_scale(encoding, low[at], high[at], out);
  out.zero_level =
      out.form == Form::exp || (out.form != Form::linear && encoding.flag("zero_level"));
}

/// False if `family` is not that of a scaled code.
bool take_scales(const Attributes& encoding, std::string_view family, const Metadata& stored,
                 Encoding& out) {
  const auto number = [&](const char* key) { return encoding.required_number(key); };
  if (family == "rgb_uint") {
    out.form = Form::linear;
    out.scales = {{0, 1}};
    out.top = stored.type.size == 1 ? 255 : 65535;
    return true;
  }
  if (family == "bounded_scalar_uint") {
    out.form = Form::linear;
    add_scale(encoding, number("min"), number("max"), out);
  } else if (family == "log_scalar_uint") {
    out.form = Form::expm1;
    add_scale(encoding, 0, number("max_log"), out);
  } else if (family == "geolog_scalar_uint") {
    out.form = Form::exp;
    out.zero_level = true;
    add_scale(encoding, number("min_log"), number("max_log"), out);
  } else {
    const auto* known =
        std::ranges::find(kPerChannel, family, [](const auto& entry) { return entry.first; });
    if (known == std::end(kPerChannel)) return false;
    out.form = known->second;
    take_channels(encoding, stored, out);
  }
  const std::uint64_t bits = encoding.count("bits").value_or(0);
  if (bits < 2 || bits > 8 * stored.type.size) encoding.damaged("\"bits\" does not fit its data");
  out.top = std::exp2(bits) - (out.zero_level ? 2 : 1);
  return true;
}

}  // namespace

Encoding parse_encoding(const Attributes& encoding, const Metadata& stored) {
  Encoding out;
  out.rows = stored.shape[0];
  out.columns = stored.row_length();
  out.origin = stored.type;
  const std::string name = encoding.text("name", encoding.keys().empty() ? "none" : "");
  if (std::ranges::find(kDirect, name) != std::end(kDirect)) return out;
  if (name == "broadcasted") {
    take_broadcast(encoding, out);
    return out;
  }
  if (family_of(name) == "lut_uint") {
    take_table(encoding, out);
  } else if (!take_scales(encoding, family_of(name), stored, out)) {
    fail("{}: unknown encoding {:.60?}; the store is damaged, or from a newer Luxar",
         encoding.place(), name);
  }
  if (stored.type.kind != 'u' || stored.type.size > 2) {
    encoding.damaged("its codes are not of 8 or 16 bits");
  }
  out.origin = origin_of(encoding);
  return out;
}

}  // namespace lodestream::luxar
