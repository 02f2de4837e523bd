#include <reel/core/name_scope.hpp>

#include <catch2/catch_test_macros.hpp>

#include <memory>
#include <thread>

using namespace reel;
using detail::scope_path;

TEST_CASE("name scopes nest, and own their text") {
    CHECK(scope_path().empty());
    {
        const NameScope outer(std::string("a long name, which is on the heap"));
        {
            const NameScope nothing(""), inner("/b//c/");
            CHECK(scope_path() == "a long name, which is on the heap/b/c");
        }
        CHECK(scope_path() == "a long name, which is on the heap");
    }
    CHECK(scope_path().empty());
}

TEST_CASE("a name scope belongs to its thread") {
    const NameScope scope("a");
    std::string other;
    std::thread([&] {
        const NameScope own("b");
        other = scope_path();
    }).join();
    CHECK(other == "b");
    CHECK(scope_path() == "a");
}

TEST_CASE("name scopes may end in any order") {
    auto a = std::make_unique<NameScope>("a"), b = std::make_unique<NameScope>("b");
    a.reset();
    CHECK(scope_path() == "b");
    b.reset();
    CHECK(scope_path().empty());
}
