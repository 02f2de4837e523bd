// The sum of an elementwise result that is never stored whole: each piece is added up while it is in the cache.
#pragma once

#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Each input is contiguous with `count` elements, or is a scalar. `compute(out, inputs)` is given matching pieces.
REEL_ON_DEMAND void sum_in_pieces(const View& out, detail::LeanSpan<const View* const> inputs, int64_t count,
                                  int64_t cost, FunctionRef<const View&, detail::LeanSpan<const View* const>> compute) {
    constexpr int64_t piece_bytes = 256 * sizeof(Lanes<float>); // so many vectors still add up accurately
    const int64_t element = size_of(out.dtype), piece = piece_bytes / element, pieces = ceil_div(count, piece);
    const Scratch<std::byte> partial(pieces > 1 ? pieces * element : 0);
    std::byte* const sums = pieces > 1 ? partial.data() : out.data;
    const Reduction summing =
        detail::with_floating_type(out.dtype, [](auto zero) { return reduction_in<Sum, Itself>(zero); });
    parallel_for(pieces, grain_elements / piece / cost, [&](Range range) {
        alignas(64) std::byte buffer[piece_bytes];
        const View vector(piece, out.dtype, buffer);
        View values = vector, parts[] = {vector, vector, vector};
        const View* pointers[std::size(parts)];
        for (int64_t index = range.begin; index < range.end; ++index) {
            values.shape[0] = values.numel = std::min(piece, count - index * piece);
            for (size_t i = 0; i < inputs.size(); ++i) {
                pointers[i] = inputs[i]->rank() == 0 ? inputs[i] : &parts[i];
                parts[i].dtype = inputs[i]->dtype;
                parts[i].shape[0] = parts[i].numel = values.numel;
                if (inputs[i]->rank() > 0) parts[i].data = inputs[i]->data + index * piece * size_of(parts[i].dtype);
            }
            compute(values, {pointers, inputs.size()});
            detail::with_floating_type(out.dtype, [&]<class T>(T) {
                reinterpret_cast<T*>(sums)[index] = reduce_run<Sum>(values.as<T>(), values.numel).first();
            });
        }
    });
    if (pieces > 1) reduce(summing, out, View(pieces, out.dtype, sums), 1);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
