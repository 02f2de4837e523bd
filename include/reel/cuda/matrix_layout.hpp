// Which strided matrices cuBLAS can read in place.
#pragma once

#include <reel/base/config.hpp>

#include <compare>
#include <optional>

namespace reel::cuda {

/// How each of a batch of matrices lies in memory. Steps are in elements.
struct MatrixLayout {
    bool row_major;
    /// From a row to the next, or from a column.
    int64_t leading, batch_step;

    auto operator<=>(const MatrixLayout&) const = default;
};

/// Empty if cuBLAS cannot read a matrix with those steps.
inline std::optional<MatrixLayout> matrix_layout(int64_t rows, int64_t cols, int64_t row_step, int64_t col_step,
                                                 int64_t batch_step) {
    if ((cols == 1 || col_step == 1) && (rows == 1 || row_step >= cols))
        return {{true, rows == 1 ? cols : row_step, batch_step}};
    if ((rows == 1 || row_step == 1) && (cols == 1 || col_step >= rows))
        return {{false, cols == 1 ? rows : col_step, batch_step}};
    return {};
}

} // namespace reel::cuda
