// What the attention kernels are made of. A block owns `tile` rows of one matrix, keeps their sums in registers, and
// streams the rows of the other side through shared memory. Sixteen threads side by side share each of their rows.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/attention.hpp>
#include <reel/cuda/launch.hpp>
#include <reel/cuda/threefry.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(attention_types,
    /// [batch, heads, rows, cols]
    struct Heads {
        void* data;
        int64_t steps[4], rows, cols;
        /// Its rows can be read in whole packs of 16 bytes.
        bool packed;
    };
    struct AttentionArguments {
        Heads query, key, value, result, mask, upstream, query_gradient, key_gradient, value_gradient;
        /// The means are, for each query, the product of its result and its upstream.
        void *statistics, *means;
        int64_t heads, matrices;
        double scale, kept_factor;
        uint64_t random_key;
        uint32_t drop_below;
        bool causal, additive;
    };
);
// clang-format on

inline constexpr const char* attention_tiles_source = R"cuda(
#define UNROLL _Pragma("unroll")

// Waits for the copies that `stage` started, too.
INLINE void barrier() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

template <class T> INLINE void start_copy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(uint32_t(__cvta_generic_to_shared(to))), "l"(from) : "memory");
#else
    *reinterpret_cast<Pack<T, 16 / sizeof(T)>*>(to) = *reinterpret_cast<const Pack<T, 16 / sizeof(T)>*>(from);
#endif
}

// As AttentionSettings says.
inline __device__ __noinline__ bool is_dropped(uint64_t stream, uint32_t below, int64_t query, int64_t key) {
    const uint64_t words = random_bits(stream, uint64_t(key / 2) << 32 | uint32_t(query));
    return uint32_t(words >> key % 2 * 32) < below;
}

// Rows are padded to `width` with zeros. A thread has `rows` of the block's own.
template <class T, int tile, int width, int rows> struct Tiles {
    static constexpr int bands = tile / rows, threads = 16 * bands, cols = tile / 16, features = width / 16;
    static constexpr int pack = 16 / sizeof(T), run = features % pack == 0 ? pack : features % 2 == 0 ? 2 : 1;
    // Steps that spread a warp's reads and writes over the banks.
    static constexpr int step = width + pack, weights_step = tile + 16;
    using Scores = T[rows][cols];
    using Sums = T[rows][features];

    const AttentionArguments& a;
    const int64_t matrix, batch, head;
    const int band = threadIdx.x / 16, lane = threadIdx.x % 16;

    INLINE Tiles(const AttentionArguments& arguments)
        : a(arguments), matrix(blockIdx.x % uint32_t(a.matrices)), batch(uint32_t(matrix) / uint32_t(a.heads)),
          head(matrix - batch * a.heads) {}

    INLINE int row(int r) const { return band + r * bands; }
    INLINE int col(int c) const { return lane + c * 16; }
    INLINE int feature(int f) const { return (lane + f / run * 16) * run + f % run; }
    // The tile of weights follows the last of the others.
    INLINE static T* shared(int index) { return reinterpret_cast<T*>(dynamic_shared) + index * tile * step; }

    template <class U = T> INLINE U* at(const Heads& x, int64_t i, int64_t j) const {
        return static_cast<U*>(x.data) + (batch * x.steps[0] + head * x.steps[1] + i * x.steps[2] + j * x.steps[3]);
    }
    INLINE T* statistics(int which) const { return static_cast<T*>(a.statistics) + (2 * matrix + which) * a.query.rows; }

    // The rows are there after the next `barrier`.
    INLINE void stage(T* to, const Heads& x, int64_t first) const {
        const T* const from = at(x, first, 0);
        const int height = int(minimum<int64_t>(x.rows - first, tile)), length = int(x.cols);
        if (x.packed) {
            UNROLL for (int n = 0; n < tile * width / pack; n += threads) {
                const int i = (n + threadIdx.x) / (width / pack), j = (n + threadIdx.x) % (width / pack) * pack;
                if (i < height && j < length) start_copy(to + i * step + j, from + i * x.steps[2] + j);
                else if (i < tile) *reinterpret_cast<Pack<T, pack>*>(to + i * step + j) = {};
            }
        } else {
            _Pragma("unroll 4") for (int n = threadIdx.x; n < tile * width; n += threads) {
                const int i = n / width, j = n % width;
                to[i * step + j] = i < height && j < length ? from[i * x.steps[2] + j * x.steps[3]] : T(0);
            }
        }
    }

    // scores = own other^T
    INLINE void dots(Scores& scores, const T* own, const T* other) const {
        UNROLL for (int r = 0; r < rows; ++r) UNROLL for (int c = 0; c < cols; ++c) scores[r][c] = 0;
        _Pragma("unroll 4") for (int j = 0; j < width; j += pack) {
            Pack<T, pack> right[cols];
            UNROLL for (int c = 0; c < cols; ++c) right[c] = *reinterpret_cast<const Pack<T, pack>*>(other + col(c) * step + j);
            UNROLL for (int r = 0; r < rows; ++r) {
                const auto left = *reinterpret_cast<const Pack<T, pack>*>(own + row(r) * step + j);
                UNROLL for (int k = 0; k < pack; ++k)
                    UNROLL for (int c = 0; c < cols; ++c) scores[r][c] = fma(left.at[k], right[c].at[k], scores[r][c]);
            }
        }
    }

    // The threads of a row hand each other their weights through `to`.
    INLINE void share(T* to, const Scores& weights) const {
        UNROLL for (int r = 0; r < rows; ++r) UNROLL for (int c = 0; c < cols; ++c) to[row(r) * weights_step + col(c)] = weights[r][c];
        __syncwarp();
    }

    // sums += weights other
    INLINE void mix(Sums& sums, const T* weights, const T* other) const {
        _Pragma("unroll 4") for (int i = 0; i < tile; i += pack) {
            Pack<T, run> right[pack][features / run];
            UNROLL for (int k = 0; k < pack; ++k) UNROLL for (int f = 0; f < features; f += run)
                right[k][f / run] = *reinterpret_cast<const Pack<T, run>*>(other + (i + k) * step + feature(f));
            UNROLL for (int r = 0; r < rows; ++r) {
                const auto left = *reinterpret_cast<const Pack<T, pack>*>(weights + row(r) * weights_step + i);
                UNROLL for (int k = 0; k < pack; ++k) UNROLL for (int f = 0; f < features; ++f)
                    sums[r][f] = fma(left.at[k], right[k][f / run].at[f % run], sums[r][f]);
            }
        }
    }

    INLINE void write(const Heads& x, int64_t first, const Sums& sums) const {
        UNROLL for (int r = 0; r < rows; ++r) UNROLL for (int f = 0; f < features; ++f)
            if (first + row(r) < x.rows && feature(f) < x.cols) *at(x, first + row(r), feature(f)) = sums[r][f];
    }

    // Calls `f(r, c, query, key)`, counting from the tile's first. With `turned`, the block's own rows are keys.
    template <bool turned, class F> INLINE void each_score(F f) const {
        UNROLL for (int r = 0; r < rows; ++r) UNROLL for (int c = 0; c < cols; ++c)
            f(r, c, turned ? col(c) : row(r), turned ? row(r) : col(c));
    }

    // Scales and masks the scores.
    template <bool turned> INLINE void finish(Scores& scores, int64_t first_query, int64_t first_key) const {
        const T scale = T(a.scale), unseen = -infinity<T>();
        const int queries = int(minimum<int64_t>(a.query.rows - first_query, tile)),
                  keys = int(minimum<int64_t>(a.key.rows - first_key, tile));
        const bool diagonal = a.causal && first_query == first_key;
        // Both passes must round alike, which a product that the compiler may or may not fuse with a sum would not.
        const auto add = [&](auto term) {
            each_score<turned>([&](int r, int c, int query, int key) {
                const int64_t i = first_query + minimum(query, queries - 1), j = first_key + minimum(key, keys - 1);
                scores[r][c] = fma(scores[r][c], scale, term(i, j));
            });
        };
        if (!a.mask.data) add([](int64_t, int64_t) { return T(0); });
        else if (a.additive) add([&](int64_t i, int64_t j) { return *at(a.mask, i, j); });
        else add([&](int64_t i, int64_t j) { return *at<bool>(a.mask, i, j) ? T(0) : unseen; });
        if (diagonal || queries < tile || keys < tile)
            each_score<turned>([&](int r, int c, int query, int key) {
                if (query >= queries || key >= keys || (diagonal && key > query)) scores[r][c] = unseen;
            });
    }

    INLINE T dropout_factor(uint64_t stream, int64_t query, int64_t key) const {
        return is_dropped(stream, a.drop_below, query, key) ? T(0) : T(a.kept_factor);
    }

    // Causal work grows with the query, so the last come first.
    INLINE int64_t first_query() const { return int64_t((gridDim.x - 1 - blockIdx.x) / uint32_t(a.matrices)) * tile; }
    INLINE int64_t keys_seen_from(int64_t first_query) const {
        return a.causal ? minimum(a.key.rows, minimum(a.query.rows, first_query + tile)) : a.key.rows;
    }
};
)cuda";

inline Heads heads_of(const View& x) {
    const int64_t pack = 16 / size_of(x.dtype);
    bool packed = x.strides[3] == 1 && x.shape[3] % pack == 0 && std::bit_cast<uintptr_t>(x.data) % 16 == 0;
    for (int axis = 0; axis < 3; ++axis) packed = packed && x.strides[axis] % pack == 0;
    return {x.data, {x.strides[0], x.strides[1], x.strides[2], x.strides[3]}, x.shape[2], x.shape[3], packed};
}

/// The constants of `Tiles` for a kernel that keeps `staged` tiles of rows.
struct AttentionTiling {
    int64_t width, tile = 64, rows = 0, shared_bytes = 0;

    AttentionTiling(int64_t features, const View& like, int staged) : width(round_up(features, 32)) {
        const int64_t size = size_of(like.dtype), limit = one_for<Context>(like.device).shared_bytes;
        // 32 registers for each set of sums leave enough for the products.
        const int64_t most_rows = std::min(32 / size, 2048 / (width * size));
        for (; tile >= 16; tile /= 2) {
            shared_bytes = tile * (staged * (width * size + 16) + (tile + 16) * size);
            rows = std::min<int64_t>(std::bit_floor(static_cast<uint64_t>(most_rows)), tile / 8);
            if (shared_bytes <= limit && 16 * tile <= 256 * rows) return;
        }
        rows = 0;
    }

    bool fits() const { return rows > 0; }
};

} // namespace reel::cuda

#endif
