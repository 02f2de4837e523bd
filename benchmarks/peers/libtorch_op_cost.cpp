#include "../op_cost.hpp"

#include <torch/torch.h>

int main() { report_op_costs(torch::ones({16}), torch::randn({16}), torch::randn({16}, torch::requires_grad())); }
