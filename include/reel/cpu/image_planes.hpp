// Images as kernels see them, and the one copy that pads, crops and flips them.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The width follows the height, and the axes before all three count the images.
struct ImageAxes {
    static constexpr int none = -1;
    int height, channel;

    int width() const { return height + 1; }
    int batch_rank() const { return channel == none ? height : std::min(height, channel); }
    int64_t channels(const View& x) const { return channel == none ? 1 : x.shape[channel]; }
    /// Whether a row of pixels is one run of memory that holds all channels.
    bool interleaved(const View& x) const {
        return channels(x) > 1 && x.strides[channel] == 1 &&
               (x.shape[width()] == 1 || x.strides[width()] == channels(x));
    }
    /// Kernels need this.
    bool has_dense_rows(const View& x) const {
        return interleaved(x) || x.strides[width()] == 1 || x.shape[width()] == 1;
    }

    /// A dense layout for images of another size, with the channels where `x` has them in memory.
    [[gnu::noinline]] View resized(const View& x, int64_t rows, int64_t cols) const {
        Sizes shape = x.shape;
        shape[height] = rows;
        shape[width()] = cols;
        const View plain(shape, x.dtype);
        if (channel == none) return plain;
        const bool mixed = interleaved(x);
        Sizes strides = plain.strides;
        strides[channel] = mixed ? 1 : rows * cols;
        strides[width()] = mixed ? channels(x) : 1;
        strides[height] = cols * strides[width()];
        return plain.restrided(shape, strides);
    }
};

/// Each image is `per_image` planes of `rows` by `cols` pixels, and each pixel `depth` elements side by side.
struct Planes {
    const View& view;
    ImageAxes axes;
    int64_t rows, cols, depth, per_image;

    Planes(const View& x, ImageAxes at, bool interleaved)
        : view(x), axes(at), rows(x.shape[at.height]), cols(x.shape[at.width()]),
          depth(interleaved ? at.channels(x) : 1), per_image(interleaved ? 1 : at.channels(x)) {}

    int64_t images() const { return view.shape.product(0, axes.batch_rank()); }
    /// Its columns are elements, not pixels.
    template <class T>
    Matrix<T> plane(int64_t image, int64_t index) const {
        int64_t offset = index ? index * view.strides[axes.channel] : 0;
        for (int axis = axes.batch_rank(); image > 0; image /= view.shape[axis]) {
            --axis;
            offset += image % view.shape[axis] * view.strides[axis];
        }
        return {view.as<T>() + offset, rows, cols * depth, view.strides[axes.height], 1};
    }
};

/// Pixel (0, 0) of the result shows pixel (top, left) of the source, which may lie outside it.
struct Placement {
    int64_t top = 0, left = 0;
    bool flips_rows = false, flips_cols = false;
};

/// A `fixed_depth` other than 0 spares a call of memcpy for each pixel.
template <int fixed_depth, class T>
void reverse_pixels(Matrix<T> to, Matrix<T> from, int64_t any_depth) {
    const int64_t depth = fixed_depth ? fixed_depth : any_depth;
    for (int64_t row = 0; row < to.rows; ++row) {
        T* const target = to.at(row, 0);
        const T* const last = from.at(row, to.cols - depth);
#pragma GCC unroll 4
        for (int64_t col = 0; col < to.cols; col += depth) std::memcpy(target + col, last - col, depth * sizeof(T));
    }
}

template <class T>
void place_plane(Matrix<T> to, Matrix<T> from, int64_t depth, Placement at, const T* fill) {
    const int64_t left = at.left * depth;
    const Range rows{std::max<int64_t>(-at.top, 0), std::min(to.rows, from.rows - at.top)};
    const Range cols{std::max<int64_t>(-left, 0), std::min(to.cols, from.cols - left)};
    if (rows.size() < to.rows || cols.size() < to.cols) fill_run(to.data, fill, to.rows * to.cols);
    if (rows.size() <= 0 || cols.size() <= 0) return;
    to = to.block(rows, cols);
    from = from.block({rows.begin + at.top, rows.end + at.top}, {cols.begin + left, cols.end + left});
    if (at.flips_rows) from = {from.at(from.rows - 1, 0), from.rows, from.cols, -from.row_step, 1};
    if (at.flips_cols && depth > 1) return (depth == 3 ? reverse_pixels<3, T> : reverse_pixels<0, T>)(to, from, depth);
    if (at.flips_cols) from = {from.at(0, from.cols - 1), from.rows, from.cols, from.row_step, -1};
    copy_matrix(to, from);
}

/// `placement_of(image)` says what each image of `out` shows. Outside the source that is the element at `fill`.
template <class F>
void place_images(const View& out, const View& x, ImageAxes axes, const void* fill, const F& placement_of) {
    const Planes to(out, axes, axes.interleaved(x)), from(x, axes, axes.interleaved(x));
    with_word(x.dtype, [&]<class T>(T) {
        parallel_for(to.images(), grain_elements / (out.numel / to.images()), [&](Range images) {
            for (int64_t image = images.begin; image < images.end; ++image) {
                const Placement placement = placement_of(image);
                for (int64_t i = 0; i < to.per_image; ++i)
                    place_plane(to.plane<T>(image, i), from.plane<T>(image, i), to.depth, placement,
                                static_cast<const T*>(fill));
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
