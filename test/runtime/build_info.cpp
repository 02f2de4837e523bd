#include <reel/reel.hpp>

#include <catch2/catch_test_macros.hpp>

#include <sstream>

namespace reel::testing {
namespace {

std::string printed(const BuildInfo& info) {
    std::ostringstream out;
    out << info;
    return out.str();
}

} // namespace

TEST_CASE("build_info describes the compiled library") {
    CHECK_FALSE(build_info().header_only);
    CHECK_FALSE(build_info().architecture.empty());
}

TEST_CASE("build_info prints a warning for a build that is not optimised") {
    CHECK(printed({"avx2", true, false}) == "reel, compiled library, avx2, optimised");
    CHECK(printed({"sse2", false, true}) == "reel, header-only, sse2, NOT optimised (compile with -O2)");
}

} // namespace reel::testing
