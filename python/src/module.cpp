#include "bindings.hpp"

namespace lodestream::python {
namespace {

// `_errors.py` chooses the exception, and spells the options that the message names.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* kind, const std::exception& error, int code = 0) {
    const nb::object made = nb::module_::import_("lodestream._errors")
                                .attr("exception_for")(kind, to_python(error.what()), code);
    PyErr_SetObject(made.type().ptr(), made.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise("usage", error);
  } catch (const FileError& error) {
    raise("file", error, error.code);
  } catch (const std::filesystem::filesystem_error& error) {
    raise("file", error, error.code().value());
  } catch (const Error& error) {
    raise("other", error);
  }
}

}  // namespace
}  // namespace lodestream::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace lodestream::python;
  nb::set_leak_warnings(false);  // notebooks and daemon threads keep objects to the end
  nb::register_exception_translator(translate);
  module.attr("__version__") = LODESTREAM_VERSION;
  bind_jobs(module);
  bind_options(module);
  bind_building(module);
  bind_scenes(module);
  bind_cluster(module);
  bind_lod(module);
}
