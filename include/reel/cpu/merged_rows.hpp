// Finds the rows of a matrix that repeat, as most do behind an embedding or a one-hot code. A product with the matrix
// then needs only the distinct ones.
#pragma once

#include <reel/cpu/matrix.hpp>

#include <atomic>
#include <bit>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// A dense matrix whose rows may have been merged, in memory that the caller keeps.
template <class T>
class MergedRows {
public:
    static int64_t elements_for(int64_t rows, int64_t cols) { return rows * cols + rows + 1; }

    MergedRows(T* memory, int64_t rows, int64_t cols)
        : all_{memory, rows, cols, cols, 1}, places_(reinterpret_cast<Index*>(all_.at(rows, 0))) {}

    /// To be filled before `merge`.
    const Matrix<T>& all() const { return all_; }

    /// Moves the distinct rows to the front, if they are few and that repays a product with `width` columns.
    void merge(int64_t width) const {
        places_[all_.rows] = 0;
        if (!may_merge(width) || !find_firsts() || !firsts_are_equal()) return;
        Index count = 0;
        for (int64_t row = 0; row < all_.rows; ++row) {
            if (places_[row] == row && count < row) copy_run(all_.at(count, 0), all_.at(row, 0), all_.cols);
            places_[row] = places_[row] == row ? count++ : places_[places_[row]];
        }
        places_[all_.rows] = count;
    }

    /// In place of filling and `merge`, for rows that come from a table: `pick` says which each is. The table has at
    /// most half as many.
    void pick(int64_t row, int64_t token) const { places_[row] = static_cast<Index>(token); }
    void look_up(const Matrix<T>& table) const {
        const Scratch<Index> place_of_token(table.rows);
        std::fill_n(place_of_token.data(), table.rows, -1);
        Index count = 0;
        for (int64_t row = 0; row < all_.rows; ++row) {
            const Index token = places_[row];
            if (place_of_token[token] < 0) {
                copy_run(all_.at(count, 0), table.at(token, 0), all_.cols);
                tokens()[count] = token;
                place_of_token[token] = count++;
            }
            places_[row] = place_of_token[token];
        }
        places_[all_.rows] = count;
    }
    /// Gives each row of the table its place's row of `from`, or zeros if nothing picked it.
    void put_back(const Matrix<T>& table, const Matrix<T>& from) const {
        std::fill_n(table.data, table.rows * table.cols, 0);
        for (int64_t place = 0; place < from.rows; ++place)
            copy_run(table.at(tokens()[place], 0), from.at(place, 0), table.cols);
    }

    bool merged() const { return places_[all_.rows] > 0; }
    /// A bound that follows from the shapes alone, so that a loop's memory does not vary with its data.
    int64_t most_merged(int64_t width) const { return may_merge(width) || merged() ? all_.rows / 2 : 0; }
    /// The distinct rows, or all of them if they were not merged.
    Matrix<T> kept() const { return merged() ? all_.block({0, places_[all_.rows]}, {0, all_.cols}) : all_; }
    int64_t place_of(int64_t row) const { return merged() ? places_[row] : row; }

    /// For each place, the sum of the rows of `from` that have it. `room` has at least that many rows.
    Matrix<T> sum_by_place(const Matrix<T>& room, const Matrix<T>& from) const {
        const int64_t count = kept().rows;
        const Range all_rows{0, from.rows}, all_cols{0, from.cols};
        const auto table = [&](int i) { return room.block({i * count, (i + 1) * count}, all_cols); };
        // Threads have the rows that they wrote at hand, and sum those if there is room for a table each.
        const int parts = parts_for(from.rows * from.cols, 4 * grain_elements);
        const bool by_rows = parts * count <= room.rows / 2;
        run_parts(parts, [&](int part) {
            if (by_rows)
                sum_block(table(part), from, share(from.rows, part, parts), all_cols);
            else
                sum_block(table(0), from, all_rows, share(from.cols, part, parts, Lanes<T>::size));
        });
        parallel_for(by_rows ? count : 0, grain_elements / from.cols, [&](Range own) {
            for (int part = 1; part < parts; ++part)
                for (int64_t row = own.begin; row < own.end; ++row)
                    add_runs(room.at(row, 0), room.at(row, 0), table(part).at(row, 0), from.cols);
        });
        return table(0);
    }

private:
    using Index = SignedFor<T>;

    /// For each place, after `look_up`.
    Index* tokens() const { return reinterpret_cast<Index*>(all_.at(all_.rows / 2, 0)); }

    bool may_merge(int64_t width) const {
        return all_.rows >= 64 && all_.rows < INT32_MAX && all_.cols >= 16 && all_.cols * width >= 4096;
    }

    void sum_block(const Matrix<T>& to, const Matrix<T>& from, Range rows, Range cols) const {
        for (int64_t row = 0; row < to.rows; ++row) std::fill_n(to.at(row, cols.begin), cols.size(), 0);
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            T* const sum = to.at(places_[row], cols.begin);
            add_runs(sum, sum, from.at(row, cols.begin), cols.size());
        }
    }

    uint64_t hash_of(const T* row) const {
        constexpr uint64_t odd = 0x9e3779b97f4a7c15;
        constexpr int64_t in_word = 8 / sizeof(T);
        uint64_t sum = 0, key = 0;
        for (int64_t col = 0; col < all_.cols; col += in_word) {
            uint64_t word = 0;
            std::memcpy(&word, row + std::min(col, all_.cols - in_word), 8);
            key += odd;
            sum += (word ^ key) * (key ^ word >> 32);
        }
        return (sum ^ sum >> 32) * odd;
    }

    /// Gives each row the first that has its hash, unless more than half are firsts.
    bool find_firsts() const {
        const Scratch<uint64_t> hashes(all_.rows);
        parallel_for(all_.rows, grain_elements / all_.cols, [&](Range own) {
            for (int64_t row = own.begin; row < own.end; ++row) hashes[row] = hash_of(all_.at(row, 0));
        });
        const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(all_.rows)));
        const int64_t slots = int64_t{1} << bits;
        const Scratch<Index> table(slots);
        std::fill_n(table.data(), slots, -1);
        for (Index row = 0, firsts = 0; row < all_.rows; ++row) {
            auto slot = static_cast<int64_t>(hashes[row] >> (64 - bits));
            while (table[slot] >= 0 && hashes[table[slot]] != hashes[row]) slot = (slot + 1) & (slots - 1);
            if (table[slot] < 0 && ++firsts > all_.rows / 2) return false;
            if (table[slot] < 0) table[slot] = row;
            places_[row] = table[slot];
        }
        return true;
    }

    bool firsts_are_equal() const {
        std::atomic<bool> equal = true;
        parallel_for(all_.rows, grain_elements / all_.cols, [&](Range own) {
            for (int64_t row = own.begin; row < own.end; ++row)
                if (std::memcmp(all_.at(row, 0), all_.at(places_[row], 0), all_.cols * sizeof(T)) != 0) equal = false;
        });
        return equal;
    }

    Matrix<T> all_;
    /// One for each row, and then the number of distinct rows, or 0.
    Index* places_;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
