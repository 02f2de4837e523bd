// Prints nanoseconds for one small op. peers/libtorch_op_cost.cpp is its twin.
#include "op_cost.hpp"

#include <reel/reel.hpp>

int main() { report_op_costs(reel::ones({16}), reel::randn({16}), reel::Variable(reel::randn({16}))); }
