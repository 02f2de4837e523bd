// Seeded random programs with branches, loops, calls and draws: eager, traced, and saved and reloaded.
#include "../autograd/program.hpp"
#include "reloaded.hpp"

namespace reel::testing::programs {
namespace {

using Function = std::function<Tensors(const Tensors&)>;

/// The results of `f`, and then `orders` times the gradients of the sum of squares of what came last.
Tensors with_gradients(const Function& f, const Tensors& inputs, int orders) {
    Tensors all = f(inputs), last = all;
    for (int order = 1; order <= orders; ++order) {
        Tensor squares = sum(inputs[0]) * 0;
        for (const Tensor& x : last) squares = squares + mean(square(x));
        last = grad(squares, inputs, {.create_graph = order < orders, .allow_unused = true});
        all.insert(all.end(), last.begin(), last.end());
    }
    return all;
}

Tensors tracked_matrices() {
    Tensors all = three_matrices();
    for (Tensor& x : all) x = Variable(x);
    return all;
}

} // namespace

TEST_CASE("random programs give the same values and gradients eager, traced, and saved and reloaded") {
    for (unsigned seed = 0; seed < program_count(60); ++seed) {
        // Of the two orders of gradients, this many are part of the graph.
        const int inside = static_cast<int>(seed % 3);
        CAPTURE(seed, inside);
        const auto program = [&](bool calls) -> Function {
            return [=](const Tensors& inputs) {
                const Tensor y =
                    Program(seed, {.checkpoints = seed % 4 == 0, .control = 2, .calls = calls}).run(inputs, 8);
                if (inside != 1) return with_gradients([&](const Tensors&) { return Tensors{y}; }, inputs, inside);
                return grad(sum(sin(y)) + sum(inputs[0]), inputs, {.create_graph = true, .allow_unused = true});
            };
        };
        manual_seed(seed);
        const auto traced = trace(program(true));
        const Graph loaded = reloaded(traced.graph(tracked_matrices()));
        const Function others[] = {traced, loaded, reloaded(loaded)};
        for (int call = 0; call < 2; ++call) {
            const Tensors inputs = tracked_matrices();
            const Generator::State draws = default_generator().state();
            const Tensors expected = with_gradients(program(false), inputs, 2 - inside);
            for (const Function& other : others) {
                CAPTURE(call, &other - others);
                default_generator().set_state(draws);
                const Tensors found = with_gradients(other, inputs, 2 - inside);
                REQUIRE(found.size() == expected.size());
                for (size_t i = 0; i < found.size(); ++i) {
                    CAPTURE(i);
                    const double scale = 1 + max(abs(expected[i].detach())).item<double>();
                    REQUIRE_THAT(found[i] / scale, near(expected[i] / scale, 1e-10));
                }
            }
        }
        CHECK(traced.trace_count() == 1);
    }
}

} // namespace reel::testing::programs
