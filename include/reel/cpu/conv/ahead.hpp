// Large images come from memory, and a convolution that only copied and multiplied in turns would wait for it. So the
// tiles of one box ask for what the next steps need, each for a few lines.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/cpu/conv/images.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

template <class T>
class Ahead {
public:
    /// Of the images that a box is a part of: small ones are in cache.
    explicit Ahead(int64_t elements) : wanted_(elements > 2 * packed_b_bytes / int64_t{sizeof(T)}) {}

    /// That part itself, or as much again as follows it in memory; each so many `bytes` further on.
    void add(const Images<T>& part, bool following, int64_t bytes = 0) {
        const T* const end = part.at(part.count - 1, part.height - 1, part.width - 1) + part.channels;
        const int64_t length = end - part.data;
        if (!wanted_ || part.pixels() <= 0 || !part.has_dense_channels() || length <= 0 ||
            length > 2 * part.pixels() * part.channels)
            return;
        const char* const first = reinterpret_cast<const char*>(following ? end : part.data) + bytes;
        spans_[count_++] = {first, first + length * sizeof(T)};
        total_ += length * int64_t{sizeof(T)};
    }
    void add_companions(const Images<T>& part, const detail::Epilogue* epilogue) {
        if (!epilogue) return;
        for (const int64_t bytes : epilogue->apart)
            if (bytes != 0) add(part, false, bytes);
    }

    /// For tiles of so many rows in all. Null if there is nothing to fetch.
    Ahead* over(int64_t rows) {
        pace_ = ceil_div(total_, rows);
        return count_ > 0 ? this : nullptr;
    }

    REEL_INLINE void fetch(int64_t rows) {
        if (next_ == count_) return;
        auto& [at, end] = spans_[next_];
        const char* line = at;
        for (due_ += rows * pace_; due_ > 0 && line < end; due_ -= 64, line += 64) __builtin_prefetch(line, 0, 2);
        at = line;
        next_ += line >= end;
    }

private:
    struct {
        const char *at, *end;
    } spans_[4];
    bool wanted_;
    int count_ = 0, next_ = 0;
    int64_t total_ = 0, pace_ = 0, due_ = 0;
};

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
