#pragma once

#include <reel/data/traversal.hpp>
#include <reel/data/typed.hpp>

#include <iterator>

namespace reel::data {

/// What range-for uses: one pass over a dataset of N components. It keeps the dataset's stages alive, so the dataset
/// may be a temporary. `Elements` is a pointer to something with `next(element)`.
template <size_t N, class Elements = std::unique_ptr<detail::pipeline::Traversal>>
class Iterator {
public:
    /// A Tensor, a tuple of N of them, or Features.
    using value_type = detail::pipeline::Value<N>;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Elements elements) : elements_(std::move(elements)) { ++*this; }

    /// A copy, which is cheap. It is const so that `auto&` binds to it too.
    const value_type operator*() const { return *operator->(); }
    const value_type* operator->() const {
        if (!elements_) detail::fail("dataset", "the iterator is at the end; compare it with end() before reading");
        return &value_;
    }

    /// An error surfaces at its element's place, and the next increment goes on after it.
    Iterator& operator++() {
        // Dropped first, so that the next element can have this one's memory while it is still in the cache.
        value_ = {};
        detail::pipeline::Element element;
        if (elements_ && elements_->next(element))
            value_ = detail::pipeline::value_from<N>(element);
        else
            elements_ = nullptr;
        return *this;
    }
    void operator++(int) { ++*this; }

    bool operator==(std::default_sentinel_t) const { return !elements_; }

private:
    Elements elements_;
    value_type value_;
};

} // namespace reel::data
