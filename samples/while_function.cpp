// A function with a loop, called from another graph, which runs as a partial run. while_function.c does the same in C.
#include <reel/reel.hpp>

using namespace reel;

namespace {

Tensor int32(int value) { return tensor(value, i32); }

/// while (a < b) a += 3; return a + c
Tensor climb(Tensor a, Tensor b, Tensor c) {
    return while_loop([&](Tensor now) { return now < b; }, [](Tensor now) { return now + 3; }, a) + c;
}

} // namespace

int main() {
    // A graph is traced for its arguments' shapes and dtypes. Their values do not matter.
    const Tensor any = int32(0);
    const Graph function =
        trace(climb, {.name = "climb", .inputs = {"a", "b", "c"}, .outputs = {"sum"}}).graph(any, any, any);
    const auto call = [&](Tensor x) { return function(int32(2), int32(10), x); };
    const Graph host = trace(call, {.name = "host", .inputs = {"x"}, .outputs = {"result"}}).graph(any);
    std::cout << function << "\n\n" << host << "\n\n";

    // The loop's passes are decided on each run.
    for (const auto& [a, b] : {std::pair{2, 11}, {2, 12}, {-7, 3000}, {5, 5}, {9, -1}})
        std::cout << "climb(" << a << ", " << b << ", 3) = " << function(int32(a), int32(b), int32(3))[0].item<int>()
                  << '\n';

    const PartialRun run(host, {"x"}, {"result"});
    run.run({{"x", int32(3)}});
    std::cout << "a partial run of host that feeds 3 gives\n"
              << run.run({}, {"result"}).at("result").item<int>() << '\n';
}
