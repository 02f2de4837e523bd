// Chooses how to compute a matrix product: the method, the orientation and the cut among threads. Costs are rough
// cycles of a core with two vector multipliers; they only have to rank the choices.
#pragma once

#include <reel/cpu/sparse_gemm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Cycles of work that are worth a thread of their own.
inline constexpr int64_t grain_cycles = 4096;

inline int threads_for(double cycles) { return parts_for(static_cast<int64_t>(std::min(cycles, 1e15)), grain_cycles); }

/// What the plan needs to know of one matrix.
struct Traits {
    bool dense_rows, dense_cols;
    /// Rows follow each other in memory, so the ops before and after have shared it among threads by rows.
    bool row_major;
    /// The share of nonzeros in 32nds, or 1 if it was not sampled.
    double density = 1;

    Traits transposed() const { return {dense_cols, dense_rows, !row_major, density}; }
};

[[gnu::noinline]] inline Traits traits_of(int64_t rows, int64_t cols, int64_t row_step, int64_t col_step) {
    return {col_step == 1 || cols == 1, row_step == 1 || rows == 1, cols == 1 || (rows > 1 && row_step >= col_step)};
}

/// c [rows, cols] = a [rows, depth] b [depth, cols]
struct Problem {
    int64_t rows, cols, depth, lanes;
    Traits c, a, b;
    /// Of an epilogue.
    int companions = 0;

    Problem transposed() const {
        return {cols, rows, depth, lanes, c.transposed(), b.transposed(), a.transposed(), companions};
    }

    /// A floor for any dense method: multiplying, reading and writing.
    double least_cycles() const {
        const double m = rows, n = cols, k = depth;
        return (m * n * k / 2 + 2 * (m * k + k * n + m * n)) / lanes;
    }
};

enum class Method : std::uint8_t { tiles, dots, nonzeros };

/// Into how many parts threads cut the rows, the columns and the depth. Parts of the depth are summed afterwards.
struct Cut {
    int down = 1, across = 1, deep = 1;
    int threads() const { return down * across * deep; }
};

struct Plan {
    Method method = Method::tiles;
    /// Computes the transposed product, which swaps the roles of a and b. The cut refers to that one.
    bool transposed = false;
    Cut cut;
    double cycles = std::numeric_limits<double>::infinity();
    /// Whether to take memory for them. It follows from the shapes alone, so that a loop's memory does not vary with
    /// its data.
    bool keeps_partial_sums = false;
};

/// The cycles of one thread's part.
class Estimate {
public:
    Estimate(const Problem& p, Cut cut)
        : p_(p), cut_(cut), lanes_(p.lanes), turn_(4 / lanes_), rows_(part(p.rows, cut.down)),
          depth_(part(p.depth, cut.deep)), vectors_(part(std::ceil(p.cols / lanes_), cut.across)),
          cols_(std::min<double>(p.cols, vectors_ * lanes_)) {}

    double tiles() const {
        const double multiply = std::max(rows_ * std::max(vectors_, 1.5), 4.0) * depth_ / 2;
        const double pack_a = p_.a.dense_rows ? 0 : rows_ * depth_ * turn_ / 4;
        const double turn_b = p_.b.dense_rows ? 0 : turning(depth_, cols_);
        const double count = std::ceil(rows_ / tile_rows) * std::ceil(vectors_ / tile_vectors);
        return multiply + count * cycles_per_tile + pack_a + turn_b + store();
    }

    double dots() const {
        if (cols_ > 8 || !p_.a.dense_rows || !p_.b.dense_cols) return never;
        return (rows_ + 2) * cols_ * (std::ceil(depth_ / lanes_) * 0.8 + 3.5);
    }

    double nonzeros() const {
        if (p_.a.density == 1 || vectors_ < least_sparse_vectors) return never;
        const double panels = std::ceil(vectors_ / most_sparse_vectors), cuts = std::ceil(depth_ / sparse_depth);
        // The more nonzeros there are, the more of their loads two rows share.
        const double per_load = sparse_rows > 1 ? 0.56 - 0.08 * p_.a.density : 0.56;
        const double per_nonzero = std::max(vectors_ + panels, 7 * panels) * per_load;
        const double multiply = rows_ * (depth_ * p_.a.density * per_nonzero + cuts * panels * 20);
        const double pack_a = rows_ * depth_ * (3 / lanes_ + (p_.a.dense_rows ? 0 : turn_));
        const double pack_b = depth_ * cols_ * (4 / lanes_ + (p_.b.dense_rows ? 0 : turn_));
        return multiply + pack_a + pack_b * std::ceil(rows_ / sparse_block_rows) + store();
    }

    /// Moving data between cores, which is dear. Every op cuts a tensor into consecutive parts of its memory, so a
    /// thread has a matrix's part at hand only if the product is cut along that matrix's outer axis alone.
    double traffic() const {
        const int threads = cut_.threads();
        if (threads == 1) return 0;
        const auto foreign = [&](double elements, int outer_parts) {
            return outer_parts == threads ? 0 : elements * (threads - 1) / threads;
        };
        // After a cut of the depth, the epilogue follows the sum, which is cut well.
        const double results = rows_ * cols_ * (cut_.deep > 1 ? 1 : 1 + p_.companions);
        const double elements = foreign(rows_ * depth_, p_.a.row_major ? cut_.down : cut_.deep) +
                                foreign(depth_ * cols_, p_.b.row_major ? cut_.deep : cut_.across) +
                                foreign(results, p_.c.row_major ? cut_.down : cut_.across);
        return elements / lanes_ * cycles_per_foreign_vector + (cut_.deep > 1 ? cycles_per_fork : 0);
    }

private:
    static constexpr double never = std::numeric_limits<double>::infinity(), cycles_per_fork = 512,
                            cycles_per_tile = 25;
    static constexpr double cycles_per_foreign_vector = sizeof(Lanes<float>) / 4.0;

    static double part(double count, int parts) { return parts > 1 ? std::ceil(count / parts) : count; }
    /// A part of a square of vectors takes nearly as long as a whole one.
    double turning(double rows, double cols) const { return std::max(rows, lanes_) * std::max(cols, lanes_) * turn_; }
    /// Turning a result that has left the cache costs a trip through memory as well.
    double store() const {
        const double vectors = rows_ * vectors_;
        return vectors + (p_.c.dense_rows ? 0 : turning(rows_, cols_) * (vectors > 8192 ? 4 : 1) + 100);
    }

    const Problem& p_;
    Cut cut_;
    /// `turn_` is the cost of transposing one element.
    double lanes_, turn_, rows_, depth_, vectors_, cols_;
};

[[gnu::noinline]] inline Plan best_plan(const Problem& problem, int threads, bool may_cut_depth) {
    Plan best;
    for (const bool transposed : {false, true}) {
        const Problem p = transposed ? problem.transposed() : problem;
        const auto consider = [&](Cut cut) {
            const Estimate estimate(p, cut);
            const double traffic = estimate.traffic();
            for (const auto& [method, cycles] : {std::pair{Method::tiles, estimate.tiles()},
                                                 {Method::dots, estimate.dots()},
                                                 {Method::nonzeros, estimate.nonzeros()}})
                if (cycles + traffic < best.cycles) best = {method, transposed, cut, cycles + traffic};
        };
        for (int across = 1; across <= threads; ++across)
            if (threads % across == 0) consider({.down = threads / across, .across = across});
        if (threads > 1 && may_cut_depth && p.depth >= 16 * int64_t{threads}) consider({.deep = threads});
    }
    return best;
}

/// The same plan. A loop meets the same problems again, and planning takes as long as a small product.
[[gnu::noinline]] inline Plan remembered_plan(const Problem& p, int threads, bool may_cut_depth) {
    struct Entry {
        uint64_t key[4] = {};
        Plan plan;
    };
    // On the heap, because a library that dlopen loads gets little thread-local storage.
    static constinit thread_local Entry* entries = nullptr;
    struct Owner {
        ~Owner() { delete[] std::exchange(entries, nullptr); }
    };
    if (!entries) {
        static thread_local const Owner owner;
        entries = new Entry[64];
    }
    uint64_t rest = (p.companions << 12 | threads) << 8 | p.lanes << 1 | int{may_cut_depth};
    for (const Traits& t : {p.c, p.a, p.b})
        rest = rest << 9 | static_cast<int>(t.density * 32) << 3 | t.dense_rows << 2 | t.dense_cols << 1 | +t.row_major;
    const uint64_t key[] = {static_cast<uint64_t>(p.rows), static_cast<uint64_t>(p.cols),
                            static_cast<uint64_t>(p.depth), rest};
    uint64_t hash = 0;
    for (const uint64_t word : key) hash = (hash + word) * 0x9E3779B97F4A7C15;
    Entry& entry = entries[hash >> 58];
    if (std::memcmp(entry.key, key, sizeof key) != 0) {
        std::memcpy(entry.key, key, sizeof key);
        entry.plan = best_plan(p, threads, may_cut_depth);
    }
    return entry.plan;
}

} // namespace REEL_ARCH
} // namespace reel::cpu
