// A dataset's elements as plain lists.
#pragma once

#include "../support/matchers.hpp"

#include <algorithm>

namespace reel::testing {

using Values = std::vector<int64_t>;
using Elements = std::vector<Values>;
inline constexpr int64_t huge = INT64_MAX;

/// Of a dataset or a cursor.
template <class Range>
Elements elements_of(Range&& range) {
    Elements elements;
    for (const Tensor& x : range) elements.push_back(x.to_vector<int64_t>());
    return elements;
}

template <class Range>
Values values_of(Range&& range) {
    Values values;
    for (const Values& element : elements_of(range)) values.insert(values.end(), element.begin(), element.end());
    return values;
}

inline Values sorted(Values values) {
    std::ranges::sort(values);
    return values;
}

inline Values up_to(int64_t stop) { return arange(stop).to_vector<int64_t>(); }

/// A map function that throws on one value.
inline auto throwing_on(int bad) {
    return [bad](Tensor i) { return i.item<int>() == bad ? throw std::domain_error("bad") : i; };
}

/// Each element's sum, and -1 for each error.
inline Values outcomes_of(data::Cursor<1>& cursor, size_t most = SIZE_MAX) {
    Values outcomes;
    while (outcomes.size() < most) {
        try {
            const auto x = cursor.next();
            if (!x) break;
            outcomes.push_back(sum(*x).item<int64_t>());
        } catch (const std::exception&) {
            outcomes.push_back(-1);
        }
    }
    return outcomes;
}

inline Values outcomes_of(const data::Dataset<1>& dataset) {
    data::Cursor cursor(dataset);
    return outcomes_of(cursor);
}

} // namespace reel::testing
