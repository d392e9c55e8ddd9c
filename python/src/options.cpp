#include "engine/options/options.hpp"

#include "base/fail.hpp"
#include "bindings.hpp"
#include "options/table.hpp"

namespace lodestream::python {

void bind_options(nb::module_& module) {
  using options::Request;
  module.def("options", [] {
    nb::list rows;
    for (const options::Option& option : options::table())
      rows.append(nb::make_tuple(option.keyword(), option.flag, option.value, option.help));
    return rows;
  });
  nb::class_<Request>(module, "Request")
      .def(nb::init<>())
      .def("give",
           [](Request& request, const std::string& flag, const std::vector<std::string>& words) {
             options::named(flag).apply(request, words);
           })
      .def("read_path",
           [](Request& request, const std::filesystem::path& file) {
             request.movie.path = read_path(file);
           })
      .def("parse_path",
           [](Request& request, const std::string& json, const std::string& name) {
             request.movie.path = parse_path(json, name);
           })
      .def("check", [](const Request& request) {
        if (request.movie.orbit && !request.movie.path.empty())
          fail<UsageError>("choose one of --orbit and --path");
        engine::check(request.view);
      });
}

}  // namespace lodestream::python
