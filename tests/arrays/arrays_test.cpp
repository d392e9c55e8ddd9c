#include "lodestream/arrays.hpp"

#include <arrow/c/abi.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "lodestream/elements.hpp"
#include "lodestream/stills.hpp"
#include "support/temporary_folder.hpp"

namespace lodestream {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

template <class T>
ArrayColumn strided(std::string name, NumberType type, const T* data, std::ptrdiff_t step = 1) {
  return {std::move(name), type, data, step * std::ptrdiff_t{sizeof(T)}};
}

Rows rows_at(const float* xyz, std::size_t count, std::ptrdiff_t step = 3) {
  Rows rows{.count = count};
  for (int axis = 0; axis < 3; ++axis)
    rows.columns.push_back(strided(kAxisNames[axis], NumberType::f32, xyz + axis, step));
  return rows;
}

std::vector<float> scattered(std::size_t count) {
  std::mt19937 random(1);
  std::vector<float> xyz(3 * count);
  for (float& value : xyz) value = static_cast<float>(random() % 1000);
  return xyz;
}

template <class T>
std::vector<T> numbers_in(const ElementValues& values) {
  std::vector<T> numbers(values.data.size() / sizeof(T));
  std::memcpy(numbers.data(), values.data.data(), values.data.size());
  return numbers;
}

class Arrays : public ::testing::Test {
 protected:
  Scene built(const Rows& rows, BuildOptions options = {}) {
    options.overwrite = true;
    Builder builder(store, options);
    builder.add(rows, monitor);
    builder.finish(monitor);
    return Scene::open_store(store);
  }

  testing::TemporaryFolder folder;
  std::filesystem::path store = folder.path() / "a.zarr";
  Monitor monitor;
};

TEST_F(Arrays, LentAndCopiedRowsOfUnlikeTypesAreReadBackFromABox) {
  constexpr std::size_t kHalf = 40'000;
  const std::vector<float> xyz = scattered(2 * kHalf);
  std::vector<std::uint16_t> short_ids(kHalf);
  std::iota(short_ids.begin(), short_ids.end(), 0);
  Rows copied = rows_at(xyz.data(), kHalf);
  copied.columns.push_back(strided("id", NumberType::u16, short_ids.data()));
  copied.columns.push_back({.name = "side", .text = [](std::size_t) { return "copied"; }});
  Rows backwards = rows_at(&xyz[3 * (2 * kHalf - 1)], kHalf, -3);
  backwards.columns.push_back({.name = "side", .text = [](std::size_t) { return "lent"; }});
  backwards.columns.push_back(
      {.name = "id", .type = NumberType::i32, .number = [](std::size_t row) {
         return static_cast<double>(2 * kHalf - 1 - row);
       }});
  Builder builder(store, {.threads = 2});
  builder.add(copied, monitor);
  builder.lend(backwards);
  builder.finish(monitor);

  const auto found = read_elements(
      Scene::open_store(store), {.box = Bounds{{0, 0, 0}, {9, 499, 999}}, .threads = 2}, monitor);
  std::vector<std::int32_t> expected;
  for (std::size_t id = 0; id < 2 * kHalf; ++id) {
    if (xyz[3 * id] <= 9 && xyz[3 * id + 1] <= 499) expected.push_back(static_cast<int>(id));
  }
  std::vector<std::int32_t> ids = numbers_in<std::int32_t>(found.at(1));
  for (std::size_t i = 0; const std::uint32_t label : numbers_in<std::uint32_t>(found.at(2)))
    EXPECT_EQ(found[2].labels.at(label), ids.at(i++) < int{kHalf} ? "copied" : "lent");
  std::ranges::sort(ids);
  EXPECT_EQ(ids, expected);
}

TEST_F(Arrays, LinksMakeLinesOrAMeshAndScalesMakeSplats) {
  const std::vector<float> square = {0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0};
  const std::vector<std::uint8_t> corners = {0, 1, 2, 3, 4};
  Rows rows = rows_at(square.data(), 4);
  rows.columns.push_back(strided("scales", NumberType::u8, &corners[1]));
  EXPECT_EQ(built(rows, {.kind = ElementKind::splats}).layers()[0].count, 4);
  rows.link_count = 1;
  for (int i = 0; i < 2; ++i) rows.links.push_back(strided("", NumberType::u8, &corners[i]));
  EXPECT_THAT(numbers_in<std::uint8_t>(read_elements(built(rows), {}, monitor).at(1)),
              ElementsAre(1, 2));
  for (int i = 2; i < 4; ++i) rows.links.push_back(strided("", NumberType::u8, &corners[i]));
  EXPECT_THAT(read_elements(built(rows), {}, monitor).at(0).shape, ElementsAre(2, 3, 3));
  rows.link_count = 2;
  EXPECT_THAT([&] { built(rows); }, ThrowsMessage<Error>(HasSubstr("names vertex 4")));
}

// One batch of three rows that starts at the second of its buffers: pairs `xy`, of which the middle
// one is null, and a text `name`.
struct ArrowSample {
  std::array<double, 8> numbers = {9, 9, 1, 2, 0, 0, 5, 6};
  std::uint8_t valid = 0b1011;
  std::array<std::int32_t, 5> ends = {0, 1, 3, 3, 6};
  std::array<const void*, 1> no_buffers = {nullptr};
  std::array<const void*, 2> item_buffers = {nullptr, numbers.data()};
  std::array<const void*, 1> pair_buffers = {&valid};
  std::array<const void*, 3> text_buffers = {nullptr, ends.data(), "-abcde"};
  std::array<ArrowSchema, 3> schemas{};
  std::array<ArrowArray, 3> arrays{};
  std::array<ArrowSchema*, 3> schema_of = {&schemas[0], &schemas[1], &schemas[2]};
  std::array<ArrowArray*, 3> array_of = {&arrays[0], &arrays[1], &arrays[2]};
  int batches = 0;
  int releases = 0;

  template <class Struct>
  static void release(Struct* own) {
    ++static_cast<ArrowSample*>(own->private_data)->releases;
    own->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& s = *static_cast<ArrowSample*>(stream->private_data);
    s.schemas = {{{"+w:2", "xy", nullptr, 0, 1, &s.schema_of[2], nullptr, nullptr, nullptr},
                  {"u", "name", nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr},
                  {"g", "", nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr}}};
    *out = {"+s", "", nullptr, 0, 2, s.schema_of.data(), nullptr, release, &s};
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& s = *static_cast<ArrowSample*>(stream->private_data);
    s.arrays = {{{4, -1, 0, 1, 1, s.pair_buffers.data(), &s.array_of[2], nullptr, nullptr, nullptr},
                 {4, 0, 0, 3, 0, s.text_buffers.data(), nullptr, nullptr, nullptr, nullptr},
                 {8, 0, 0, 2, 0, s.item_buffers.data(), nullptr, nullptr, nullptr, nullptr}}};
    *out = {3, 0, 1, 1, 2, s.no_buffers.data(), s.array_of.data(), nullptr, release, &s};
    if (s.batches++ > 0) out->release = nullptr;
    return 0;
  }
};

TEST_F(Arrays, AnArrowStreamIsReadFromItsOffsetsAndReleased) {
  ArrowSample sample;
  ArrowArrayStream stream{ArrowSample::get_schema, ArrowSample::get_next, nullptr,
                          ArrowSample::release, &sample};
  {
    ArrowReader reader(stream);
    Builder builder(store, {});
    for (Rows rows; reader.next(rows, monitor);) builder.lend(rows);
    builder.finish(monitor);
  }
  EXPECT_EQ(sample.releases, 3);
  const Scene scene = Scene::open_store(store);
  const auto found = read_elements(scene, {}, monitor);
  EXPECT_EQ(scene.layers()[0].dropped, 1);
  EXPECT_THAT(numbers_in<double>(found.at(0)), UnorderedElementsAre(1, 2, 5, 6));
  EXPECT_THAT(found.at(1).labels, ElementsAre("ab", "cde"));
}

TEST_F(Arrays, AStillIsTheFrameOfAFilmAndLoadsNothingTwice) {
  const std::vector<float> xyz = scattered(2000);
  Rows rows = rows_at(xyz.data(), 2000);
  rows.columns.push_back(
      {.name = "time", .number = [](std::size_t row) { return double(row % 2); }});
  const Scene scene = built(rows);
  ViewOptions view;
  view.width = view.height = 32;
  Stills stills(scene, view);
  std::vector<std::uint8_t> pixels(32 * 32 * 3);
  std::vector<std::uint64_t> loads;
  for (const double time : {0.0, 1.0, 0.0}) {
    view.slices = {{"time", time}};
    loads.push_back(stills.draw({}, view.slices, pixels, monitor).frames[0].loads);
    render_frames(
        scene, view, {}, [&](auto frame) { EXPECT_TRUE(std::ranges::equal(frame, pixels)); },
        monitor);
  }
  EXPECT_THAT(loads, ElementsAre(1, 1, 0));
}

}  // namespace
}  // namespace lodestream
