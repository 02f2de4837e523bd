// What must hold of every row, whatever PyTorch says. Each check throws a Violation at the first case that fails.
#pragma once

#include "row.hpp"

namespace reel::testing {

struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void check_first_gradients(const Row& row);
void check_second_gradients(const Row& row);
void check_gradient_paths(const Row& row);
void check_layouts(const Row& row);
void check_threads(const Row& row);
void check_inputs_unchanged(const Row& row);

inline constexpr void (*property_checks[])(const Row&) = {check_first_gradients, check_second_gradients,
                                                          check_gradient_paths,  check_layouts,
                                                          check_threads,         check_inputs_unchanged};

std::string text_of(const Sample& sample);

/// Runs `check` on up to `count` samples that reel accepts, and returns how many it found.
int for_samples(const Row& row, const Regime& regime, int count, const std::function<void(Sample&)>& check);

/// Within `tolerance` times one more than the typical expected size plus the element's; with none, exactly equal.
void require_near(const std::string& what, const Tensors& actual, const Tensors& expected, double tolerance);

} // namespace reel::testing
