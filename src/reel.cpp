// The compiled library: the definitions of every header, built once.
#define REEL_BUILDING_LIBRARY
#include <reel/reel.hpp>
