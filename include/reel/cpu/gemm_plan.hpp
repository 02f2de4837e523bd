// Chooses how to compute a matrix product: the method, the orientation and the cut among threads. Costs are rough
// cycles of a core with two vector multipliers; they only have to rank the choices.
#pragma once

#include <reel/cpu/gemm.hpp>
#include <reel/cpu/sparse_gemm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Cycles of work that are worth a thread of their own.
inline constexpr int64_t grain_cycles = 4096;

template <class T>
struct Plan {
    void (*method)(const Product<T>&) = nullptr;
    /// Computes the transposed product, which swaps the roles of a and b.
    bool transposed = false;
    /// The threads stand in a grid over the result, as oriented.
    int down = 1, across = 1;
    double cycles = std::numeric_limits<double>::infinity();

    /// One thread's part of `p`, as oriented.
    Product<T> piece(const Product<T>& whole, int index) const {
        const Product<T> p = transposed ? whole.transposed() : whole;
        if (down * across == 1) return p;
        // Where rows are neighbours in memory, threads keep to cache lines of their own.
        const int64_t row_unit = transposed && p.c.rows >= 32 * int64_t{down} ? 16 : 2;
        return p.block(share(p.c.rows, index / across, down, row_unit),
                       share(p.c.cols, index % across, across, Lanes<T>::size));
    }

    void run(const Product<T>& whole, int index) const {
        const Product<T> p = piece(whole, index);
        if (p.c.rows == 0 || p.c.cols == 0) return;
        if (p.c.has_dense_rows() || method == gemm_by_dots<T>)
            method(p);
        else
            gemm_turned(method, p);
    }
};

/// The cycles of each method for one thread's part of a product.
template <class T>
class Estimate {
public:
    Estimate(const Product<T>& p, int down, int across)
        : p_(p), rows_(down > 1 ? ceil_div(p.c.rows, down) : p.c.rows), depth_(p.a.cols) {
        const int64_t all = ceil_div(p.c.cols, Lanes<T>::size);
        vectors_ = across > 1 ? ceil_div(all, across) : all;
        cols_ = std::min<double>(p.c.cols, vectors_ * lanes);
    }

    double tiles() const {
        const double multiply = std::max(rows_, 2.0) * depth_ * std::max(vectors_, 1.5) / 2;
        const double pack_a = p_.a.has_dense_rows() ? 0 : rows_ * depth_ * turn / 2;
        const double turn_b = p_.b.has_dense_rows() ? 0 : depth_ * std::max(cols_, lanes / 2) * turn;
        return multiply + pack_a + turn_b + store();
    }

    double dots() const {
        const bool suits = cols_ <= 8 && p_.a.has_dense_rows() && p_.b.transposed().has_dense_rows();
        return suits ? std::max(rows_, 4.0) * cols_ * (std::ceil(depth_ / lanes) * 0.8 + 6) : never;
    }

    double nonzeros(double density) const {
        if (density == 1 || vectors_ < least_sparse_vectors) return never;
        const double panels = std::ceil(vectors_ / most_sparse_vectors), cuts = std::ceil(depth_ / sparse_depth);
        const double per_nonzero = std::max(vectors_ + panels, 7 * panels) * 0.56;
        const double multiply = rows_ * (depth_ * density * per_nonzero + cuts * panels * 20);
        const double pack_a = rows_ * depth_ * (3 / lanes + (p_.a.has_dense_rows() ? 0 : turn));
        const double pack_b = depth_ * cols_ * (4 / lanes + (p_.b.has_dense_rows() ? 0 : turn));
        return multiply + pack_a + pack_b * std::ceil(rows_ / sparse_block_rows) + store();
    }

    /// Fetching the operands from other cores. A result that is cut across its memory is then fetched back by the
    /// optimizer or the next elementwise op, which cut it in consecutive parts.
    double traffic(bool cut_across_memory) const {
        return (depth_ * (rows_ + cols_) * 2 + (cut_across_memory ? rows_ * cols_ * 4 : 0)) * sizeof(T) / 64;
    }

private:
    static constexpr double lanes = Lanes<T>::size, never = std::numeric_limits<double>::infinity();
    /// To transpose one element.
    static constexpr double turn = 4 / lanes;

    double store() const { return rows_ * vectors_ + (p_.c.has_dense_rows() ? 0 : rows_ * cols_ * turn + 100); }

    const Product<T>& p_;
    double rows_, cols_, depth_, vectors_;
};

/// A floor on the cycles of any dense method: multiplying, or else reading and writing.
template <class T>
double least_cycles(const Product<T>& p) {
    const double rows = p.c.rows, cols = p.c.cols, depth = p.a.cols;
    return (rows * cols * depth / 2 + 2 * (rows * depth + depth * cols + rows * cols)) / Lanes<T>::size;
}

template <class T>
int threads_for(const Product<T>& p, int64_t batch) {
    return parts_for(static_cast<int64_t>(std::min(least_cycles(p) * static_cast<double>(batch), 1e15)), grain_cycles);
}

template <class T>
Plan<T> best_plan(const Product<T>& whole, int threads) {
    const bool repays_sampling = least_cycles(whole) > 4 * grain_cycles;
    Plan<T> best;
    for (const bool transposed : {false, true}) {
        const Product<T> p = transposed ? whole.transposed() : whole;
        const double density = repays_sampling ? sampled_density(p.a) : 1;
        for (int across = 1; across <= threads; ++across) {
            const int down = across > 1 ? threads / across : threads;
            if (down * across != threads) continue;
            const Estimate<T> estimate(p, down, across);
            const double traffic = threads > 1 ? estimate.traffic((transposed ? down : across) > 1) : 0;
            const auto consider = [&](void (*method)(const Product<T>&), double cycles) {
                if (cycles + traffic < best.cycles) best = {method, transposed, down, across, cycles + traffic};
            };
            consider(gemm_by_tiles<T>, estimate.tiles());
            consider(gemm_by_dots<T>, estimate.dots());
            consider(gemm_by_nonzeros<T>, estimate.nonzeros(density));
        }
    }
    return best;
}

} // namespace REEL_ARCH
} // namespace reel::cpu
