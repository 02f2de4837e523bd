#pragma once

#include <reel/data/source.hpp>

#include <iterator>
#include <tuple>

namespace reel::data {

/// One pass over a dataset of N components. It keeps the dataset's stages alive, so the dataset may be a temporary.
template <size_t N>
class Iterator {
    template <size_t... I>
    static auto value_of(const Tensor* components, std::index_sequence<I...>) {
        if constexpr (N == 1)
            return components[0];
        else
            return std::tuple{components[I]...};
    }

public:
    /// A Tensor, or a tuple of N of them.
    using value_type = decltype(value_of(nullptr, std::make_index_sequence<N>()));
    using difference_type = std::ptrdiff_t;

    explicit Iterator(detail::Ref<detail::pipeline::Source> source)
        : source_(std::move(source)), stream_(source_->open()) {
        ++*this;
    }

    /// A copy, which is cheap. It is const so that `auto&` binds to it too.
    const value_type operator*() const { return *operator->(); }
    const value_type* operator->() const {
        if (!stream_) detail::fail("dataset", "the iterator is at the end; compare it with end() before reading");
        return &value_;
    }

    /// An error surfaces at its element's place, and the next increment goes on after it.
    Iterator& operator++() {
        // Dropped first, so that the next element can have this one's memory while it is still in the cache.
        value_ = {};
        Tensor components[N];
        if (stream_ && detail::pipeline::next_components(*stream_, components))
            value_ = value_of(components, std::make_index_sequence<N>());
        else
            stream_.reset();
        return *this;
    }
    void operator++(int) { ++*this; }

    bool operator==(std::default_sentinel_t) const { return !stream_; }

private:
    detail::Ref<detail::pipeline::Source> source_;
    std::unique_ptr<detail::pipeline::Stream> stream_;
    value_type value_;
};

} // namespace reel::data
