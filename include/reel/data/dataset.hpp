#pragma once

#include <reel/data/batch.hpp>
#include <reel/data/iterator.hpp>
#include <reel/data/map.hpp>
#include <reel/data/repeat.hpp>
#include <reel/data/shuffle.hpp>
#include <reel/data/take.hpp>

namespace reel::data {

/// A lazy sequence of elements of N tensors each, with tf.data's names and meanings. Nothing runs until it is iterated,
/// and each iteration starts from the top. One component iterates as a Tensor, several as a tuple.
template <size_t N>
class Dataset {
    static_assert(N > 0, "an element has at least one component");

public:
    explicit Dataset(detail::Ref<detail::pipeline::Source> source) : source_(std::move(source)) {}
    // There is no move, so that no handle is ever empty.
    Dataset(const Dataset&) = default;
    Dataset& operator=(const Dataset&) = default;

    /// Draws each element from a buffer of the next `buffer_size`. Only a buffer that holds them all shuffles evenly.
    [[nodiscard]] Dataset shuffle(int64_t buffer_size, const ShuffleOptions& options = {}) const {
        return Dataset(detail::pipeline::shuffled(source_, buffer_size, options));
    }

    /// Stacks `size` elements along a new first axis. The last batch may be short.
    [[nodiscard]] Dataset batch(int64_t size, BatchOptions options = {}) const {
        return Dataset(detail::pipeline::batched(source_, size, options));
    }

    /// `function` takes the N components and returns a Tensor, or a tuple or pair of any number of them.
    template <class F>
    [[nodiscard]] auto map(F function) const {
        using namespace detail::pipeline;
        using Typed = MappingOf<F, std::make_index_sequence<N>>;
        return Dataset<Typed::result_count>(mapped(source_, std::unique_ptr<Mapping>(new Typed(std::move(function)))));
    }

    /// `count` passes one after the other; without a count, or with a negative one, for ever.
    [[nodiscard]] Dataset repeat(int64_t count = infinite) const {
        return Dataset(detail::pipeline::repeated(source_, count));
    }

    /// At most the first `count` elements; with a negative count, all.
    [[nodiscard]] Dataset take(int64_t count) const { return Dataset(detail::pipeline::taken(source_, count)); }

    /// The number of elements, `infinite` or `unknown`, found without iterating.
    int64_t cardinality() const { return source_->cardinality(); }

    Iterator<N> begin() const { return Iterator<N>(source_); }
    std::default_sentinel_t end() const { return {}; }

private:
    detail::Ref<detail::pipeline::Source> source_;
};

} // namespace reel::data
