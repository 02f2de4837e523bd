// A module's parameters and buffers in a safetensors file, under the names of PyTorch's state_dict.
#pragma once

#include <reel/io/safetensors.hpp>
#include <reel/nn/module.hpp>

namespace reel::io {

/// Atomic and durable, as `write_safetensors` is.
void save(const Path& path, const nn::Module& module);

/// The file must hold exactly the module's parameters and buffers, in their shapes; each keeps its dtype. After an
/// error the module is unchanged. A template for the reason that `read_safetensors` is.
template <class OnDemand = void>
void load(const Path& path, const nn::Module& module);

} // namespace reel::io

#if REEL_DEFINITIONS
namespace reel {

[[gnu::cold]] REEL_DEFINE void io::save(const Path& path, const nn::Module& module) {
    const auto parameters = module.named_parameters();
    const auto buffers = module.named_buffers();
    detail::LeanVector<detail::safetensors::NamedTensor> named;
    for (const auto& [name, parameter] : parameters) named.push_back({&name, parameter.value()});
    for (const auto& [name, buffer] : buffers) named.push_back({&name, buffer.value()});
    detail::safetensors::write({"save", path.c_str()}, named);
}

template <class OnDemand>
void io::load(const Path& path, const nn::Module& module) {
    const detail::FileName file{"load", path.c_str()};
    std::map<std::string, Tensor> unused = detail::safetensors::read<OnDemand>(file);
    const auto parameters = module.named_parameters();
    const auto buffers = module.named_buffers();
    std::vector<Tensor> values;
    std::string missing, unexpected;
    const auto take = [&](const std::string& name, const Tensor& current) {
        const auto found = unused.find(name);
        if (found == unused.end()) {
            missing.append(" \"").append(name).append("\"");
            return;
        }
        const Tensor& value = found->second;
        const bool converts = is_floating(value.dtype()) && is_floating(current.dtype());
        if (value.shape() != current.shape() || (value.dtype() != current.dtype() && !converts))
            file.fail("\"", name, "\" is ", value.dtype(), " ", value.shape(), " in the file but ", current.dtype(),
                      " ", current.shape(), " in the module; was it saved from another model?");
        values.push_back(value.to(current.dtype()).to(current.device()));
        unused.erase(found);
    };
    for (const auto& [name, parameter] : parameters) take(name, parameter.value());
    for (const auto& [name, buffer] : buffers) take(name, buffer.value());
    for (const auto& [name, value] : unused) unexpected.append(" \"").append(name).append("\"");
    if (!missing.empty() || !unexpected.empty())
        file.fail("its keys must be the module's parameters and buffers", missing.empty() ? "" : "; missing:", missing,
                  unexpected.empty() ? "" : "; unexpected:", unexpected, "; was it saved from another model?");
    // Everything is checked and converted, so nothing can fail from here on.
    for (size_t i = 0; i < parameters.size(); ++i) parameters[i].second.assign(values[i]);
    for (size_t i = 0; i < buffers.size(); ++i) buffers[i].second.assign(values[parameters.size() + i]);
}

#ifdef REEL_BUILDING_LIBRARY
template void io::load(const Path&, const nn::Module&);
#endif

} // namespace reel
#endif
