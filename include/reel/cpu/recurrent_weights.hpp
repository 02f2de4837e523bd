// The matrix that every step of a recurrence multiplies by, packed once.
#pragma once

#include <reel/cpu/in_cache.hpp>
#include <reel/cpu/recurrent_plan.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Its columns are the hidden units, once for each gate or just once. Each of the plan's unit parts has its units of
/// every gate, in panels of at most a tile's width that follow each other in memory.
template <class T>
class RecurrentWeights {
public:
    /// The bias may be null.
    RecurrentWeights(const RecurrentPlan<T>& plan, const Matrix<T>& b, T* bias) : plan_(plan), b_(b), bias_(bias) {
        if (!plan.packs) return;
        if (!bias) std::fill_n(bias_ = zeros_.data(), b.cols, 0);
        Panel* next = panels_.data();
        T* memory = memory_.data();
        for (int part = 0; part < plan.unit_parts; ++part) {
            first_panels_[part] = next;
            const Range own = units(part);
            const auto count = static_cast<int>(ceil_div(own.size(), tile_cols<T>));
            for (int64_t first = own.begin; first < b.cols; first += hidden_)
                for (int i = 0; i < count; ++i) {
                    const Range cols = share(own.size(), i, count, lanes);
                    *next++ = {memory, {first + cols.begin, first + cols.end}, round_up(cols.size(), lanes)};
                    memory += b.rows * next[-1].width;
                }
        }
        first_panels_[plan.unit_parts] = next;
        parallel_for(next - panels_.data(), 2 * grain_elements / (b.rows * tile_cols<T>), [&](Range own) {
            for (int64_t i = own.begin; i < own.end; ++i) pack(panels_[i]);
        });
    }

    Range units(int part) const { return share(hidden_, part, plan_.unit_parts, lanes); }

    /// c = bias + a b, in the part's columns. Meanwhile it fetches the weights that follow or, if those stay in the
    /// cache, the memory that is `needed` afterwards.
    void multiply(const Matrix<T>& c, const Matrix<T>& a, int part, int64_t step,
                  detail::LeanSpan<const Span> needed) const {
        if (c.rows == 0) return;
        const Matrix<T> addend{bias_, c.rows, c.cols, 0, 1};
        if (!plan_.packs) return run_product<T>({c, a, b_, addend, &arithmetic_of<T>});
        const Panel* const first = first_panels_[part];
        const int64_t count = first_panels_[part + 1] - first;
        // Odd steps go backwards, to start with the panels that are still in the cache.
        const auto panel = [&](int64_t i) -> const Panel& { return first[step % 2 ? count - 1 - i : i]; };
        Fetching<T> fetching{plan_.weights_stay_cached() && plan_.unit_parts == 1 ? needed : needed.first(0)};
        for (int64_t i = 0; i < count; ++i)
            multiply_panel(c, a, addend, panel(i), panel(std::min(i + 1, count - 1)), fetching);
    }

private:
    static constexpr int64_t lanes = Lanes<T>::size;

    struct Panel {
        T* data;
        Range cols;
        int64_t width;
    };

    void pack(const Panel& panel) const {
        for (int64_t row = 1; row <= b_.rows && panel.width != panel.cols.size() && !masks_are_free; ++row)
            Lanes<T>(0).store(panel.data + row * panel.width - lanes);
        copy_matrix<T>({panel.data, b_.rows, panel.cols.size(), panel.width, 1}, b_.block({0, b_.rows}, panel.cols));
    }

    /// The tiles share the work of fetching what follows.
    void multiply_panel(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& addend, const Panel& panel,
                        const Panel& next, Fetching<T>& fetching) const {
        Tile<T> tile;
        tile.cols = panel.cols.size();
        tile.a_row_step = a.row_step;
        tile.a_depth_step = 1;
        tile.b_depth_step = panel.width;
        tile.c_row_step = c.row_step;
        tile.addend_vector_step = lanes;
        const int64_t fetching_step = panel.width / ceil_div(c.rows, tile_rows);
        for (int64_t k = 0; k < b_.rows; k += tile.depth) {
            const Matrix<T>& added = k == 0 ? addend : c;
            tile.depth = std::min(block_depth_, b_.rows - k);
            tile.b = panel.data + k * panel.width;
            const T* upcoming = k + tile.depth < b_.rows ? tile.b + tile.depth * panel.width : next.data;
            tile.addend_row_step = added.row_step;
            for (int64_t row = 0; row < c.rows; row += tile.rows) {
                tile.rows = rows_of_next_tile(c.rows - row);
                tile.a = a.at(row, k);
                tile.c = c.at(row, panel.cols.begin);
                tile.addend = added.at(row, panel.cols.begin);
                tile.upcoming = std::exchange(upcoming, upcoming + tile.depth * fetching_step);
                tile.upcoming_step = fetching_step;
                fetching.assign(tile);
                c.rows == 1 && tile.cols > tile_cols<T> - lanes ? multiply_tile<T, 1, tile_vectors>(tile)
                                                                : cpu::multiply(tile);
            }
        }
    }

    const RecurrentPlan<T>& plan_;
    const Matrix<T> b_;
    T* bias_;
    const int64_t hidden_ = plan_.layer.hidden, block_depth_ = even_block(b_.rows, 512, 16);
    const int64_t padded_cols_ = plan_.packs ? b_.cols / hidden_ * round_up(hidden_, lanes) : 0;
    const Scratch<T> memory_{b_.rows * padded_cols_}, zeros_{bias_ ? 0 : padded_cols_};
    const Scratch<Panel> panels_{padded_cols_ / lanes};
    const Scratch<const Panel*> first_panels_{plan_.unit_parts + 1};
};

} // namespace REEL_ARCH
} // namespace reel::cpu
