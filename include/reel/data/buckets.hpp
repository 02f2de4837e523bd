// Batches of elements of about the same length.
#pragma once

#include <reel/data/padded_batch.hpp>
#include <reel/data/typed.hpp>

namespace reel::data {

struct BucketOptions {
    /// As for `padded_batch`.
    std::vector<Shape> shapes = {};
    std::vector<Scalar> values = {};
    bool drop_remainder = false;
    /// Pads to one less than the bucket's upper boundary: the axes that `shapes` leaves open, or else the first.
    bool pad_to_bucket_boundary = false;
    /// Batches as `batch` does.
    bool no_padding = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

/// Without a function, an element's length is the first size of its first component.
Ref<Source> bucketed(const Ref<Source>& input, const Ref<Function<int64_t>>& length,
                     const std::vector<int64_t>& boundaries, const std::vector<int64_t>& sizes,
                     const data::BucketOptions& options);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
namespace reel::detail::pipeline {

template <class Options>
struct Buckets final : Stream {
    struct Settings {
        Ref<Function<int64_t>> length;
        std::vector<int64_t> boundaries, sizes;
        Options options;
    };
    static constexpr const char* name = "bucket_by_sequence_length";

    StreamPtr input;
    const Settings& settings;
    std::vector<LeanVector<Element>> buckets;

    Buckets(StreamPtr stream, const Settings& given)
        : input(std::move(stream)), settings(given), buckets(given.sizes.size()) {}

    size_t bucket_of(Element element) const {
        if (!settings.length && component_of(element, 0).rank() == 0)
            fail(name, "the first component is a scalar, which has no length; give a function for the length");
        const int64_t length = settings.length ? (*settings.length)(element) : component_of(element, 0).size(0);
        const std::vector<int64_t>& bounds = settings.boundaries;
        const size_t bucket = std::upper_bound(bounds.begin(), bounds.end(), length) - bounds.begin();
        if (settings.options.pad_to_bucket_boundary && bucket == bounds.size())
            fail(name, "the length ", length, " is not below the last boundary, so there is no boundary to pad it to");
        return bucket;
    }

    Element emptied(size_t bucket) {
        const LeanVector<Element> elements = std::exchange(buckets[bucket], {});
        const Options& options = settings.options;
        const bool to_boundary = options.pad_to_bucket_boundary && bucket < settings.boundaries.size();
        const Padding<Options> padding{name, options, to_boundary ? settings.boundaries[bucket] - 1 : -1};
        return batch_of(elements, true, [&](size_t index) {
            return options.no_padding ? stack_component(name, elements, index) : padding(elements, index);
        });
    }

    bool advance(Element& element) override {
        while (input->next(element)) {
            const size_t bucket = bucket_of(element);
            buckets[bucket].push_back(std::move(element));
            if (std::ssize(buckets[bucket]) >= settings.sizes[bucket]) return element = emptied(bucket), true;
        }
        for (size_t bucket = 0; bucket < buckets.size() && !settings.options.drop_remainder; ++bucket)
            if (!buckets[bucket].empty()) return element = emptied(bucket), true;
        return false;
    }
    void exchange(Archive& archive) override {
        for (LeanVector<Element>& bucket : buckets) archive.elements(bucket);
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Buckets)
REEL_OP(Ref<Source>) bucketed(const Ref<Source>& input, const Ref<Function<int64_t>>& length,
                              const std::vector<int64_t>& boundaries, const std::vector<int64_t>& sizes,
                              const data::BucketOptions& options) {
    using Pass = Buckets<data::BucketOptions>;
    if (sizes.size() != boundaries.size() + 1)
        fail(Pass::name, boundaries.size(), " boundaries make ", boundaries.size() + 1, " buckets, but there are ",
             sizes.size(), " batch sizes");
    for (const int64_t size : sizes) require_positive(Pass::name, "a batch size", size);
    for (size_t i = 1; i < boundaries.size(); ++i)
        if (boundaries[i] <= boundaries[i - 1])
            fail(Pass::name, "the boundaries must rise, but ", boundaries[i], " follows ", boundaries[i - 1]);
    const int64_t cardinality = input->cardinality == data::infinite ? data::infinite : data::unknown;
    const Pass::Settings settings{length, boundaries, sizes, options};
    return new_stage(Pass::name, sizes.size(), {&input, 1}, cardinality,
                     [settings](const Source& stage, const Context& context) {
                         return new Pass(stage.inputs[0]->open(context.for_deciding_input()), settings);
                     });
}
REEL_END_OPS(Buckets)

} // namespace reel::detail::pipeline
#endif
