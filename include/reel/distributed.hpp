// Training on several processes and hosts. Only programs that include this need MPI; see docs/distributed.md.
#pragma once

#include <reel/distributed/alone.hpp>
#include <reel/distributed/combined.hpp>
#include <reel/distributed/data_parallel.hpp>
#include <reel/distributed/group.hpp>
#include <reel/distributed/link.hpp>
#include <reel/distributed/shard.hpp>
#include <reel/reel.hpp>
