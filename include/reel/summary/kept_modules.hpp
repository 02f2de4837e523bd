#pragma once

#include <reel/nn/module.hpp>

namespace reel::detail {

/// Puts modules into eval mode, and at its end gives them back their modes, values and gradients. Keeping a value costs
/// only a reference.
template <class OnDemand = void>
class KeptModules {
public:
    KeptModules() = default;
    KeptModules(const KeptModules&) = delete;
    KeptModules& operator=(const KeptModules&) = delete;
    ~KeptModules() { // NOLINT(bugprone-exception-escape): only if there is no memory for a name
        // Backwards, so that what was kept twice ends as it was at first.
        for (; !modes_.empty(); modes_.pop_back()) modes_.back().module.train(modes_.back().training);
        for (; !buffers_.empty(); buffers_.pop_back()) buffers_.back().buffer.assign(buffers_.back().value);
        for (; !parameters_.empty(); parameters_.pop_back()) {
            auto& [parameter, value, gradient] = parameters_.back();
            parameter.leaf().value = std::move(value);
            parameter.leaf().gradient = std::move(gradient);
        }
    }

    void keep(const nn::Module& module) {
        keep_modes(module);
        for (const auto& [name, buffer] : module.named_buffers()) buffers_.push_back({buffer, buffer.value()});
        for (const Variable& parameter : module.parameters())
            parameters_.push_back({parameter, parameter.leaf().value, parameter.leaf().gradient});
        module.eval();
    }

private:
    struct Mode {
        nn::Module module;
        bool training;
    };
    struct Buffer {
        nn::Buffer buffer;
        Tensor value;
    };
    struct Parameter {
        Variable parameter;
        Ref<Array> value, gradient;
    };

    /// After its parts', since `train` reaches those too.
    void keep_modes(const nn::Module& module) {
        module.for_each_part([&](const std::string&, const nn::Module& part) { keep_modes(part); });
        modes_.push_back({module, module.is_training()});
    }

    LeanVector<Mode> modes_;
    LeanVector<Buffer> buffers_;
    LeanVector<Parameter> parameters_;
};

} // namespace reel::detail
