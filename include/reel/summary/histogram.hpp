// A tensor as a histogram summary.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/cpu/histogram.hpp>
#include <reel/summary/log.hpp>

namespace reel::detail::board {

inline constexpr Kind histogram_kind{"summary::histogram", "histogram"};

REEL_ON_DEMAND cpu::Histogram histogram_of(const Tensor& x) {
    require_readable(histogram_kind.op, x);
    const bool needs_f64 = x.dtype() == f64 || x.dtype() == i64 || x.dtype() == i32;
    Tensor values = x.detach().to(Device::cpu()).to(needs_f64 ? f64 : f32);
    // The order of the elements does not matter.
    if (!values.layout().dense()) values = contiguous(values);
    return with_floating_type(values.dtype(),
                              [&]<class T>(T) { return cpu::histogram(values.layout().as<T>(), values.numel()); });
}

/// A maximum that lies on an edge would get a bucket of no width, which the Histograms tab may leave out when it
/// rounds. So the bin before takes it.
REEL_ON_DEMAND void close_last_bin(cpu::Histogram& histogram) {
    int last = cpu::Histogram::bins - 1;
    while (last > 0 && histogram.counts[last] == 0) --last;
    if (last > 0 && histogram.edge(last) == histogram.max)
        histogram.counts[last - 1] += std::exchange(histogram.counts[last], 0);
}

/// Joins bins to buckets that are narrow where the numbers crowd, so that the quantiles which TensorBoard takes from
/// them stay sharp beside an outlier.
REEL_ON_DEMAND void write_buckets(Message& message, const cpu::Histogram& histogram) {
    constexpr int widest = 16, shares = 64;
    std::string limits, counts;
    const auto add_bucket = [&](double limit, double count) {
        limits.append(reinterpret_cast<const char*>(&limit), sizeof limit);
        counts.append(reinterpret_cast<const char*>(&count), sizeof count);
    };
    int64_t in_bucket = histogram.counts[0], left = histogram.count - in_bucket;
    for (int bin = 1, start = 0; left > 0; left -= histogram.counts[bin++]) {
        const int64_t together = in_bucket + histogram.counts[bin];
        if (together > 0 && (bin - start >= widest || together > histogram.count / shares)) {
            add_bucket(histogram.edge(bin), static_cast<double>(std::exchange(in_bucket, 0)));
            start = bin;
        }
        in_bucket += histogram.counts[bin];
    }
    add_bucket(histogram.max, static_cast<double>(in_bucket));
    message.bytes(field::Histogram::bucket_limit, limits);
    message.bytes(field::Histogram::bucket, counts);
}

template <class Log>
void add_histogram(Log& log, std::string_view tag, int64_t step, const Tensor& x) {
    if (x.numel() == 0) return log.require_open(histogram_kind.op);
    cpu::Histogram histogram = histogram_of<Log>(x);
    if (histogram.count < x.numel())
        log.notice(histogram_kind, tag,
                   joined("has ", x.numel() - histogram.count, " NaN or infinite values among ", x.numel(), " at step ",
                          step, "; such values are left out, and this is said only once"));
    if (histogram.count == 0) return;
    close_last_bin<Log>(histogram);
    log.add(histogram_kind, tag, step, [&](Message& value) {
        value.nested(field::Value::histo, [&] {
            value.real(field::Histogram::min, histogram.min);
            value.real(field::Histogram::max, histogram.max);
            value.real(field::Histogram::num, static_cast<double>(histogram.count));
            value.real(field::Histogram::sum, histogram.sum);
            value.real(field::Histogram::sum_squares, histogram.sum_of_squares);
            write_buckets<Log>(value, histogram);
        });
    });
}

} // namespace reel::detail::board
