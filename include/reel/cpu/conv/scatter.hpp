// The transposed convolution: each pixel of y adds its products to the window of x that it stands for. No zero is ever
// multiplied, whatever the stride and the padding.
#pragma once

#include <reel/cpu/conv/layer.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// Those of `count` outputs of which any of `taps` lands in `inputs`.
inline Range outputs_meeting(Range inputs, const Slide& slide, Range taps, int64_t count) {
    const auto first_from = [&](int64_t input, int64_t tap) {
        return ceil_div(std::max<int64_t>(input + slide.padding - tap * slide.dilation, 0), slide.stride);
    };
    return overlap({first_from(inputs.begin, taps.end - 1), first_from(inputs.end, taps.begin)}, {0, count});
}

/// Computes some channels of x, which are of one group or lanewise, one box at a time.
template <class T>
class Scatter {
public:
    Scatter(const Layer<T>& layer, Range inputs) : layer_(layer), inputs_(inputs), outputs_(layer.outputs_of(inputs)) {
        const int64_t depth = layer.y.channels / layer.groups, length = layer.taps() * inputs.size();
        weights_ = {packed_.for_count(depth * spread_step(length)), depth, length, spread_step(length), 1};
        for (int64_t k = 0; k < depth; ++k) layer.copy_taps(weights_.at(k, 0), outputs_.begin + k, inputs);
    }

    [[gnu::noinline]] void fill(const Box& box) {
        const Layer<T>& layer = layer_;
        const Images<T> x = layer.x.part(inputs_).part(box);
        const Range all_rows = outputs_meeting(box.rows, layer.down, {0, layer.weights.height}, layer.y.height),
                    cols = outputs_meeting(box.cols, layer.across, {0, layer.weights.width}, layer.y.width);
        const bool reached = all_rows.size() > 0 && cols.size() > 0;
        // The sums have margins for the windows that stick out at the sides.
        const Range reach = reached ? layer.footprint({box.images, all_rows, cols}).cols : box.cols;
        const int64_t left = std::min(reach.begin, box.cols.begin);
        Images<T> sums = x;
        sums.width = std::max(reach.end, box.cols.end) - left;
        sums = sums.laid_in(sums_.for_count(sums.pixels() * x.channels), x.channels);
        const Images<T> wanted = sums.part({{0, x.count}, {0, x.height}, shifted(box.cols, -left)});
        clear(sums.data, sums.at(sums.count, 0, 0));
        if (layer.bias)
            copy_images(wanted, {layer.bias + inputs_.begin, x.count, x.channels, x.height, x.width, 0, 1, 0, 0});
        if (reached) {
            Images<T> y = padded_part(layer.y.part(outputs_), {box.images, all_rows, cols}, copy_);
            if constexpr (std::is_same_v<T, float>)
                if (layer.spreads()) y = spread_groups(y, weights_.rows, layer.weights.channels, inputs_, products_);
            Ahead<T> ahead(layer.elements());
            ahead.add(x, false);
            ahead.add_companions(x, layer.epilogue);
            ahead.add(layer.y.part(outputs_).part({box.images, all_rows, cols}), true);
            Ahead<T>* const fetching = ahead.over(y.pixels() * layer.weights.height);
            // A row of taps that fills little of a vector is not worth a pass over y.
            const bool at_once = 2 * layer.weights.width * x.channels <= Lanes<T>::size && layer.across.dilation == 1 &&
                                 !layer.lanewise() && layer.weights.height > 1;
            const Images<T> source = at_once ? products_of(y) : y;
            for (int64_t tap = 0; tap < layer.weights.height; ++tap) {
                const Range rows = outputs_meeting(box.rows, layer.down, {tap, tap + 1}, layer.y.height);
                if (rows.size() == 0) continue;
                const int64_t row = rows.begin * layer.down.stride + tap * layer.down.dilation - layer.down.padding;
                T* const first = sums.at(0, row - box.rows.begin, reach.begin - left);
                const Images<T> part = source.part({{0, y.count}, shifted(rows, -all_rows.begin), {0, y.width}});
                at_once ? add_products(sums, first, part, tap) : add_row_of_taps(sums, first, part, tap, fetching);
            }
        }
        copy_images(x, wanted);
        layer.finish(x);
    }

private:
    /// Each pixel of y times all the weights.
    Images<T> products_of(const Images<T>& y) {
        Images<T> products = y;
        products.channels = weights_.cols;
        products = products_.like(products);
        multiply<T>({y.pixels(), weights_.rows, y.data, sources_.of_pixels(y), depths_.of({weights_.rows, 1}),
                     products.data, targets_.of_pixels(products)},
                    weights_, panel_);
        return products;
    }

    void add_products(const Images<T>& sums, T* first, const Images<T>& products, int64_t tap_row) const {
        using V = Lanes<T>;
        const int64_t length = layer_.weights.width * sums.channels, down = layer_.down.stride * sums.row_step;
        // Column by column, since a load that partly overlaps a recent store waits for it.
        for (int64_t col = 0; col < products.width; ++col)
            for (int64_t image = 0; image < products.count; ++image) {
                const T* from = products.at(image, 0, col) + tap_row * length;
                T* to = first + image * sums.image_step + col * layer_.across.stride * sums.col_step;
                for (int64_t row = 0; row < products.height; ++row, from += products.row_step, to += down)
                    (V::load_first(to, length) + V::load_first(from, length)).store_first(to, length);
            }
    }

    void add_row_of_taps(const Images<T>& sums, T* first, const Images<T>& y, int64_t tap_row, Ahead<T>* ahead) {
        const Layer<T>& layer = layer_;
        using Axis = Offsets<T>::Axis;
        Axis from[] = {{y.width, y.col_step}, {y.height, y.row_step}, {y.count, y.image_step}},
             to[] = {{y.width, layer.across.stride * sums.col_step},
                     {y.height, layer.down.stride * sums.row_step},
                     {y.count, sums.image_step}};
        // Taps side by side make one long row, so that even a few channels fill the vectors.
        const int64_t width = layer.weights.width, together = layer.across.dilation > 1 || layer.lanewise() ? 1 : width;
        // A load that partly overlaps a recent store waits for it. Pixels one below the other do not overlap.
        const int inner = together > 1 && sums.channels % Lanes<T>::size != 0;
        const int64_t* const sources = sources_.of(from[inner], from[1 + inner], from[2 - 2 * inner]);
        const int64_t* const targets = targets_.of(to[inner], to[1 + inner], to[2 - 2 * inner]);
        const int64_t block = even_block(weights_.rows, 128, 16);
        for (int64_t k = 0; k < weights_.rows; k += block)
            for (int64_t tap = 0; tap < width; tap += together) {
                const int64_t col = (tap_row * width + tap) * sums.channels;
                const Matrix<T> b =
                    weights_.block(up_to(weights_.rows, k, block), {col, col + together * sums.channels});
                multiply<T>({y.pixels(), b.rows, y.data + k, sources, depths_.of({block, y.channels / weights_.rows}),
                             first + tap * layer.across.dilation * sums.col_step, targets, true, layer.lanewise(),
                             nullptr, ahead},
                            b, panel_);
            }
    }

    const Layer<T>& layer_;
    Range inputs_, outputs_;
    /// A row for each output; along it the taps, and within each of those the inputs.
    Matrix<T> weights_;
    Room<T> packed_, sums_, copy_, panel_, products_;
    Offsets<T> sources_, targets_, depths_;
};

/// x = bias + y x weights^T, added up where windows overlap, for one slab.
template <class T>
[[gnu::noinline]] void scatter(const Layer<T>& layer, Range inputs, Region region) {
    const int64_t strides = std::min<int64_t>(layer.down.stride * layer.across.stride, 64);
    Scatter<T> slab(layer, inputs);
    region(std::clamp<int64_t>(2 * first_level_bytes / sizeof(T) / inputs.size(), strides * 120, 8192),
           [&](const Box& box) { slab.fill(box); });
}

template <class T>
void direct_backward(const Layer<T>& layer) {
    const int64_t packed_bytes = layer.y.channels / layer.groups * layer.taps() * tile_cols<T> * sizeof(T);
    const Slabs slabs(layer, layer.x.channels, packed_bytes > packed_b_bytes ? tile_cols<T> / 2 : tile_cols<T>);
    share_pixels(layer, slabs, layer.x.pixels(), layer.x.width, [&](Range inputs, Range pixels) {
        scatter(layer, inputs, Pixels{layer.x.height, layer.x.width, pixels});
    });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
