// All mathematical functions of each element.
#pragma once

#include <reel/ops/division.hpp>
#include <reel/ops/error_function.hpp>
#include <reel/ops/exponential.hpp>
#include <reel/ops/lerp.hpp>
#include <reel/ops/power.hpp>
#include <reel/ops/rounding.hpp>
#include <reel/ops/trigonometry.hpp>
