// Datasets whose elements come from users' functions.
#pragma once

#include <reel/data/range.hpp>

#include <functional>

namespace reel {
namespace detail::pipeline {

/// `next` gives false at the end. Each pass calls a copy of it.
Ref<Source> generated(const std::function<bool(Element&)>& next);

} // namespace detail::pipeline

namespace data {

/// Calls `next()`, which returns a std::optional of an element, until that is empty. Each pass starts with a fresh copy
/// of `next`, so keep its position in captures by value. Elements may differ in shape.
template <std::copy_constructible F>
[[nodiscard]] auto from_generator(F next) {
    using namespace detail::pipeline;
    using Result = std::invoke_result_t<F&>;
    static_assert(
        requires(Result result) { result.has_value(); },
        "from_generator: the function must return a std::optional, which is empty at the end");
    return Dataset<count_components<typename Result::value_type>()>(
        generated([next = std::move(next)](Element& element) mutable {
            Result result = next();
            if (!result) return false;
            element = element_from("from_generator", *std::move(result));
            return true;
        }));
}

/// Element i is `element_at(i)`, for i in [0, size). To shuffle it all cheaply, shuffle a `range` and map that.
template <std::invocable<int64_t> F>
[[nodiscard]] auto from_source(int64_t size, F element_at, const MapOptions& options = {}) {
    if (size < 0) detail::fail("from_source", "the size must not be negative, as ", size, " is");
    return range(size).map([f = std::move(element_at)](const Tensor& i) mutable { return f(i.item<int64_t>()); },
                           options);
}

/// The same for an object with `size()` and `operator[]`, which is moved or copied in.
template <class Items>
    requires requires(Items& items) { items[items.size()]; }
[[nodiscard]] auto from_source(Items items, const MapOptions& options = {}) {
    const auto size = static_cast<int64_t>(items.size());
    return from_source(size, [items = std::move(items)](int64_t i) mutable { return items[i]; }, options);
}

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/data/draw_scope.hpp>

namespace reel::detail::pipeline {

REEL_ON_DEMAND struct Generate final : Stream {
    std::function<bool(Element&)> generate;
    uint64_t key;
    int64_t calls = 0;
    bool ended = false;

    Generate(std::function<bool(Element&)> next, uint64_t pass_key) : generate(std::move(next)), key(pass_key) {}
    bool advance(Element& element) override {
        if (ended) return false;
        const DrawScope draws(key, calls++);
        ended = !generate(element);
        return !ended;
    }
    /// A function's state cannot be saved, so its calls are made again.
    void exchange(Archive& archive) override {
        int64_t saved = calls;
        archive.number(saved);
        for (Element dropped; calls < saved && !ended;) {
            try {
                advance(dropped);
            } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the saved pass has met it
            }
        }
    }
};

REEL_BEGIN_OPS(Generate)
REEL_OP(Ref<Source>) generated(const std::function<bool(Element&)>& next) {
    const auto start = [next](const Source&, const Context& context) { return new Generate(next, context.key); };
    const Ref<Source> stage = new_stage("from_generator", {}, {}, data::unknown, start);
    stage->generates = true;
    return drawing(stage, Draws::order);
}
REEL_END_OPS(Generate)

} // namespace reel::detail::pipeline
#endif
