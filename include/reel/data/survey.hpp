// The counts and ranges of a dataset, from one pass.
#pragma once

#include <reel/cpu/walk.hpp>
#include <reel/data/spec.hpp>
#include <reel/data/stacking.hpp>

namespace reel::detail::pipeline {

/// `Wide` holds any i64 exactly.
template <class Wide>
struct ValueRange {
    Wide least = INFINITY, most = -INFINITY, total = 0;
    /// Of numbers, and of NaNs.
    int64_t count = 0, nans = 0;

    void add(const View& view) {
        const cpu::Contiguous elements(view, working_dtype(view.dtype));
        with_type(working_dtype(view.dtype), [&]<class T>(T) {
            const T* const values = elements.as<T>();
            T low = std::numeric_limits<T>::max(), high = std::numeric_limits<T>::lowest();
            if constexpr (std::is_floating_point_v<T>) high = -(low = INFINITY);
            std::conditional_t<sizeof(T) == 1, int64_t, double> sum = 0;
            int64_t numbers = 0;
            for (int64_t i = 0; i < view.numel; ++i) {
                if (std::is_floating_point_v<T> && std::isnan(values[i])) continue;
                low = std::min(low, values[i]);
                high = std::max(high, values[i]);
                sum += values[i];
                ++numbers;
            }
            nans += view.numel - numbers;
            if (numbers == 0) return;
            least = std::min<Wide>(least, low);
            most = std::max<Wide>(most, high);
            total += sum;
            count += numbers;
        });
    }
};

/// Whether a dataset of unknown length could go on for ever.
inline bool may_be_endless(const Source& stage) {
    if (stage.cardinality != data::unknown) return stage.cardinality == data::infinite;
    bool endless = stage.generates && stage.inputs.empty();
    for (const Ref<Source>& input : stage.inputs) endless = endless || may_be_endless(*input);
    return endless;
}

/// A template only so that other programs do not compile it.
template <class Wide = long double>
struct Survey {
    int64_t elements = 0, samples = 0;
    /// False if the pass was stopped early.
    bool complete = true;
    Element first;
    data::ElementSpec spec;
    std::vector<ValueRange<Wide>> ranges;

    Survey(const Ref<Source>& source, std::optional<int64_t> limit) {
        constexpr int64_t limit_if_endless = 10'000;
        if (!limit && may_be_endless(*source)) limit = limit_if_endless;
        const Traversal look(source, Purpose::look);
        for (Element element; look.next(element); ++elements) {
            if (!limit && look.plan.met_endless) limit = limit_if_endless;
            if (limit && samples >= *limit) {
                complete = false;
                return;
            }
            if (!first.record) first = element;
            widen("describe", spec, element, OpenBatch::always);
            ranges.resize(element.size());
            for (size_t i = 0; i < element.size(); ++i)
                ranges[i].add(readable(component_of(element, matching_index("describe", first, i, element))).layout());
            samples += std::max<int64_t>(element.batching().samples, 1);
        }
    }
};

} // namespace reel::detail::pipeline
