// A module's parameters in a safetensors file, under the names of PyTorch's state_dict.
#pragma once

#include <reel/io/safetensors.hpp>
#include <reel/nn/module.hpp>

namespace reel::io {

/// Atomic and durable, as `write_safetensors` is.
void save(const Path& path, const nn::Module& module);

/// The file must hold exactly the module's parameters, in their shapes; each parameter keeps its dtype. After an error
/// the module is unchanged. A template for the reason that `read_safetensors` is.
template <class OnDemand = void>
void load(const Path& path, const nn::Module& module);

} // namespace reel::io

#if REEL_DEFINITIONS
namespace reel {

[[gnu::cold]] REEL_DEFINE void io::save(const Path& path, const nn::Module& module) {
    const auto parameters = module.named_parameters();
    const detail::LeanVector<detail::safetensors::NamedTensor> named(parameters.size());
    for (size_t i = 0; i < named.size(); ++i) named[i] = {&parameters[i].first, parameters[i].second.value()};
    detail::safetensors::write({"save", path.c_str()}, named);
}

template <class OnDemand>
void io::load(const Path& path, const nn::Module& module) {
    const detail::FileName file{"load", path.c_str()};
    std::map<std::string, Tensor> unused = detail::safetensors::read<OnDemand>(file);
    const auto parameters = module.named_parameters();
    std::vector<Tensor> values(parameters.size());
    std::string missing, unexpected;
    for (size_t i = 0; i < values.size(); ++i) {
        const auto& [name, parameter] = parameters[i];
        const auto found = unused.find(name);
        if (found == unused.end()) {
            missing.append(" \"").append(name).append("\"");
            continue;
        }
        const Tensor& value = found->second;
        if (value.shape() != parameter.shape() || !is_floating(value.dtype()))
            file.fail("\"", name, "\" is ", value.dtype(), " ", value.shape(), " in the file but ", parameter.dtype(),
                      " ", parameter.shape(), " in the module; was it saved from another model?");
        values[i] = value.to(parameter.dtype());
        unused.erase(found);
    }
    for (const auto& [name, value] : unused) unexpected.append(" \"").append(name).append("\"");
    if (!missing.empty() || !unexpected.empty())
        file.fail("its keys must be the module's parameters", missing.empty() ? "" : "; missing:", missing,
                  unexpected.empty() ? "" : "; unexpected:", unexpected, "; was it saved from another model?");
    // Everything is checked and converted, so nothing can fail from here on.
    for (size_t i = 0; i < values.size(); ++i) parameters[i].second.assign(values[i]);
}

#ifdef REEL_BUILDING_LIBRARY
template void io::load(const Path&, const nn::Module&);
#endif

} // namespace reel
#endif
