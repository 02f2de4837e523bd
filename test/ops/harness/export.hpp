// reel's side of the comparison with PyTorch, written for tools/conformance/records.py.
//
// A record is one line of JSON, then the elements of each tensor that it lists, in row-major order.
#pragma once

#include "row.hpp"

namespace reel::testing {

/// The samples that are dear, or that every row needs, come at fixed places in each run of 80.
Regime regime_of(const Row& row, int64_t index, Random& random);

void write_row(std::ostream& out, const Row& row);

/// Two records: the arguments, and then what reel made of them.
void write_sample(std::ostream& out, const Row& row, uint64_t seed, int64_t index);

} // namespace reel::testing
