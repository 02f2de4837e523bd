// All the losses.
#pragma once

#include <reel/ops/cross_entropy.hpp>
#include <reel/ops/nll_loss.hpp>
#include <reel/ops/probability_losses.hpp>
#include <reel/ops/regression_losses.hpp>
