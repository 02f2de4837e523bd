// Every way in which a Catch2 program can end, for test_run_tests.py.
#include <catch2/catch_test_macros.hpp>

#include <csignal>
#include <cstdlib>

TEST_CASE("passes") {
    SECTION("once") { SUCCEED(); }
    SECTION("twice") { SUCCEED(); }
}
TEST_CASE("fails") { FAIL("the wrong answer"); }
TEST_CASE("skips") { SKIP("no data here"); }
TEST_CASE("aborts") { std::abort(); }
TEST_CASE("is killed") { std::raise(SIGKILL); }
TEST_CASE("quits") { std::_Exit(0); }
TEST_CASE("aborts at exit") { std::atexit(std::abort); }
