// What the kernels of batch norm and group norm are told.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/base/view.hpp>

namespace reel::detail {

/// The input is laid out as [slices, rows, channels, run]. Each group of neighbouring channels in a slice has a mean
/// and a variance. For batch norm all is one slice, and each channel a group.
struct ChannelNorm {
    int64_t slices, rows, channels, run, groups;
    double eps;
    /// The statistics are given, and do not depend on the input.
    bool fixed;
    /// Only on the CPU.
    const Epilogue* epilogue = nullptr;

    /// The channels of a group, and its elements.
    int64_t width() const { return channels / groups; }
    int64_t count() const { return rows * width() * run; }
};

/// The running statistics of batch norm, before and after a batch. The counts of batches may be empty.
struct RunningUpdate {
    const View &mean, &variance, &batches, &new_mean, &new_variance, &new_batches;
    /// The share of the new batch. If it is negative, all batches have the same share.
    double momentum;
};

} // namespace reel::detail
