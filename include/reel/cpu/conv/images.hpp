// Batches of images in any layout, the boxes that convolutions cut them into, and channels-last copies of those.
#pragma once

#include <reel/cpu/gemm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

struct Box {
    Range images, rows, cols;

    int64_t size() const { return images.size() * rows.size() * cols.size(); }
};

inline Range overlap(Range a, Range b) {
    const int64_t begin = std::max(a.begin, b.begin);
    return {begin, std::max(begin, std::min(a.end, b.end))};
}
inline Range shifted(Range range, int64_t by) { return {range.begin + by, range.end + by}; }

/// Weights are such a batch too, with an image for each output channel.
template <class T>
struct Images {
    T* data;
    int64_t count, channels, height, width, image_step, channel_step, row_step, col_step;

    static Images of(const View& view) {
        const Sizes &sizes = view.shape, &steps = view.strides;
        return {view.as<T>(), sizes[0], sizes[1], sizes[2], sizes[3], steps[0], steps[1], steps[2], steps[3]};
    }

    int64_t pixels() const { return count * height * width; }
    T* at(int64_t image, int64_t row, int64_t col) const {
        return data + image * image_step + row * row_step + col * col_step;
    }
    Images part(const Box& box) const {
        Images result = *this;
        result.data = at(box.images.begin, box.rows.begin, box.cols.begin);
        result.count = box.images.size();
        result.height = box.rows.size();
        result.width = box.cols.size();
        return result;
    }
    Images part(Range channel_range) const {
        Images result = *this;
        result.data += channel_range.begin * channel_step;
        result.channels = channel_range.size();
        return result;
    }
    /// Every `stride`th row and column, from those two on.
    Images every(int64_t stride, int64_t row, int64_t col) const {
        Images result = *this;
        result.data = at(0, row, col);
        result.height = ceil_div(height - row, stride);
        result.width = ceil_div(width - col, stride);
        result.row_step *= stride;
        result.col_step *= stride;
        return result;
    }
    /// The same sizes, channels last in `memory` with `step` elements for each pixel.
    Images laid_in(T* memory, int64_t step) const {
        return {memory, count, channels, height, width, height * width * step, 1, width * step, step};
    }

    bool has_dense_channels() const { return channel_step == 1 || channels == 1; }
    /// Whether all pixels of an image are evenly spaced, and then whether all of the batch are.
    bool joins_rows() const { return height == 1 || width == 1 || row_step == width * col_step; }
    bool joins_images() const { return joins_rows() && (count == 1 || image_step == height * width * pixel_step()); }
    int64_t pixel_step() const { return width > 1 ? col_step : height > 1 ? row_step : image_step; }
    /// `length` evenly spaced pixels, one in each row of the matrix.
    Matrix<T> run(int64_t image, int64_t row, int64_t length) const {
        return {at(image, row, 0), length, channels, pixel_step(), channels > 1 ? channel_step : 1};
    }
};

template <class T>
[[gnu::noinline]] void copy_images(const Images<T>& to, const Images<T>& from) {
    const int64_t rows = to.joins_rows() && from.joins_rows() ? to.height : 1;
    for (int64_t image = 0; image < to.count; ++image)
        for (int64_t row = 0; row < to.height; row += rows) {
            const Matrix<T> target = to.run(image, row, rows * to.width), source = from.run(image, row, target.rows);
            if (target.row_step == to.channels && source.row_step == to.channels && source.col_step == 1)
                copy_run(target.data, source.data, target.rows * to.channels);
            else
                copy_matrix(target, source);
        }
}

template <class T>
REEL_INLINE void clear(T* from, T* end) {
    for (; from < end; from += Lanes<T>::size) Lanes<T>(0).store(from, end - from);
}

/// Working memory that grows to the most that is asked of it, and then loses its contents.
template <class T>
class Room {
public:
    Room() = default;
    Room(const Room&) = delete;
    Room& operator=(const Room&) = delete;
    ~Room() { release(); }

    [[gnu::noinline]] T* for_count(int64_t count) {
        if (count * sizeof(T) <= bytes_) return data_;
        release();
        data_ = static_cast<T*>(detail::allocate(count * sizeof(T)));
        bytes_ = count * sizeof(T);
        return data_;
    }

    /// Channels-last images of the same sizes. Their pixels spread over the cache's sets.
    Images<T> like(const Images<T>& images) {
        const int64_t step = images.channels * sizeof(T) % 512 == 0 ? spread_step(images.channels) : images.channels;
        return images.laid_in(for_count(images.pixels() * step), step);
    }

private:
    void release() {
        if (bytes_) detail::deallocate(data_, std::exchange(bytes_, 0));
    }

    T* data_ = nullptr;
    size_t bytes_ = 0;
};

/// The part of a box that lies inside the images.
template <class T>
Box within(const Images<T>& images, const Box& box) {
    return {box.images, overlap(box.rows, {0, images.height}), overlap(box.cols, {0, images.width})};
}

/// The box of `images` with dense channels, and zeros where it reaches outside them. It is copied only if it must be.
template <class T>
[[gnu::noinline]] Images<T> padded_part(const Images<T>& images, const Box& box, Room<T>& room) {
    const Box inside = within(images, box);
    if (inside.rows.size() == box.rows.size() && inside.cols.size() == box.cols.size() && images.has_dense_channels())
        return images.part(box);
    const Images<T> copy =
        room.like({nullptr, box.images.size(), images.channels, box.rows.size(), box.cols.size(), 0, 0, 0, 0});
    const Box placed{{0, copy.count}, shifted(inside.rows, -box.rows.begin), shifted(inside.cols, -box.cols.begin)};
    T* cleared = copy.data;
    if (placed.rows.size() > 0 && placed.cols.size() > 0) {
        for (int64_t image = 0; image < copy.count; ++image)
            for (int64_t row = placed.rows.begin; row < placed.rows.end; ++row)
                clear(std::exchange(cleared, copy.at(image, row, placed.cols.end)),
                      copy.at(image, row, placed.cols.begin));
        copy_images(copy.part(placed), images.part(inside));
    }
    clear(cleared, copy.at(copy.count, 0, 0));
    return copy;
}

/// Some pixels of a batch. `region(most, f)` covers them with boxes of at most `most`, and calls `f` on each.
using Region = FunctionRef<int64_t, FunctionRef<const Box&>>;

/// The region of consecutive pixels, in images of that size.
struct Pixels {
    int64_t height, width;
    Range range;

    REEL_ON_DEMAND [[gnu::noinline]] void operator()(int64_t most, FunctionRef<const Box&> f) const {
        for (int64_t at = range.begin; at < range.end;) {
            const int64_t col = at % width, row = at / width % height, image = at / width / height;
            // How many pieces of that size to take, of those that there are.
            const auto take = [&](int64_t size, int64_t there) {
                return even_block(std::min(there, (range.end - at) / size), most / size, 1);
            };
            Box box{{image, image + 1}, {row, row + 1}, {col, col + take(1, width - col)}};
            if (box.cols.size() == width) box.rows.end = row + take(width, height - row);
            if (box.cols.size() == width && box.rows.size() == height)
                box.images.end = image + take(height * width, range.end);
            f(box);
            at += box.size();
        }
    }
};

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
