// A module's parameters and buffers in a safetensors file, under the names of PyTorch's state_dict.
#pragma once

#include <reel/core/state_archive.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/nn/module.hpp>

namespace reel {
namespace io {

struct SaveOptions {
    /// Converts what is floating-point: `f16` and `bf16` halve the file. A value that would overflow is an error.
    std::optional<DType> dtype = {};
};

struct LoadOptions {
    /// Takes only the keys that start with it, such as "model." of a checkpoint.
    std::string prefix = {};
    /// If false, keys may be missing or left over. Shapes must still fit, and at least one key must match.
    bool strict = true;
};

/// What a load that is not strict has passed over. The keys have their prefix.
struct IncompatibleKeys {
    /// Of the module's; these keep their values.
    std::vector<std::string> missing_keys;
    std::vector<std::string> unexpected_keys;
};

/// Atomic and durable, as `write_safetensors` is.
void save(const Path& path, const nn::Module& module, const SaveOptions& options = {});
/// By default the file must hold exactly the module's parameters and buffers, in their shapes; each keeps its dtype and
/// device. One name of a tied weight is enough. After an error the module is unchanged.
IncompatibleKeys load(const Path& path, const nn::Module& module, const LoadOptions& options = {});

/// The same in memory, where keys can be renamed, dropped or filled in.
[[nodiscard]] std::map<std::string, Tensor> state_dict(const nn::Module& module);
IncompatibleKeys load_state_dict(const nn::Module& module, const std::map<std::string, Tensor>& tensors,
                                 const LoadOptions& options = {});

} // namespace io

namespace detail {

void exchange_module(StateArchive& archive, const std::string& prefix, const nn::Module& module);

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/io/other_ranks.hpp>
#include <reel/io/state_map.hpp>

namespace reel {
namespace detail {

/// Every name of a shared variable or buffer is saved, as in PyTorch. Its safetensors writer keeps only one.
template <class Named>
void exchange_shared(StateArchive& archive, const std::string& prefix, const Named& named) {
    for (auto entry = named.begin(); entry != named.end(); ++entry) {
        const auto& handle = entry->second;
        const auto is_alias = [&](const auto& other) { return other.second.is(handle); };
        if (std::any_of(named.begin(), entry, is_alias)) continue;
        const std::string* source = nullptr;
        for (auto alias = entry; alias != named.end(); ++alias) {
            if (!is_alias(*alias) || !archive.present(prefix + alias->first, true)) continue;
            const Tensor before = handle.value();
            archive(prefix + alias->first, handle);
            if (source && !bitwise_equal(before, handle.value()))
                archive.refuse(prefix + alias->first, "and \"", prefix, *source,
                               "\" differ in the file, but are tied in the module; untie them, or drop one key");
            source = &alias->first;
        }
        if (!source) archive(prefix + entry->first, handle); // to be reported as missing
    }
}

REEL_ON_DEMAND [[gnu::cold]] Tensor narrowed_for_saving(FileName file, const std::string& name, const Tensor& values,
                                                        DType dtype) {
    const Tensor wide = values.to(Device::cpu());
    Tensor narrow = wide.to(dtype);
    if (dtype == f64 || dtype == wide.dtype()) return narrow;
    const auto before = wide.to_vector<double>();
    const auto after = narrow.to_vector<float>();
    for (size_t i = 0; i < before.size(); ++i)
        if (std::isinf(after[i]) && !std::isinf(before[i]))
            file.fail("\"", name, "\" holds ", before[i], ", which is too large for ", dtype,
                      "; save it as a wider dtype");
    return narrow;
}

REEL_BEGIN_OPS(ModuleState)
REEL_OP(void) exchange_module(StateArchive& archive, const std::string& prefix, const nn::Module& module) {
    exchange_shared(archive, prefix, module.named_parameters());
    exchange_shared(archive, prefix, module.named_buffers());
}
REEL_END_OPS(ModuleState)

using TensorMap = std::map<std::string, Tensor>;

/// Weights from early versions of PyTorch lack batch norm's count, and its strict load allows that.
REEL_ON_DEMAND bool may_be_missing(const std::string& name) {
    return name.substr(name.rfind('.') + 1) == "num_batches_tracked";
}

/// Lists what `tensors` has under none of its names.
template <class Named>
void list_missing(std::vector<std::string>& keys, const Named& named, const std::string& prefix,
                  const TensorMap& tensors) {
    for (const auto& entry : named) {
        const auto gives_it = [&](const auto& alias) {
            return alias.second.is(entry.second) && tensors.contains(prefix + alias.first);
        };
        if (!may_be_missing(entry.first) && std::none_of(named.begin(), named.end(), gives_it))
            keys.push_back(prefix + entry.first);
    }
}

/// Drops the keys that the module lacks, and fills in the module's own values for the missing. If no key matches, that
/// is left to fail: a load that changes nothing is nearly always a wrong file or prefix.
template <class Keys = io::IncompatibleKeys>
Keys match_keys(const nn::Module& module, const std::string& prefix, TensorMap& tensors) {
    const TensorMap own = io::state_dict(module);
    Keys keys;
    for (const auto& entry : tensors)
        if (!own.contains(entry.first.substr(prefix.size()))) keys.unexpected_keys.push_back(entry.first);
    if (keys.unexpected_keys.size() == tensors.size()) return keys;
    list_missing(keys.missing_keys, module.named_parameters(), prefix, tensors);
    list_missing(keys.missing_keys, module.named_buffers(), prefix, tensors);
    for (const std::string& key : keys.unexpected_keys) tensors.erase(key);
    for (const std::string& key : keys.missing_keys) tensors.emplace(key, own.at(key.substr(prefix.size())));
    return keys;
}

template <class Keys = io::IncompatibleKeys>
Keys load_module(const nn::Module& module, TensorMap tensors, const io::LoadOptions& options) {
    const std::string& prefix = options.prefix;
    std::erase_if(tensors, [&](const auto& entry) { return !entry.first.starts_with(prefix); });
    Keys keys = options.strict ? Keys() : match_keys<Keys>(module, prefix, tensors);
    for (const auto& [name, buffer] : module.named_buffers())
        if (may_be_missing(name)) tensors.emplace(prefix + name, buffer.value());
    const auto list = [&](StateArchive& archive) { exchange_module(archive, prefix, module); };
    StateMap<>::scatter(list, std::move(tensors), "module");
    return keys;
}

} // namespace detail

namespace io {

REEL_BEGIN_OPS(Weights)
REEL_OP(detail::TensorMap) state_dict(const nn::Module& module) {
    detail::TensorMap tensors;
    for (const auto& [name, parameter] : module.named_parameters()) tensors.emplace(name, parameter.value());
    for (const auto& [name, buffer] : module.named_buffers()) tensors.emplace(name, buffer.value());
    return tensors;
}

REEL_OP(IncompatibleKeys) load_state_dict(const nn::Module& module, const detail::TensorMap& tensors,
                                          const LoadOptions& options) {
    return detail::blaming([&] { return detail::load_module(module, tensors, options); }, "load_state_dict");
}

REEL_OP(void) save(const Path& path, const nn::Module& module, const SaveOptions& options) {
    detail::refuse_in_trace("save", "save between calls");
    const detail::FileName file{"save", path.c_str()};
    if (options.dtype && !is_floating(*options.dtype)) file.fail("cannot hold weights as ", *options.dtype);
    if (detail::leaves_to_rank_0(path.c_str())) return;
    detail::TensorMap tensors = state_dict(module);
    for (auto& [name, values] : tensors)
        if (options.dtype && is_floating(values.dtype()))
            values = detail::narrowed_for_saving(file, name, values, *options.dtype);
    detail::safetensors::write(file, tensors);
}

REEL_OP(IncompatibleKeys) load(const Path& path, const nn::Module& module, const LoadOptions& options) {
    detail::refuse_in_trace("load", "load between calls");
    detail::require_written("load", path.c_str());
    const detail::FileName file{"load", path.c_str()};
    detail::TensorMap tensors = detail::safetensors::read<void>(file);
    if (options.prefix.empty() && tensors.contains("random.stage_keys"))
        file.fail("is a checkpoint; name the part that holds the weights, as in {.prefix = \"model.\"}");
    return detail::blaming([&] { return detail::load_module(module, std::move(tensors), options); },
                           "load: ", path.c_str());
}
REEL_END_OPS(Weights)

} // namespace io
} // namespace reel
#endif
