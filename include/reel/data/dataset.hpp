#pragma once

#include <reel/data/batch.hpp>
#include <reel/data/buckets.hpp>
#include <reel/data/cache.hpp>
#include <reel/data/cursor.hpp>
#include <reel/data/enumerate.hpp>
#include <reel/data/filter.hpp>
#include <reel/data/interleave.hpp>
#include <reel/data/map.hpp>
#include <reel/data/padded_batch.hpp>
#include <reel/data/prefetch_to.hpp>
#include <reel/data/sample.hpp>
#include <reel/data/subset.hpp>
#include <reel/data/window.hpp>
#include <reel/data/zip.hpp>

namespace reel::data {

/// A lazy sequence of elements of N tensors each, with tf.data's names and meanings. Nothing runs until it is iterated,
/// and each iteration starts from the top. One component iterates as a Tensor, several as a tuple, and those of a
/// `Dataset<by_name>` as Features. A stage's function takes one Tensor for each component, or the Features.
template <size_t N>
class Dataset {
    static_assert(N > 0, "an element has at least one component");
    using Stages = detail::Ref<detail::pipeline::Source>;
    template <class F>
    using Result = detail::pipeline::ResultOf<N, F>;

public:
    explicit Dataset(Stages source) : source_(std::move(source)) {}
    // There is no move, so that no handle is ever empty.
    Dataset(const Dataset&) = default;
    Dataset& operator=(const Dataset&) = default;

    /// `function` returns a Tensor, a tuple or pair of any number of them, or Features.
    template <class F>
    [[nodiscard]] auto map(F function) const {
        using namespace detail::pipeline;
        return Dataset<count_components<Result<F>>()>(mapped(source_, mapping_of<N>(std::move(function))));
    }
    template <class F>
    [[nodiscard]] auto map(F function, const MapOptions& options) const {
        using namespace detail::pipeline;
        return Dataset<count_components<Result<F>>()>(
            mapped_in_parallel(source_, mapping_of<N>(std::move(function)), options));
    }

    /// `predicate` returns a bool, or a tensor of one.
    template <class F>
    [[nodiscard]] Dataset filter(F predicate) const {
        return Dataset(filtered(source_, detail::pipeline::erased_number<bool, N>(std::move(predicate))));
    }

    /// `function` returns a dataset; their elements follow one another.
    template <class F>
    [[nodiscard]] auto flat_map(F function) const {
        return expand("flat_map", std::move(function), {.cycle_length = 1});
    }
    /// The same, with several of the datasets taking turns.
    template <class F>
    [[nodiscard]] auto interleave(F function, const InterleaveOptions& options = {}) const {
        return expand("interleave", std::move(function), options);
    }

    /// Draws each element from a buffer of the next `buffer_size`. Only a buffer that holds them all shuffles evenly.
    [[nodiscard]] Dataset shuffle(int64_t buffer_size, const ShuffleOptions& options = {}) const {
        return Dataset(shuffled(source_, buffer_size, options));
    }

    /// Stacks `size` elements along a new first axis. The last batch may be short.
    [[nodiscard]] Dataset batch(int64_t size, BatchOptions options = {}) const {
        return Dataset(batched(source_, size, options));
    }
    /// The same, after padding the elements at their ends to one shape.
    [[nodiscard]] Dataset padded_batch(int64_t size, const PaddingOptions& options = {}) const {
        return Dataset(padded(source_, size, options));
    }
    /// Padded batches of elements whose first components are of about the same length. Bucket i holds the lengths from
    /// `boundaries[i - 1]` up to but not including `boundaries[i]`, and comes out when it has `sizes[i]` elements.
    [[nodiscard]] Dataset bucket_by_sequence_length(const std::vector<int64_t>& boundaries,
                                                    const std::vector<int64_t>& sizes,
                                                    const BucketOptions& options = {}) const {
        return Dataset(bucketed(source_, {}, boundaries, sizes, options));
    }
    /// The same, with a function that gives an element's length.
    template <class F>
        requires(!std::convertible_to<F, std::vector<int64_t>>)
    [[nodiscard]] Dataset bucket_by_sequence_length(F length, const std::vector<int64_t>& boundaries,
                                                    const std::vector<int64_t>& sizes,
                                                    const BucketOptions& options = {}) const {
        const auto erased = detail::pipeline::erased_number<int64_t, N>(std::move(length));
        return Dataset(bucketed(source_, erased, boundaries, sizes, options));
    }
    /// The rows of each element.
    [[nodiscard]] Dataset unbatch() const { return Dataset(unbatched(source_)); }
    /// Window k stacks the elements k * shift + j * stride, for j below `size`.
    [[nodiscard]] Dataset window(int64_t size, const WindowOptions& options = {}) const {
        return Dataset(windowed(source_, size, options));
    }

    /// `count` passes one after the other; without a count, or with a negative one, for ever.
    [[nodiscard]] Dataset repeat(int64_t count = infinite) const { return Dataset(repeated(source_, count)); }
    [[nodiscard]] Dataset concatenate(const Dataset& other) const {
        const Stages both[] = {source_, other.source_};
        return Dataset(detail::pipeline::concatenated(both));
    }
    /// Puts an i64 scalar that counts from `start` before the other components. Among features it is "index".
    [[nodiscard]] auto enumerate(int64_t start = 0) const {
        return Dataset<N + (N != by_name)>(enumerated(source_, start));
    }

    /// At most the first `count` elements; with a negative count, all.
    [[nodiscard]] Dataset take(int64_t count) const { return Dataset(taken(source_, count)); }
    /// All but the first `count` elements; with a negative count, none.
    [[nodiscard]] Dataset skip(int64_t count) const { return Dataset(skipped(source_, count)); }
    [[nodiscard]] Dataset take(std::floating_point auto count) const {
        return take(detail::pipeline::count_from("take", count));
    }
    [[nodiscard]] Dataset skip(std::floating_point auto count) const {
        return skip(detail::pipeline::count_from("skip", count));
    }
    /// The elements at the positions index, index + count, ... Earlier shuffles keep one order, so shards never
    /// overlap.
    [[nodiscard]] Dataset shard(int64_t count, int64_t index) const { return Dataset(sharded(source_, count, index)); }
    /// The first elements and the rest: an integer is their number, and a floating-point number their share. Earlier
    /// shuffles keep one order, so the parts never overlap.
    template <detail::Number T>
    [[nodiscard]] std::pair<Dataset, Dataset> split(T first) const {
        const auto parts = std::is_floating_point_v<T> ? split_by(source_, static_cast<double>(first))
                                                       : split_at(source_, static_cast<int64_t>(first));
        return {Dataset(parts[0]), Dataset(parts[1])};
    }

    /// Keeps the elements in memory, once a pass has come to the end.
    [[nodiscard]] Dataset cache() const { return Dataset(cached(source_)); }
    /// Makes up to `count` elements ahead, in the background.
    [[nodiscard]] Dataset prefetch(int64_t count = autotune) const { return Dataset(prefetched(source_, count)); }
    /// The same, and moves them to `device`. The copies to a GPU overlap its kernels.
    [[nodiscard]] Dataset prefetch_to(Device device, int64_t count = autotune) const {
        return Dataset(prefetched_to(source_, device, count));
    }

    /// Sets `state = function(state, components...)` for each element, and gives the last state.
    template <class State, class F>
    [[nodiscard]] State reduce(State state, F function) const {
        using namespace detail::pipeline;
        if (source_->endless) detail::fail("reduce", "the dataset is endless; take a part of it first");
        const Traversal pass(source_, Purpose::pass);
        for (Element element; pass.next(element);) state = call_with<N>(function, element, std::move(state));
        return state;
    }

    /// The number of elements, `infinite` or `unknown`, found without iterating.
    int64_t cardinality() const { return source_->cardinality; }
    /// As the first 16 elements show it. A size is -1 if it differs among them, or is that of a batch that may be
    /// short.
    [[nodiscard]] ElementSpec element_spec() const {
        return observed_spec(source_, detail::pipeline::OpenBatch::if_short);
    }

    /// For checkpoints between passes: the orders and draws of the passes to come. A cursor also has a place in one.
    template <class Archive>
    void exchange(Archive& archive) const {
        detail::pipeline::exchange_passes(archive, source_);
    }

    Iterator<N> begin() const {
        using namespace detail::pipeline;
        return Iterator<N>(std::make_unique<Traversal>(source_, Purpose::pass));
    }
    std::default_sentinel_t end() const { return {}; }
    [[nodiscard]] Cursor<N> cursor() const { return Cursor<N>(*this); }

    /// For the authors of stages.
    const Stages& source() const { return source_; }

private:
    template <class F>
    auto expand(const char* name, F function, const InterleaveOptions& options) const {
        static_assert(requires(Result<F> result) { result.source(); }, "the function must return a dataset");
        const auto stages_of = [](const Result<F>& dataset) { return dataset.source(); };
        const auto erased = detail::pipeline::erased<Stages, N>(std::move(function), stages_of);
        return Result<F>(interleaved(name, source_, erased, options));
    }

    Stages source_;
};

} // namespace reel::data

namespace reel::detail::pipeline {

template <size_t N>
std::vector<Ref<Source>> sources_of(const std::vector<data::Dataset<N>>& datasets) {
    std::vector<Ref<Source>> sources(datasets.size());
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = datasets[i].source();
    return sources;
}

} // namespace reel::detail::pipeline

namespace reel::data {

/// The components of all side by side, until the shortest ends.
template <size_t... N>
    requires(sizeof...(N) > 0)
[[nodiscard]] auto zip(const Dataset<N>&... datasets) {
    constexpr bool named = ((N == by_name) || ...);
    static_assert(((named == (N == by_name)) && ...), "zip: all datasets must be by name, or none");
    const detail::Ref<detail::pipeline::Source> inputs[] = {datasets.source()...};
    return Dataset<(named ? by_name : (N + ...))>(detail::pipeline::zipped(inputs, named));
}

template <size_t N>
[[nodiscard]] Dataset<N> concatenate(const std::vector<Dataset<N>>& datasets) {
    return Dataset<N>(concatenated(detail::pipeline::sources_of(datasets)));
}
template <size_t N>
[[nodiscard]] Dataset<N> concatenate(std::initializer_list<Dataset<N>> datasets) {
    return concatenate(std::vector(datasets));
}

/// Takes each element from one of the datasets, chosen at random.
template <size_t N>
[[nodiscard]] Dataset<N> sample_from_datasets(const std::vector<Dataset<N>>& datasets,
                                              const SampleOptions& options = {}) {
    return Dataset<N>(sampled(detail::pipeline::sources_of(datasets), options));
}
template <size_t N>
[[nodiscard]] Dataset<N> sample_from_datasets(std::initializer_list<Dataset<N>> datasets,
                                              const SampleOptions& options = {}) {
    return sample_from_datasets(std::vector(datasets), options);
}

} // namespace reel::data
