// Optimizer updates: one pass over each parameter, its gradient and its state, and one fork for all parameters.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/base/lean_span.hpp>
#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Contiguous arrays of one size and dtype. `rule(value, gradient, state...)` changes the value and the state.
template <class Rule>
struct Update {
    Rule rule;
    DType dtype;
    int64_t numel;
    std::byte* value;
    std::byte* gradient;
    std::byte* state[3];
};

template <class T, class Rule, size_t... slot>
void update_range(const Update<Rule>& update, Range range, std::index_sequence<slot...>) {
    using V = Lanes<T>;
    const Rule rule = update.rule;
    T* const values = reinterpret_cast<T*>(update.value);
    const T* const gradients = reinterpret_cast<const T*>(update.gradient);
    [[maybe_unused]] T* const states[3] = {reinterpret_cast<T*>(update.state[slot])...};
    constexpr int64_t claimed_elements = 16384 / sizeof(T), lead = 2048 / sizeof(T);
    // Stores wait in turn for lines that another core has read, as it tends to at the start of a range, and does
    // throughout if threads share a layer by the batch.
    for (int64_t i = range.begin; i < std::min(range.end, range.begin + claimed_elements); i += 64 / sizeof(T))
        __builtin_prefetch(values + i, 1);
    for (int64_t i = range.begin; i < range.end; i += V::size) {
        const int64_t count = range.end - i;
        if (count > lead) __builtin_prefetch(values + i + lead, 1);
        V value = V::load(values + i, count);
        [[maybe_unused]] V state[3] = {V::load(states[slot] + i, count)...};
        rule(value, V::load(gradients + i, count), state[slot]...);
        value.store(values + i, count);
        (state[slot].store(states[slot] + i, count), ...);
    }
}

/// Of a block of the gradient.
template <class Rule>
[[gnu::noinline]] void update_block(const Update<Rule>& update, const detail::Finished& block) {
    const FlushDenormals flush; // the state of a parameter whose gradient is zero decays through them
    const int64_t first = (block.data - update.gradient) / size_of(update.dtype);
    const int64_t joined = block.step == block.length ? block.runs : 1;
    for (int64_t run = 0; run < block.runs; run += joined)
        detail::with_floating_type(update.dtype, [&]<class T>(T) {
            const int64_t begin = first + run * block.step;
            update_range<T>(update, {begin, begin + joined * block.length}, std::make_index_sequence<Rule::states>{});
        });
}

template <class Rule>
void run_updates(detail::LeanSpan<const Update<Rule>> updates) {
    constexpr int64_t grain = grain_elements / 4;
    int64_t total = 0;
    for (const Update<Rule>& update : updates) total += update.numel;
    const int parts = parts_for(total, 2 * grain);
    run_parts(parts, [&](int part) {
        for (const Update<Rule>& update : updates) {
            // Each thread takes the rows that it holds from the matmuls.
            const int sharers = std::min(parts, parts_for(update.numel, grain));
            if (part >= sharers) continue;
            const Range own = share(update.numel, part, sharers, 16);
            update_block(update, {update.gradient + own.begin * size_of(update.dtype), 1, own.size(), 0});
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
