// `Lanes`, one vector register of numbers, and the elementwise functions of Tensor under the same names. They are
// templates, so a program pays only for parsing those that it does not use.
#pragma once

#include <reel/cpu/lanes/across.hpp>
#include <reel/cpu/lanes/activations.hpp>
#include <reel/cpu/lanes/basic.hpp>
#include <reel/cpu/lanes/division.hpp>
#include <reel/cpu/lanes/error_function.hpp>
#include <reel/cpu/lanes/exponential.hpp>
#include <reel/cpu/lanes/logarithm.hpp>
#include <reel/cpu/lanes/power.hpp>
#include <reel/cpu/lanes/rounding.hpp>
#include <reel/cpu/lanes/spellings.hpp>
#include <reel/cpu/lanes/trigonometry.hpp>
