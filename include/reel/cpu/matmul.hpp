// One matrix product, shared among threads.
#pragma once

#include <reel/cpu/dot_gemm.hpp>
#include <reel/cpu/gemm_plan.hpp>
#include <reel/cpu/gemm_slices.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
inline constexpr Arithmetic<T> arithmetic_of{false, multiply<T>, gemm_by_dots<T>};

/// The matrix in the last two axes of `view`, which `turned` swaps. A vector is a row.
template <class T>
Matrix<T> matrix_of(const View& view, bool turned = false) {
    const int row = view.rank() - 2, col = view.rank() - 1;
    const Matrix<T> matrix{view.as<T>(), row < 0 ? 1 : view.shape[row], view.shape[col],
                           row < 0 ? view.numel : view.strides[row], view.strides[col]};
    return turned ? matrix.transposed() : matrix;
}

/// Networks are seldom trained in f64, and every program would pay for compiling its kernel.
template <class T>
inline constexpr bool skips_zeros = std::is_same_v<T, float>;

template <class T>
Problem problem_of(const Product<T>& p) {
    const auto traits = [](const Matrix<T>& m) { return traits_of(m.rows, m.cols, m.row_step, m.col_step); };
    return {p.c.rows,    p.c.cols,    p.a.cols,    Lanes<T>::size,
            traits(p.c), traits(p.a), traits(p.b), p.epilogue ? p.epilogue->companions : 0};
}

/// For at most `most_threads`, and fewer if the product is small.
template <class T>
Plan plan_for(const Product<T>& p, int most_threads) {
    Problem problem = problem_of(p);
    const bool floating = !p.arithmetic->integer;
    const double additions = p.epilogue ? p.epilogue->additions * p.c.rows * p.c.cols : 0;
    const double epilogue_cycles = additions * grain_cycles / grain_elements;
    // Narrow matrices leave lanes idle, and take much longer than their size suggests.
    int threads = std::min(most_threads, threads_for(std::max(problem.least_cycles(), epilogue_cycles)));
    Plan plan = remembered_plan(problem, threads, floating);
    if (const int more = std::min(most_threads, threads_for(plan.cycles / 2)); more > threads)
        plan = remembered_plan(problem, threads = more, floating);
    plan.keeps_partial_sums = plan.cut.deep > 1;
    if (!skips_zeros<T> || !floating || problem.least_cycles() <= 4 * grain_cycles) return plan;
    problem.a.density = sampled_density(p.a, threads);
    problem.b.density = sampled_density(p.b, threads);
    Plan sparse = remembered_plan(problem, threads, plan.keeps_partial_sums);
    sparse.keeps_partial_sums = plan.keeps_partial_sums;
    return sparse;
}

/// Computes part `index` of the plan's cut.
template <class T>
[[gnu::noinline]] void run_piece(const Plan& plan, const Product<T>& whole, int index) {
    Product<T> p = plan.transposed ? whole.transposed() : whole;
    const auto [down, across, deep] = plan.cut;
    if (deep > 1) {
        p = p.within(share(p.a.cols, index, deep, 2));
    } else if (down * across > 1) {
        p = p.block(share(p.c.rows, index / across, down, 2), share(p.c.cols, index % across, across, Lanes<T>::size));
    }
    if (p.c.rows == 0 || p.c.cols == 0) return;
    if (plan.method == Method::dots) return p.arithmetic->dots(p);
    if (plan.method == Method::tiles && slices_prefer_turning(p)) p = p.transposed();
    auto gemm = goes_by_slices(p) ? gemm_by_slices<T> : gemm_by_tiles<T>;
    if constexpr (skips_zeros<T>)
        if (plan.method == Method::nonzeros) gemm = gemm_by_nonzeros<T>;
    Product<T> bare = p;
    // The sparse method finishes long runs itself, which is better where the whole part would leave the caches.
    const bool in_bands =
        plan.method == Method::nonzeros && p.c.has_dense_rows() && span_bytes(p.c) > 8 * packed_b_bytes;
    if (p.epilogue && p.epilogue->streams && !in_bands) bare.epilogue = nullptr;
    p.c.has_dense_rows() ? gemm(bare) : gemm_turned(gemm, bare);
    if (!bare.epilogue) p.finish(p.c);
}

/// Whether planning would take longer than the product's few short tiles.
template <class T>
bool is_too_small_to_plan(const Product<T>& p) {
    return (p.c.rows + 6.0) * (p.a.cols + 6.0) * (p.c.cols + Lanes<T>::size) <= 800 * Lanes<T>::size;
}

/// Whether the threads' parts of c alternate within a page. Each then fetches lines of the others, and a second pass
/// over its own part would fight for them all again.
template <class T>
bool interleaves_parts(const Plan& plan, const Matrix<T>& c) {
    const int parts = plan.transposed == (c.col_step == 1) ? plan.cut.down : plan.cut.across;
    const Matrix<T> memory = c.by_memory();
    return parts > 1 && memory.rows >= 8 * int64_t{parts} && memory.cols * sizeof(T) / parts < 4096;
}

/// For a c without gaps, and a depth above zero.
template <class T>
[[gnu::noinline]] void run_product(const Product<T>& p) {
    if (is_too_small_to_plan(p) && p.c.has_dense_rows()) return gemm_by_tiles(p);
    const Plan plan = plan_for(p, max_threads);
    const int threads = plan.cut.threads();
    if (threads == 1) return run_piece(plan, p, 0);
    const int64_t size = p.c.rows * p.c.cols;
    const Scratch<T> partial(plan.keeps_partial_sums ? threads * size : 0);
    const bool sums = plan.cut.deep > 1, finishes_later = sums || (p.epilogue && interleaves_parts(plan, p.c));
    run_parts(threads, [&](int thread) {
        Product<T> own = p;
        if (finishes_later) own.epilogue = nullptr;
        if (sums) own.c.data = partial.data() + thread * size;
        run_piece(plan, own, thread);
    });
    if (!finishes_later) return;
    // Along the memory of c, so that each thread ends with its own part.
    const Matrix<T> c = p.c.by_memory();
    parallel_for(c.rows, grain_elements / 4 / c.cols, [&](Range rows) {
        for (int64_t i = rows.begin * c.cols, end = rows.end * c.cols; sums && i < end; i += Lanes<T>::size) {
            Lanes<T> sum = 0;
            for (int part = 0; part < threads; ++part) sum = sum + Lanes<T>::load(&partial[part * size + i], end - i);
            sum.store(c.data + i, end - i);
        }
        p.finish(c.block(rows, {0, c.cols}));
    });
}

/// out = a b + bias for floating-point matrices, either of which may be turned. The bias is a contiguous row, or null.
inline void linear(const View& out, const View& a, bool turn_a, const View& b, bool turn_b, std::byte* bias,
                   const detail::Epilogue* epilogue) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Matrix<T> c = matrix_of<T>(out), row{reinterpret_cast<T*>(bias), c.rows, c.cols, 0, 1};
        run_product<T>({c, matrix_of<T>(a, turn_a), matrix_of<T>(b, turn_b), row, &arithmetic_of<T>, epilogue});
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
