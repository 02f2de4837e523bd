// Optimizer updates, printed from the CPU's rules: one launch for many parameters.
#pragma once
#ifdef REEL_CUDA

#include <reel/cpu/update.hpp>
#include <reel/cuda/functions.hpp>
#include <reel/cuda/launch.hpp>

#include <array>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(update_types,
    constexpr int update_threads = 256, update_block = 4 * update_threads, update_parameters = 64;
    struct UpdateArguments {
        Faults faults;
        double numbers[12];
        /// The first block of each parameter, and after the last the number of blocks.
        int first_blocks[update_parameters + 1];
        struct Parameter {
            int64_t numel;
            /// The value, the gradient and the states.
            void* arrays[5];
        } parameters[update_parameters];
    };
);
// clang-format on

inline constexpr Kernel update_kernel{"update", {functions_source, update_types}, R"cuda(
INLINE void run(const UpdateArguments& a) {
    // The gradients of a step that met a bad label or index must not reach the parameters.
    if (*a.faults.raised) return;
    int own = 0;
    for (int step = update_parameters / 2; step > 0; step /= 2)
        if (a.first_blocks[own + step] <= blockIdx.x) own += step;
    const auto& parameter = a.parameters[own];
    const int64_t first = int64_t(blockIdx.x - a.first_blocks[own]) * update_block + threadIdx.x;
    T x[4][arrays], n[numbers];
    for (int k = 0; k < numbers; ++k) n[k] = T(a.numbers[k]);
    for (int j = 0; j < 4; ++j)
        for (int k = 0; k < arrays; ++k)
            x[j][k] = static_cast<const T*>(parameter.arrays[k])[minimum(first + j * update_threads, parameter.numel - 1)];
    for (int j = 0; j < 4 && first + j * update_threads < parameter.numel; ++j) {
        rule(n, x[j]);
        for (int k = 0; k < arrays; ++k)
            if (k != 1) static_cast<T*>(parameter.arrays[k])[first + j * update_threads] = x[j][k];
    }
}
)cuda"};

/// A rule's data are doubles and nothing else.
template <class Rule>
inline constexpr int numbers_in = sizeof(Rule) / sizeof(double);

template <class Rule, class T>
std::string printed_rule() {
    using V = Symbol<T>;
    const char* const type = type_name(dtype_of<T>);
    const Printer printer(detail::joined("void rule(const ", type, "* numbers, ", type, "* x)"));
    std::array<V, numbers_in<Rule>> numbers;
    V x[Rule::states + 2];
    for (int i = 0; i < std::ssize(numbers); ++i) numbers[i] = V::of(detail::joined("numbers[", i, ']'));
    for (int i = 0; i < std::ssize(x); ++i) x[i] = V::of(detail::joined("x[", i, ']'));
    [&]<int... i>(std::integer_sequence<int, i...>) {
        std::bit_cast<typename Rule::template With<V>>(numbers)(x[0], x[1], x[i + 2]...);
    }(std::make_integer_sequence<int, Rule::states>());
    for (int i = 0; i < std::ssize(x); ++i) Printer::statement(detail::joined("x[", i, "] = {}"), {x[i].variable});
    return printer.finish();
}

/// Neighbours with the same dtype and numbers share a launch.
template <class Rule>
void run_updates(Device device, detail::LeanSpan<const cpu::Update<Rule>> updates) {
    static_assert(sizeof(Rule) <= sizeof(UpdateArguments::numbers));
    context(device).throw_any_fault();
    for (size_t next = 0; next < updates.size();) {
        const cpu::Update<Rule>& first = updates[next];
        UpdateArguments a{};
        a.faults = faults(device, "step");
        std::memcpy(a.numbers, &first.rule, sizeof(Rule));
        int count = 0;
        int64_t blocks = 0;
        for (; next < updates.size() && count < update_parameters; ++next, ++count) {
            const auto& [rule, dtype, numel, value, gradient, state] = updates[next];
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the same bits are meant
            if (dtype != first.dtype || std::memcmp(&rule, a.numbers, sizeof(Rule)) != 0) break;
            a.first_blocks[count] = static_cast<int>(blocks);
            a.parameters[count] = {numel, {value, const_cast<std::byte*>(gradient), state[0], state[1], state[2]}};
            blocks += ceil_div(numel, update_block);
        }
        std::fill(a.first_blocks + count, std::end(a.first_blocks), static_cast<int>(blocks));
        if (blocks == 0) continue;
        update_kernel.launch(device, {blocks, update_threads}, a,
                             {{"T", first.dtype},
                              {"arrays", Rule::states + 2},
                              {"numbers", numbers_in<Rule>},
                              first.dtype == f32 ? printed_rule<Rule, float> : printed_rule<Rule, double>});
    }
}

} // namespace reel::cuda

#endif
