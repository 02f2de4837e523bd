// Training on several processes and hosts. Only programs that include this need MPI; see docs/distributed.md.
#pragma once

#include <reel/distributed/group.hpp>
#include <reel/reel.hpp>
