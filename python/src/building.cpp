#include <algorithm>
#include <array>
#include <memory>

#include "bindings.hpp"
#include "engine/building/build.hpp"
#include "lodestream/arrays.hpp"

namespace lodestream::python {
namespace {

// A `Column` of `_columns.py`, which keeps its array alive.
ArrayColumn column_from(nb::handle source) {
  constexpr std::array<std::string_view, 11> kCodes = {"u1", "i1", "u2", "i2", "u4", "i4",
                                                       "u8", "i8", "f4", "f8", "f2"};
  const nb::object values = source.attr("values");
  const nb::object interface = values.attr("__array_interface__");
  const auto code = nb::cast<std::string>(interface["typestr"]);
  const auto* known = std::ranges::find(kCodes, std::string_view(code).substr(1));
  if (known == kCodes.end()) throw nb::type_error("a column holds real numbers");
  ArrayColumn column{.name = nb::cast<std::string>(source.attr("name")),
                     .type = static_cast<NumberType>(known - kCodes.begin()),
                     .data = PyLong_AsVoidPtr(nb::object(interface["data"][0]).ptr()),
                     .stride = nb::cast<std::ptrdiff_t>(values.attr("strides")[0]),
                     .big_endian = code.front() == '>',
                     .list = nb::cast<std::string>(source.attr("group")),
                     .unit = nb::cast<std::string>(source.attr("unit"))};
  if (const nb::object labels = source.attr("labels"); !labels.is_none()) {
    // The values are int32, and any that is not an index stands for no text.
    column.text = [codes = static_cast<const std::int32_t*>(column.data),
                   texts = std::make_shared<std::vector<std::string>>(
                       nb::cast<std::vector<std::string>>(labels))](std::size_t row) {
      const auto index = static_cast<std::size_t>(codes[row]);
      return index < texts->size() ? std::string_view((*texts)[index]) : std::string_view();
    };
  }
  return column;
}

void add_columns(std::vector<ArrayColumn>& columns, const nb::list& sources) {
  for (const nb::handle source : sources) columns.push_back(column_from(source));
}

nb::object next_rows(ArrowReader& reader, Job& watcher) {
  Rows rows;
  bool found = false;
  {
    const nb::gil_scoped_release unlocked;
    found = reader.next(rows, watcher);
  }
  return found ? nb::cast(std::move(rows)) : nb::none();
}

}  // namespace

void bind_building(nb::module_& module) {
  using options::Request;
  using Path = std::filesystem::path;
  module.def("check_build", [](const Path& output, const Request& request) {
    engine::check_build(output, for_store(request));
  });
  module.def("build",
             [](const std::vector<Path>& inputs, const Path& output, const Request& request) {
               return Job::start([=](Job& job) {
                 build(inputs, output, for_store(request), job);
                 return nullptr;
               });
             });

  nb::class_<Rows>(module, "Rows")
      .def(nb::init<>())
      .def_rw("count", &Rows::count)
      .def_rw("link_count", &Rows::link_count)
      .def_rw("continues", &Rows::continues)
      .def("add_columns", [](Rows& rows, const nb::list& more) { add_columns(rows.columns, more); })
      .def("add_links", [](Rows& rows, const nb::list& more) { add_columns(rows.links, more); });

  nb::class_<ArrowReader>(module, "ArrowReader")
      .def("__init__",
           [](ArrowReader* reader, nb::handle capsule) {
             void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
             if (stream == nullptr) throw nb::python_error();
             new (reader) ArrowReader(*static_cast<ArrowArrayStream*>(stream));
           })
      .def("next", next_rows);

  nb::class_<Builder>(module, "Builder")
      .def("__init__",
           [](Builder* builder, const Path& output, const Request& request) {
             new (builder) Builder(output, for_store(request));
           })
      .def("lend", [](Builder& builder, const Rows& rows) { builder.lend(rows); })
      .def(
          "add",
          [](Builder& builder, const Rows& rows) {
            return Job::start([&](Job& job) {
              builder.add(rows, job);
              return nullptr;
            });
          },
          nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>())
      .def(
          "finish",
          [](Builder& builder) {
            return Job::start([&](Job& job) {
              builder.finish(job);
              return nullptr;
            });
          },
          nb::keep_alive<0, 1>())
      .def("close", [](nb::handle builder) { nb::inst_destruct(builder); });
}

}  // namespace lodestream::python
