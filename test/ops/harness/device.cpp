#include "device.hpp"

#include "export.hpp"
#include "gradients.hpp"
#include "properties.hpp"

#include <reel/core/apply.hpp>
#include <reel/ops/generator.hpp>

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

/// As `.to(device)`, but the gradient keeps its layout too.
Tensor carried(const Tensor& x, Device device) {
    static constexpr detail::Op carry{.name = "carry", .rule = nullptr, .gradient = [](const detail::Backward& b, int) {
                                          return carried(b.upstream, b.upstream.device().is_cuda() ? Device::cpu()
                                                                                                   : Device::cuda());
                                      }};
    const Tensor moved = x.to(device);
    if (moved.node() && x.device() != device) moved.node()->op = &carry;
    return Tensor(mirrored(x, device).array(), moved.node());
}

struct Answer {
    std::string refusal;
    Tensors outputs, first, second;
};

Answer answer_of(const Row& row, const Sample& sample, const Regime& regime) {
    Answer answer;
    const Arguments arguments(sample);
    const auto call = [&] {
        manual_seed(1);
        return row.call(arguments);
    };
    try {
        answer.outputs = call();
    } catch (const Error& error) {
        return {.refusal = error.what(), .outputs = {}, .first = {}, .second = {}};
    }
    const Tensors tracked = tracked_among(answer.outputs), inputs = tracked_among(arguments.tensors);
    if (tracked.empty()) return answer;
    Random random(1);
    std::vector<Input> weights = weights_for(tracked, random);
    for (Input& weight : weights)
        if (regime.strided) weight.layout = random.layout(weight.values.rank());
    answer.first = weighted_gradients(tracked, tensors_of(weights), inputs);
    if (regime.size > Size::past_vector || regime.fill > Fill::ties) return answer;
    const Tensors recorded = weighted_gradients(tracked_among(call()), tensors_of(weights), inputs, true);
    answer.second = weighted_gradients(recorded, tensors_of(weights_for(recorded, random)), inputs);
    return answer;
}

double epsilon_of_call(const Tensors& outputs, const Sample& sample) {
    double result = 0;
    for (const Tensor& output : outputs) result = std::max(result, epsilon(output.dtype()));
    for (const Input& input : sample.inputs) result = std::max(result, epsilon(input.dtype));
    return result;
}

/// A sum that cancels keeps the rounding of its partial sums, which grow with the root of the number of terms.
double ulps_of_a_sum(const Tensors& outputs, const Sample& sample) {
    double terms = 1;
    for (const Input& input : sample.inputs)
        for (const Tensor& output : outputs)
            terms = std::max(terms, static_cast<double>(input.values.size()) / std::max<int64_t>(output.numel(), 1));
    return std::max(64., 16 * std::sqrt(terms));
}

void compare(const Row& row, const Sample& sample, const Regime& regime) {
    const Answer cpu = answer_of(row, sample, regime), gpu = answer_of(on_gpu(row), sample, regime);
    if (cpu.refusal.empty() != gpu.refusal.empty())
        throw Violation(gpu.refusal.empty() ? "the GPU takes what the CPU refuses: " + cpu.refusal
                                            : "the GPU refuses: " + gpu.refusal);
    // Among extreme values, where a sum overflows depends on its order.
    const bool extreme = regime.fill > Fill::ties;
    if (extreme && !row.is_elementwise && row.allowed_ulps > 0) return;
    const double unit = epsilon_of_call(cpu.outputs, sample), ulps = row.allowed_ulps;
    const double exact = row.has_signed_zeros && row.is_elementwise ? 0 : std::numeric_limits<double>::min();
    const double allowed = row.is_random        ? 64
                           : row.is_elementwise ? 2 * ulps
                                                : std::max(ulps_of_a_sum(cpu.outputs, sample), 4 * ulps);
    require_near("the results", gpu.outputs, cpu.outputs, ulps == 0 && !row.is_random ? exact : allowed * unit);
    if (extreme) return;
    require_near("the gradients", gpu.first, cpu.first, std::max(256., 8 * ulps) * unit);
    require_near("the second gradients", gpu.second, cpu.second, std::max(2048., 32 * ulps) * unit);
}

} // namespace

Tensor mirrored(const Tensor& x, Device device) {
    const detail::View& view = x.layout();
    if (x.device() == device || view.numel == 0) return x.detach().to(device);
    int64_t span = 1;
    for (int axis = 0; axis < view.rank(); ++axis) span += (view.shape[axis] - 1) * view.strides[axis];
    // The first element keeps its distance from an aligned address.
    const auto before = static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data) % 64) / size_of(view.dtype);
    const auto seen_as = [](const Tensor& memory, const Shape& shape, const Shape& steps, int64_t offset) {
        const detail::Ref<detail::Array> array(
            new detail::Array([&] { return memory.layout().restrided(shape, steps, offset); }));
        array->share_memory_of(memory.array());
        return Tensor(array);
    };
    return seen_as(seen_as(x, before + span, 1, -before).to(device), view.shape, view.strides, before);
}

Row on_gpu(const Row& row) {
    Row moved = row;
    moved.call = [call = row.call](const Arguments& on_cpu) {
        Arguments arguments = on_cpu;
        arguments.device = Device::cuda();
        for (Tensor& x : arguments.tensors) x = carried(x, arguments.device);
        Tensors results = call(arguments);
        cuda::synchronize();
        for (Tensor& result : results) {
            if (!result.device().is_cuda() && result.rank() > 0 && !arguments.tensors.empty())
                throw Violation("a result is not on the GPU");
            result = carried(result, Device::cpu());
        }
        return results;
    };
    return moved;
}

void check_against_cpu(const Row& row, int samples) {
    for (int index = 0; index < samples; ++index) {
        Random random(index);
        const Regime regime = regime_of(row, index, random);
        const Sample sample = row.draw(regime, index);
        try {
            compare(row, sample, regime);
        } catch (const std::runtime_error& error) {
            throw Violation(detail::joined(row.name, ", sample ", index, ": ", error.what(), "\n  ", text_of(sample)));
        }
    }
}

} // namespace reel::testing
