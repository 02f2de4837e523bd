// Matrix products of any numeric dtype, over broadcast batch axes.
#pragma once

#include <reel/cpu/integer_matmul.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The products of a batch: the first, and where the others lie.
template <class T>
class Batch {
public:
    Product<T> first;
    int64_t count = 1;

    Batch(const View& out, const View& a, const View& b, const Arithmetic<T>& arithmetic) {
        const Matrix<T> left = matrix_of<T>(a), right = matrix_of<T>(b, b.rank() == 1);
        first = {{out.as<T>(), left.rows, right.cols, right.cols, 1}, left, right, {}, &arithmetic};
        const int rank = std::max(a.rank(), b.rank());
        for (int axis = rank - 3; axis >= 0; count *= out.shape[axis--]) {
            if (out.shape[axis] == 1) continue;
            const Axis next{out.shape[axis], a.broadcast_stride(axis, rank), b.broadcast_stride(axis, rank)};
            Axis& last = axes_[std::max(rank_ - 1, 0)];
            if (rank_ > 0 && next.a_step == last.a_step * last.size && next.b_step == last.b_step * last.size)
                last.size *= next.size;
            else
                axes_[rank_++] = next;
        }
    }

    Product<T> operator[](int64_t index) const {
        Product<T> p = first;
        p.c.data += index * p.c.rows * p.c.cols;
        for (int i = 0; i < rank_; index /= axes_[i++].size) {
            const int64_t position = i + 1 < rank_ ? index % axes_[i].size : index;
            p.a.data += position * axes_[i].a_step;
            p.b.data += position * axes_[i].b_step;
            if (i + 1 == rank_) break;
        }
        return p;
    }

    struct Axis {
        int64_t size, a_step, b_step;
    };
    const Axis& innermost() const { return axes_[0]; }

private:
    /// Innermost first, and merged where both operands allow.
    Axis axes_[max_rank] = {};
    int rank_ = 0;
};

/// How many elements lie from the first to the last.
template <class T>
int64_t extent_of(const Matrix<T>& m) {
    return m.at(m.rows - 1, m.cols - 1) - m.data + 1;
}

/// What a product costs beyond the plan's estimate.
inline constexpr double cycles_per_call = 100;

/// Matrices too small for tiles are multiplied side by side, one in each lane of so many vectors.
inline constexpr int abreast_vectors = 4;
inline constexpr int64_t most_abreast_extent = 160;
template <class T>
inline constexpr int64_t abreast = abreast_vectors * Lanes<T>::size;

/// Where an ordinary product has one element, `words` has `abreast` of them.
template <class T>
void multiply_abreast(const Product<Word<T>>& words) {
    using V = Lanes<T>;
    const auto p = std::bit_cast<Product<T>>(words);
    for (int64_t row = 0; row < p.c.rows; ++row)
        for (int64_t col = 0; col < p.c.cols; ++col) {
            V sums[abreast_vectors] = {0, 0, 0, 0};
            for (int64_t k = 0; k < p.a.cols; ++k) {
                const T *const a = p.a.at(row, k), *const b = p.b.at(k, col);
#pragma GCC unroll 4
                for (int v = 0; v < abreast_vectors; ++v)
                    sums[v] = multiply_add(V::load(a + v * V::size), V::load(b + v * V::size), sums[v]);
            }
#pragma GCC unroll 4
            for (int v = 0; v < abreast_vectors; ++v) sums[v].store(p.c.at(row, col) + v * V::size);
        }
}

template <class T>
using ProductFunction = void (*)(const Product<T>&);

/// The hardware does not fetch ahead of code that goes back and forth within small matrices.
template <class T>
[[gnu::noinline]] void prefetch_run(const T* first, int64_t count) {
    for (int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(first + i, 0, 2);
}

/// Turns each operand so that the batch runs along the lanes, multiplies, and turns the results back.
template <class T>
void run_abreast(const Batch<T>& batch, Range range, ProductFunction<T> multiply) {
    constexpr int64_t width = abreast<T>;
    Product<T> wide = batch.first;
    Matrix<T>* const operands[] = {&wide.a, &wide.b, &wide.c};
    const int64_t run = batch.innermost().size;
    const int64_t steps[] = {batch.innermost().a_step, batch.innermost().b_step, wide.c.rows * wide.c.cols};
    int64_t extents[3];
    T* memory = workspace_at<T>(0);
    for (int i = 0; i < 3; memory += extents[i++] * width) {
        Matrix<T>& m = *operands[i];
        extents[i] = extent_of(m);
        m = {memory, m.rows, m.cols, m.row_step * width, m.col_step * width};
    }
    for (int64_t first = range.begin, count = 0; first < range.end; first += count) {
        count = std::min({width, range.end - first, run - first % run});
        const Product<T> p = batch[first];
        T* const places[] = {p.a.data, p.b.data, p.c.data};
        for (int i = 0; i < 3; ++i) {
            const Matrix<T> apart{places[i], extents[i], count, 1, steps[i]};
            const Matrix<T> together{operands[i]->data, extents[i], count, width, 1};
            if (first % run + 3 * width <= run && steps[i] <= most_abreast_extent)
                prefetch_run(places[i] + 2 * width * steps[i], width * steps[i]);
            if (i == 2) multiply(wide);
            i == 2 ? copy_matrix(apart, together) : copy_matrix(together, apart);
        }
    }
}

/// For each product, in the plan's units.
template <class T>
double cycles_abreast(const Batch<T>& batch) {
    constexpr int64_t lanes = Lanes<T>::size;
    const Product<T>& p = batch.first;
    double cycles = 0;
    for (const int64_t extent : {extent_of(p.a), extent_of(p.b), extent_of(p.c)}) {
        if (extent > most_abreast_extent) return std::numeric_limits<double>::infinity();
        cycles += round_up(extent, lanes) * 6.0 / lanes;
    }
    const double products = p.c.rows * p.c.cols * (p.a.cols + 1) * abreast_vectors * 1.5;
    return cycles + (products + 2 * cycles_per_call) / std::min(batch.innermost().size, abreast<T>);
}

template <class T>
void run_in_turn(const Batch<T>& batch, Range range, const Plan& plan) {
    constexpr int64_t most_prefetched = (16 << 10) / sizeof(T), least_uncached = (512 << 10) / sizeof(T);
    const int64_t a = extent_of(batch.first.a), b = extent_of(batch.first.b), c = extent_of(batch.first.c);
    const bool prefetches = a + b + c <= 3 * most_prefetched && (a + b + c) * range.size() > 8 * least_uncached;
    const int64_t ahead = 1 + most_prefetched / 4 / (a + b + c);
    for (int64_t index = range.begin; index < range.end; ++index) {
        if (prefetches && index + ahead < range.end) {
            const Product<T> next = batch[index + ahead];
            prefetch_run(next.a.data, a);
            prefetch_run(next.b.data, b);
            prefetch_run(next.c.data, c);
        }
        run_piece(plan, batch[index], 0);
    }
}

template <class T>
void run_batch(const Batch<T>& batch, ProductFunction<T> multiply_abreast) {
    const Product<T>& first = batch.first;
    if (batch.count == 1) return run_product(first);
    const Plan plan = plan_for(first, 1);
    const double in_turn = plan.cycles + cycles_per_call, together = cycles_abreast(batch);
    const bool tiny = together < in_turn;
    const int threads = threads_for(std::min(in_turn, together) * batch.count);
    // Threads take whole matrices, but share those that are left over if they are large.
    const int64_t whole = batch.count - (tiny || threads_for(plan.cycles) == 1 ? 0 : batch.count % threads);
    if (whole > 0)
        run_parts(threads, [&](int thread) {
            const Range range = share(whole, thread, threads);
            tiny ? run_abreast(batch, range, multiply_abreast) : run_in_turn(batch, range, plan);
        });
    for (int64_t index = whole; index < batch.count; ++index) run_product(batch[index]);
}

/// out = a b for a contiguous `out` and a depth above zero. A vector is a row on the left, a column on the right.
REEL_ON_DEMAND void matmul(const View& out, const View& a, const View& b) {
    if (out.dtype == u8) {
        const Contiguous left(a, i32), right(b, i32);
        const Scratch<std::byte> widened(out.numel * size_of(i32));
        const View result(out.shape, i32, widened.data());
        matmul(result, {a.shape, i32, left.as<std::byte>()}, {b.shape, i32, right.as<std::byte>()});
        return copy(out, result);
    }
    const auto run = [&]<class T>(T) { run_batch(Batch<Word<T>>(out, a, b, arithmetic_of<T>), multiply_abreast<T>); };
    if (is_floating(out.dtype)) return detail::with_floating_type(out.dtype, run);
    out.dtype == i64 ? run(uint64_t{}) : run(uint32_t{});
}

} // namespace REEL_ARCH
} // namespace reel::cpu
