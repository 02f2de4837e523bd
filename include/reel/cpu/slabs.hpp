// Work that takes several passes over its result does them a slab at a time, while that is in the cache.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr int64_t slab_bytes = 256 << 10;

[[gnu::noinline]] inline View slab_of(const View& x, int axis, Range range) {
    return x.narrowed(axis, range.begin, range.size());
}

inline bool shares_evenly(int64_t count, int parts) { return count >= int64_t{8} * parts || count % parts == 0; }

/// Calls `f(range)` on ranges of `axis`, which threads share.
inline void in_slabs(const View& out, int axis, FunctionRef<Range> f) {
    const int64_t length = out.shape[axis];
    const int parts = parts_for(out.numel, grain_elements);
    if (!shares_evenly(length, parts)) return f({0, length});
    const int64_t thickness = std::max<int64_t>(1, slab_bytes / (out.bytes() / length));
    run_parts(parts, [&](int part) {
        const Range own = share(length, part, parts);
        for (int64_t begin = own.begin; begin < own.end; begin += thickness)
            f({begin, std::min(begin + thickness, own.end)});
    });
}

/// Has `f(place, range)` write each slab of the dense `out`, whose outermost axis is `axis`, from the same slabs of
/// `sources`. A large result is made in a spare slab, which streams out while the next slabs of the sources come in.
inline void write_in_slabs(const View& out, int axis, std::initializer_list<const View*> sources,
                           FunctionRef<const View&, Range> f) {
    bool staged = worth_streaming(out);
    for (const View* x : sources)
        staged =
            staged && (x->shape[axis] == 1 || x->strides[axis] == 0 || x->strides[axis] == x->numel / out.shape[axis]);
    in_slabs(out, axis, [&](Range range) {
        View place = slab_of(out, axis, range);
        if (!staged || place.bytes() > 2 * slab_bytes) return f(place, range);
        const Scratch<std::byte> spare(place.bytes());
        std::byte* const target = std::exchange(place.data, spare.data());
        f(place, range);
        const int64_t steps = ceil_div(place.bytes(), 1024);
        for (int64_t step = 0, done = 0; step < steps; ++step, done += 1024) {
            for (const View* x : sources) {
                const int64_t stride = x->broadcast_stride(axis, out.rank()) * size_of(x->dtype);
                const int64_t lines = ceil_div(range.size() * stride, 64 * steps);
                for (int64_t line = 0; line < lines; ++line)
                    prefetch(x->data, range.end * stride / 64 + step * lines + line, 64);
            }
            stream(target + done, place.data + done, std::min<int64_t>(1024, place.bytes() - done));
        }
        finish_streaming();
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
