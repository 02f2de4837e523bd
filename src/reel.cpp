// The compiled library: the definitions of every header, built once.
#define REEL_BUILDING_LIBRARY
#include <reel/distributed/checkpoints.hpp>
#include <reel/distributed/shard.hpp>
#include <reel/io/onnx.hpp>
#include <reel/reel.hpp>

#include "c_api/tracing.hpp"
