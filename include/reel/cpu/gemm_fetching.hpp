// What the tiles of a product fetch ahead while they compute.
#pragma once

#include <reel/cpu/in_cache.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr int64_t first_level_bytes = 24 << 10, packed_a_rows = 48;

/// How tiles fetch the next rows of A: how far ahead of their own rows they start, and by what step they go on.
struct Upcoming {
    int64_t lead = 0, step = 0;
    /// No tile fetches from this row on. What follows a large A is another thread's, for which it would be slow to
    /// write.
    int64_t end = std::numeric_limits<int64_t>::max();

    template <class T>
    explicit Upcoming(const Matrix<T>& a) {
        if (!a.has_dense_rows()) {
            lead = a.col_step * sizeof(T) <= 256 ? lookahead<T> : packed_a_rows * a.row_step;
            step = a.col_step;
        } else if (a.row_step <= 2 * a.cols) {
            lead = std::max(lookahead<T>, tile_rows * a.row_step);
            step = a.row_step == a.cols ? tile_rows : 2 * tile_rows;
            if (a.rows * a.row_step * int64_t{sizeof(T)} > first_level_bytes)
                end = a.rows - lead / a.row_step - tile_rows / 2;
        }
    }
};

/// One tile of a row fetches A. The others fetch what the epilogue will need for the next rows.
template <class T>
class NextCompanions {
public:
    explicit NextCompanions(const Product<T>& p) : p_(p) {
        if (!p.epilogue || p.c.cols <= tile_cols<T> || p.c.row_step != p.c.cols) return;
        while (count_ < std::ssize(spans_) && p.epilogue->apart[count_] != 0) ++count_;
        const int64_t steps = std::max<int64_t>((p.c.cols - 1) / tile_cols<T> - count_ + 1, 1) * p.a.cols;
        pace_ = std::min(pace_, ceil_div(count_ * tile_rows * p.c.cols, steps));
    }

    Fetching<T> after(int64_t row) {
        for (int i = 0; i < count_; ++i) {
            const auto at = [&](int64_t rows) {
                return reinterpret_cast<std::byte*>(p_.c.at(row + rows, 0)) + p_.epilogue->apart[i];
            };
            spans_[i] = {at(0), at(tile_rows)};
        }
        return {{spans_, static_cast<size_t>(count_)}, pace_};
    }

private:
    const Product<T>& p_;
    Span spans_[std::extent_v<decltype(detail::Epilogue::apart)>];
    int64_t count_ = 0, pace_ = 64 / sizeof(T);
};

} // namespace REEL_ARCH
} // namespace reel::cpu
