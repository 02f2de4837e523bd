// Fills that compute their values in one dtype and store them in another.
#pragma once

#include <reel/cpu/stream.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Writes `count` values of `dtype` to contiguous `out`, from element `first` on.
[[gnu::noinline]] inline void store_run(const View& out, int64_t first, const void* values, DType dtype,
                                        int64_t count) {
    std::byte* const to = out.data + first * size_of(out.dtype);
    if (dtype == out.dtype)
        std::memcpy(to, values, count * size_of(dtype));
    else
        convert(to, out.dtype, values, dtype, count);
}

/// Fills contiguous `out` in blocks of `buffer_elements`, the same for any number of threads. `compute(block, values)`
/// gives a block's values, and may write a whole buffer, past the caches too. `cost` is the time of one element, in
/// additions.
template <class T>
void fill_blocks(const View& out, int64_t cost, FunctionRef<Range, T*> compute) {
    parallel_for(ceil_div(out.numel, buffer_elements), grain_elements / buffer_elements / cost, [&](Range blocks) {
        for (int64_t first = blocks.begin * buffer_elements; first < blocks.end * buffer_elements;
             first += buffer_elements) {
            const Range block{first, std::min(out.numel, first + buffer_elements)};
            alignas(64) T spare[buffer_elements];
            const bool direct = block.size() == buffer_elements && out.dtype == dtype_of<T>;
            compute(block, direct ? out.as<T>() + first : spare);
            if (!direct) store_run(out, first, spare, dtype_of<T>, block.size());
        }
        finish_streaming();
    });
}

/// Element i is `value_at(i)`, computed on Lanes<T>.
template <class T, class F>
void fill_by_position(const View& out, int64_t cost, F value_at) {
    using V = Lanes<T>;
    const bool streams = out.dtype == dtype_of<T> && out.bytes() >= streamed_traffic && offset_in_line(out.data) == 0;
    fill_blocks<T>(out, cost, [&](Range block, T* values) {
        const F f = value_at; // a local copy stays in registers
        const bool past_caches = streams && values == out.as<T>() + block.begin;
        V position = V::positions() + block.begin;
        for (int64_t i = 0; i < block.size(); i += V::size, position = position + V::size) {
            const V value = f(position);
            past_caches ? value.stream(values + i) : value.store(values + i);
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
