// Export to ONNX. reel.hpp leaves it out, so that only the programs that export compile it. See docs/onnx.md.
#pragma once

#include <reel/core/index.hpp>
#include <reel/graph/trace.hpp>
#include <reel/io/onnx/options.hpp>
#include <reel/io/path.hpp>
#include <reel/nn/module.hpp>

namespace reel {
namespace detail {

/// `module` is null, or names the variables.
void write_onnx(const io::Path& path, const std::string& name, const io::OnnxOptions& options,
                LeanSpan<const Tensor> examples, Body body, const nn::Module* module);

template <class F>
inline constexpr bool is_traced_function = false;
template <class F>
inline constexpr bool is_traced_function<Traced<F>> = true;

template <class F, class... Examples>
void export_callable(const io::Path& path, const std::string& name, const io::OnnxOptions& options, F& f,
                     const Examples&... examples) {
    if constexpr (is_traced_function<std::remove_const_t<F>>) {
        io::OnnxOptions named = options;
        if (named.inputs.empty()) named.inputs = f.options().inputs;
        if (named.outputs.empty()) named.outputs = f.options().outputs;
        export_callable(path, f.options().name, named, f.function(), examples...);
    } else {
        Flat flat;
        (take_apart(examples, flat), ...);
        const nn::Module* module = nullptr;
        if constexpr (std::derived_from<F, nn::Module>) module = &f;
        write_onnx(path, name, options, flat.tensors, body_of(f, examples...), module);
    }
}

} // namespace detail

namespace io {

/// Writes what `f(examples...)` computes as an ONNX model, with the present values of its variables. `f` is a module, a
/// traced function or anything else that `trace` takes. Nothing runs, and the file is replaced atomically.
template <class F, class... Examples>
void export_onnx(const Path& path, const OnnxOptions& options, F&& f, const Examples&... examples) {
    detail::export_callable(path, {}, options, f, examples...);
}

template <class F, class... Examples>
    requires(!std::is_same_v<std::decay_t<F>, Graph> && !std::is_same_v<std::decay_t<F>, OnnxOptions>)
void export_onnx(const Path& path, F&& f, const Examples&... examples) {
    detail::export_callable(path, {}, {}, f, examples...);
}

/// The same for one trace, whose shapes are fixed.
void export_onnx(const Path& path, const Graph& graph, const OnnxOptions& options = {});

} // namespace io
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/io/onnx/export.hpp>

namespace reel {

REEL_DEFINE void detail::write_onnx(const io::Path& path, const std::string& name, const io::OnnxOptions& options,
                                    LeanSpan<const Tensor> examples, Body body, const nn::Module* module) {
    refuse_in_trace(onnx::exporter, "call it outside");
    onnx::Translator translate;
    translate.narrows = options.narrow_f64;
    if (module) {
        for (const auto& [key, parameter] : module->named_parameters())
            translate.names.try_emplace(parameter.leaf().value.get(), key);
        for (const auto& [key, buffer] : module->named_buffers())
            translate.names.try_emplace(buffer.leaf().value.get(), key);
    }
    onnx::export_function(path.c_str(), name, options, examples, body, translate);
}

REEL_DEFINE void io::export_onnx(const Path& path, const Graph& graph, const OnnxOptions& options) {
    using namespace detail;
    refuse_in_trace(onnx::exporter, "call it outside");
    if (!options.batch_axes.empty())
        fail(onnx::exporter, "a Graph has fixed shapes; for a dynamic batch, export the function with examples");
    const ir::Function& function = *graph.function();
    OnnxOptions named = options;
    if (named.inputs.empty()) named.inputs.assign(function.input_names.begin(), function.input_names.end());
    if (named.outputs.empty()) named.outputs.assign(function.output_names.begin(), function.output_names.end());
    onnx::Translator translate;
    translate.narrows = options.narrow_f64;
    onnx::write(path.c_str(), function.name, named, translate(function));
}

} // namespace reel
#endif
