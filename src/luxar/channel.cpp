#include "luxar/channel.hpp"

#include <hwy/base.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "luxar/encoding.hpp"

namespace lodestream::luxar {
namespace {

using Bytes = std::span<const std::byte>;
using Form = Encoding::Form;
using zarr::plain::ScalarType;

template <class T>
std::span<const T> as(Bytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class Out, class In>
Out convert(In value) {
  constexpr Out kMost = std::numeric_limits<Out>::max();
  if constexpr (std::is_floating_point_v<Out>) {
    return static_cast<Out>(value);
  } else if constexpr (std::is_integral_v<In>) {
    return std::in_range<Out>(value) ? static_cast<Out>(value) : kMost;
  } else {
    return value >= 0 && value < static_cast<In>(kMost) ? static_cast<Out>(value) : kMost;
  }
}

template <class In, class Out>
Out* convert_all(std::span<const In> values, Out* into) {
  return std::ranges::transform(values, into, [](In value) { return convert<Out>(value); }).out;
}

template <class Signed, class Out>
Out* copy_integers(ScalarType type, Bytes bytes, Out* into) {
  return type.kind == 'i' ? convert_all(as<Signed>(bytes), into)
                          : convert_all(as<std::make_unsigned_t<Signed>>(bytes), into);
}

template <class Out>
Out* copy_values(ScalarType type, Bytes bytes, Out* into) {
  if (type.kind != 'f') {
    if (type.size == 1) return copy_integers<std::int8_t>(type, bytes, into);
    if (type.size == 2) return copy_integers<std::int16_t>(type, bytes, into);
    if (type.size == 4) return copy_integers<std::int32_t>(type, bytes, into);
    return copy_integers<std::int64_t>(type, bytes, into);
  }
  if (type.size == 4) return convert_all(as<float>(bytes), into);
  if (type.size == 8) return convert_all(as<double>(bytes), into);
  for (const auto half : as<hwy::float16_t>(bytes)) *into++ = convert<Out>(hwy::F32FromF16(half));
  return into;
}

/// Null if a code lies outside the table.
template <class Code, class Out>
Out* look_up(const Encoding& encoding, std::span<const Code> codes, Out* into) {
  const std::size_t length = encoding.entry_length;
  Code highest = 0;
  for (const Code code : codes) highest = std::max(highest, code);
  if (highest * length >= encoding.table.size()) return nullptr;
  for (std::size_t part = 0; part < length; ++part) {
    const double* table = encoding.table.data() + part;
    for (std::size_t at = 0; at < codes.size(); ++at) {
      into[at * length + part] = convert<Out>(table[codes[at] * length]);
    }
  }
  return into + codes.size() * length;
}

/// Turns the scaled codes of one column into values, by tables where there are enough to pay.
class Dequantizer {
 public:
  Dequantizer(const Encoding& encoding, Encoding::Scale scale, std::size_t code_size,
              std::uint64_t codes)
      : form_(encoding.form), zero_level_(encoding.zero_level), top_(encoding.top), scale_(scale) {
    constexpr std::uint64_t kWorthATable = 4 * kByte;
    if (codes < kWorthATable * code_size) return;
    if (code_size == 1) {
      for (unsigned code = 0; code < kByte; ++code) values_.push_back(value(code));
    } else if (form_ != Form::linear && scale.extent < kSafeExtent) {
      rising_ = split(1);
      if (form_ == Form::signed_expm1) falling_ = split(-1);
    }
  }

  /// Every `stride`th code, into the same places.
  template <class Code>
  void apply(std::span<const Code> codes, std::size_t stride, float* into) const {
    const auto each = [&](auto value_of) {
      for (std::size_t at = 0; at < codes.size(); at += stride) into[at] = value_of(codes[at]);
    };
    if (!values_.empty()) return each([&](Code code) { return values_[code]; });
    if (form_ == Form::linear) return each([&](Code code) { return line(code); });
    if (rising_.empty()) return each([&](Code code) { return value(code); });
    each([&](Code code) { return value_by_bytes(code); });
  }

  [[nodiscard]] double value(unsigned code) const {
    if (zero_level_ && code == 0) return 0;
    const double y = line(code - zero_level_);
    if (form_ == Form::linear) return y;
    if (form_ == Form::exp) return std::exp(y);
    return form_ == Form::expm1 ? std::expm1(y) : std::copysign(std::expm1(std::abs(y)), y);
  }

 private:
  static constexpr unsigned kByte = 256;
  static constexpr double kSafeExtent = 1000;  // no part of a split exponential overflows

  /// exp(a + b) = exp(a) + exp(a) * expm1(b), and so for expm1, where the high byte of a code
  /// gives a and the low byte b. Small tables then do for 16 bits, with a double's precision.
  struct Parts {
    double base;    // exp(a) or expm1(a)
    double factor;  // exp(a)
    double growth;  // expm1(b)
  };

  [[nodiscard]] double line(double step) const { return scale_.low + step / top_ * scale_.extent; }

  [[nodiscard]] std::vector<Parts> split(double sign) const {
    std::vector<Parts> parts;
    for (unsigned byte = 0; byte < kByte; ++byte) {
      const double a = sign * line(byte * kByte);
      parts.push_back({form_ == Form::exp ? std::exp(a) : std::expm1(a), std::exp(a),
                       std::expm1(sign * byte / top_ * scale_.extent)});
    }
    return parts;
  }

  [[nodiscard]] double value_by_bytes(unsigned code) const {
    if (zero_level_ && code == 0) return 0;
    const unsigned step = code - zero_level_;
    const auto join = [&](const std::vector<Parts>& parts) {
      return parts[step / kByte].base + parts[step / kByte].factor * parts[step % kByte].growth;
    };
    // Each side is the larger in size where it applies, which spares a branch on the sign.
    const double up = join(rising_);
    if (falling_.empty()) return up;
    return std::copysign(std::max(up, join(falling_)), up);
  }

  Form form_;
  bool zero_level_;
  double top_;
  Encoding::Scale scale_;
  std::vector<float> values_;
  std::vector<Parts> rising_;
  std::vector<Parts> falling_;
};

/// Rounds to the type that the values had, as Luxar's reader does.
void restore(ScalarType origin, std::span<float> values) {
  if (origin.kind != 'f') {
    const float count = std::exp2(8.0F * origin.size);
    const float least = origin.kind == 'i' ? -count / 2 : 0;
    for (float& value : values) value = std::rint(std::clamp(value, least, least + count - 1));
  } else if (origin.size == 2) {
    for (float& value : values) value = hwy::F32FromF16(hwy::F16FromF32(value));
  }
}

}  // namespace

struct Channel::Source {
  zarr::plain::Array array;
  Encoding encoding;

  template <class Out>
  void read(Rows rows, std::span<Out> into) const {
    if (rows.begin > rows.end || rows.end > encoding.rows ||
        into.size() != rows.size() * encoding.columns) {
      throw std::out_of_range("rows that do not fit " + array.name());
    }
    if (into.empty()) return;
    switch (encoding.form) {
      case Form::direct:
        return copy(rows, into.data());
      case Form::broadcast:
        return repeat(into);
      case Form::lookup:
        return look_up_rows(rows, into.data());
      default:
        break;
    }
    if constexpr (std::is_same_v<Out, float>) {
      dequantize(rows, into.data());
      restore(encoding.origin, into);
    } else {
      zarr::fail_damaged(array.name(), "it does not hold whole numbers");
    }
  }

  template <class Out>
  void copy(Rows rows, Out* into) const {
    array.read(rows, [&](Bytes bytes) { into = copy_values(array.metadata().type, bytes, into); });
  }

  template <class Out>
  void repeat(std::span<Out> into) const {
    if (encoding.table.empty()) copy({0, 1}, into.data());
    convert_all(std::span(encoding.table), into.data());
    for (std::size_t done = encoding.columns; done < into.size(); done *= 2) {
      std::copy_n(into.begin(), std::min(done, into.size() - done), into.begin() + done);
    }
  }

  template <class Out>
  void look_up_rows(Rows rows, Out* into) const {
    array.read(rows, [&](Bytes bytes) {
      into = array.metadata().type.size == 1 ? look_up(encoding, as<std::uint8_t>(bytes), into)
                                             : look_up(encoding, as<std::uint16_t>(bytes), into);
      if (into == nullptr) zarr::fail_damaged(array.name(), "a code lies outside its table");
    });
  }

  void dequantize(Rows rows, float* into) const {
    const std::size_t stride = encoding.scales.size();
    const std::size_t code_size = array.metadata().type.size;
    std::vector<Dequantizer> columns;
    columns.reserve(stride);
    for (const Encoding::Scale& scale : encoding.scales) {
      columns.emplace_back(encoding, scale, code_size, rows.size() * encoding.columns / stride);
    }
    const auto take = [&](auto codes) {
      for (std::size_t at = 0; at < stride; ++at) {
        columns[at].apply(codes.subspan(at), stride, into + at);
      }
      into += codes.size();
    };
    array.read(rows, [&](Bytes bytes) {
      code_size == 1 ? take(as<std::uint8_t>(bytes)) : take(as<std::uint16_t>(bytes));
    });
  }
};

Channel::Channel(zarr::plain::Array array, Encoding encoding)
    : source_(std::make_shared<Source>(Source{std::move(array), std::move(encoding)})) {}

std::uint64_t Channel::rows() const {
  return source_ ? source_->encoding.rows : 0;
}
std::size_t Channel::columns() const {
  return source_ ? source_->encoding.columns : 0;
}
std::string Channel::name() const {
  return source_->array.name();
}
std::uint64_t Channel::chunk_rows() const {
  return source_->array.metadata().chunk[0];
}
bool Channel::is_uniform() const {
  return source_->encoding.form == Form::broadcast;
}
ScalarType Channel::origin() const {
  return source_->encoding.origin;
}

std::optional<Range> Channel::range() const {
  const Encoding& encoding = source_->encoding;
  std::vector<double> values = encoding.table;
  for (const Encoding::Scale& scale : encoding.scales) {
    const Dequantizer codes(encoding, scale, 1, 0);
    for (const double code : {0.0, 1.0, encoding.top + (encoding.zero_level ? 1 : 0)})
      values.push_back(codes.value(static_cast<unsigned>(code)));
  }
  if (values.empty()) return std::nullopt;
  return Range{std::ranges::min(values), std::ranges::max(values)};
}

void Channel::read(Rows rows, std::span<float> into) const {
  source_->read(rows, into);
}
void Channel::read(Rows rows, std::span<std::uint32_t> into) const {
  source_->read(rows, into);
}
void Channel::read(Rows rows, std::span<std::uint8_t> into) const {
  source_->read(rows, into);
}

Rows Channel::stored(Rows rows) const {
  if (!is_uniform()) return rows;
  return {0, source_->encoding.table.empty() ? 1U : 0U};
}

void Channel::prefetch(const zarr::Storage& storage, std::span<const Part> parts) {
  if (!storage.is_remote()) return;
  std::vector<zarr::plain::Array::Part> of_arrays;
  for (const auto& [channel, rows] : parts) {
    of_arrays.push_back({&channel->source_->array, channel->stored(rows)});
  }
  zarr::plain::Array::prefetch(storage, of_arrays);
}

}  // namespace lodestream::luxar
