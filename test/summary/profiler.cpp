#include "../io/files.hpp"

#include <reel/autograd/custom_gradient.hpp>
#include <reel/data/dataset.hpp>
#include <reel/data/range.hpp>
#include <reel/graph/control.hpp>
#include <reel/graph/trace.hpp>
#include <reel/nn/activations.hpp>
#include <reel/nn/dense.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>
#include <reel/optim/sgd.hpp>
#include <reel/summary/profiler.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <iostream>
#include <thread>

using namespace reel;
using Catch::Matchers::ContainsSubstring;
using summary::Phase;
using summary::Profile;
using summary::Profiler;

namespace {

void train(int steps) {
    const nn::Sequential model{nn::Dense(4, 8), nn::Tanh(), nn::Dense(8, 1)};
    optim::SGD sgd(model.parameters());
    const Tensor x = ones({16, 4});
    for (int step = 0; step < steps; ++step) sgd.minimize(sum(model(x)));
}

int64_t calls_in(const Profile& profile, Phase phase, const std::string& scope) {
    int64_t calls = 0;
    for (const Profile::Row& row : profile.rows) calls += row.phase == phase && row.scope == scope ? row.calls : 0;
    return calls;
}

/// Checks that the slices nest, and gives their names.
std::vector<std::string> slices_in(const std::filesystem::path& path) {
    std::vector<std::string> names;
    std::vector<int64_t> ends;
    const auto trace = nlohmann::json::parse(read_file(path));
    for (const auto& event : trace.at("traceEvents")) {
        if (event.at("ph") != "X") continue;
        const int64_t start = std::llround(event.at("ts").get<double>() * 1000),
                      end = start + std::llround(event.at("dur").get<double>() * 1000);
        while (!ends.empty() && ends.back() <= start) ends.pop_back();
        REQUIRE((start <= end && (ends.empty() || end <= ends.back())));
        ends.push_back(end);
        names.push_back(event.at("name"));
    }
    return names;
}

std::string written_to(std::ostream& stream, const std::function<void()>& f) {
    const std::ostringstream text;
    std::streambuf* const before = stream.rdbuf(text.rdbuf());
    f();
    stream.rdbuf(before);
    return text.str();
}

} // namespace

TEST_CASE("a profile has calls and memory by op, phase and scope, and no time twice") {
    Profiler profiler;
    train(3);
    const Profile profile = profiler.stop();
    train(1);
    CHECK(profile.total(Phase::forward, "linear").calls == 6);
    CHECK(profile.total(Phase::backward, "linear").calls == 6);
    CHECK(profile.total(Phase::backward, "(tape)").calls == 3);
    CHECK(profile.total(Phase::optimizer, "SGD").calls == 3);
    CHECK(profile.total(Phase::forward, "tanh").bytes == 1536);
    CHECK(profile.total(Phase::backward, "tanh").bytes <= 1536);
    CHECK(calls_in(profile, Phase::forward, "1") == 3);
    CHECK(calls_in(profile, Phase::backward, "1") == 3);
    double seconds = 0;
    for (const Profile::Row& row : profile.rows) {
        CHECK(row.seconds >= 0);
        seconds += row.seconds;
    }
    CHECK((seconds > 0 && seconds <= profile.seconds));
}

TEST_CASE("a traced step shows its kernels under their scopes, and its tracing apart") {
    const TemporaryFolder folder;
    const nn::Sequential model{nn::Dense(4, 8), nn::Tanh(), nn::Dense(8, 1)};
    optim::SGD sgd(model.parameters());
    const auto step = trace([&](const Tensor& x) { sgd.minimize(sum(model(x))); });
    const Tensor x = ones({16, 4});
    Profiler profiler({.trace = folder / "trace.json"});
    const NameScope scope("train");
    for (int i = 0; i < 3; ++i) step(x);
    const Profile profile = profiler.stop();
    CHECK(profile.total(Phase::tracing, "record").calls == 1);
    CHECK(profile.total(Phase::traced, "(graph)").calls == 3);
    CHECK(profile.total(Phase::traced, "SGD").calls == 0);
    CHECK(profile.total(Phase::forward).calls + profile.total(Phase::backward).calls == 0);
    // Which kernels there are depends on the fusions.
    CHECK(std::ranges::any_of(profile.rows, [](const Profile::Row& row) {
        return row.phase == Phase::traced && row.calls == 3 && row.scope.starts_with("train/");
    }));
    CHECK(std::ranges::count(slices_in(folder / "trace.json"), "graph") == 3);
    CHECK_THROWS_WITH(trace([] { const Profiler inside; })(), ContainsSubstring("start it outside"));
}

TEST_CASE("the kernels of loops and named functions have their scopes") {
    const auto inner = trace("inner", [](const Tensor& x) {
        const NameScope scope("product");
        return matmul(x, x);
    });
    const auto outer = trace([&](const Tensor& i, const Tensor& x) {
        const NameScope scope("loop");
        return while_loop([](const Tensor& n, const Tensor&) { return n < 3; },
                          [&](const Tensor& n, const Tensor& y) { return std::tuple{n + 1, inner(y)}; }, i, x);
    });
    Profiler profiler;
    outer(tensor(0), ones({2, 2}));
    const Profile profile = profiler.stop();
    CHECK(profile.total(Phase::traced, "while_loop").calls == 1);
    CHECK(calls_in(profile, Phase::traced, "loop/product") == 3);
    CHECK(profile.total(Phase::traced, "matmul").bytes == 48);
}

TEST_CASE("views and ops in place take no memory, and the peak has what was freed") {
    Tensor x = ones(1'000'000);
    Profiler profiler;
    x += x.size(0);
    static_cast<void>(reshape(x, {-1, 2}));
    static_cast<void>(x * x);
    x = {};
    const Profile profile = profiler.stop();
    CHECK(profile.total(Phase::forward, "mul").bytes == 4'000'000);
    CHECK(profile.total(Phase::forward).bytes < 4'001'000);
    CHECK(profile.peak_bytes >= 8'000'000);
}

TEST_CASE("a dataset's work is time spent waiting for data") {
    const auto slow = data::range(3).map([](const Tensor& i) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        return i * 2;
    });
    for (const int ahead : {0, 2}) {
        Profiler profiler;
        for (const Tensor& i : slow.prefetch(ahead)) static_cast<void>(i + i);
        const Profile profile = profiler.stop();
        CHECK(profile.total(Phase::data, "next").calls == 4);
        CHECK(profile.total(Phase::data).seconds >= (ahead == 0 ? 0.006 : 0));
        CHECK(profile.total(Phase::forward, "mul").calls == 0);
        CHECK(profile.total(Phase::forward, "add").calls == 3);
    }
}

TEST_CASE("at its end a profiler prints, and writes a trace in which any name stays text") {
    const TemporaryFolder folder;
    const std::string odd = "a\"b\\c\n\x01 é", printed = written_to(std::cout, [&] {
                                                   const Profiler profiler({.trace = folder / "trace.json"});
                                                   train(1);
                                                   const NameScope scope(odd), broken("\xff");
                                                   static_cast<void>(ones(2) * 2);
                                               });
    CHECK_THAT(printed, ContainsSubstring("linear  forward") && ContainsSubstring("optimizer"));
    const std::vector<std::string> names = slices_in(folder / "trace.json");
    for (const std::string& name : std::vector<std::string>{"linear", "backward", "SGD", "2", odd})
        CHECK(std::ranges::count(names, name) > 0);
    CHECK(folder.file_count() == 1);
}

TEST_CASE("a long run keeps a bounded timeline and bounded rows, and whole totals") {
    const TemporaryFolder folder;
    const Tensor x = ones(1);
    Profiler profiler({.trace = folder / "trace.json", .max_events = 101});
    for (int step = 0; step < 12'000; ++step) {
        const NameScope scope(std::to_string(step));
        static_cast<void>(x * x);
    }
    const Profile profile = profiler.stop();
    CHECK(profile.total(Phase::forward, "mul").calls == 12'000);
    CHECK(profile.rows.size() <= 10'001);
    CHECK(profile.dropped_events == 24'000 - 101);
    CHECK(slices_in(folder / "trace.json").size() == 101);
    CHECK_THAT(detail::joined(profile), ContainsSubstring("raise max_events") && ContainsSubstring(" more)"));
}

TEST_CASE("a profiler outlasts errors, and starts and stops inside any scopes") {
    auto older = std::make_unique<NameScope>("older");
    Profiler profiler;
    const Tensor x = ones(2);
    CHECK_THROWS_AS(x + ones(3), Error);
    older.reset();
    const Variable w(x);
    const auto failing = [](const Tensor&, const Tensor&) -> std::vector<Tensor> { throw Error("no"); };
    CHECK_THROWS_AS(sum(detail::attach_gradient(std::string("mine"), x, {w}, failing, false)).backward(), Error);
    const NameScope newer("newer");
    static_cast<void>(x * x);
    const Profile profile = profiler.stop();
    CHECK(calls_in(profile, Phase::forward, "older") > 0);
    CHECK(calls_in(profile, Phase::backward, "older") == 0);
    CHECK(calls_in(profile, Phase::forward, "newer") == 1);
    CHECK(profile.total(Phase::backward, "mine").calls == 1);
}

TEST_CASE("a profiler's refusals") {
    const TemporaryFolder folder;
    CHECK_THROWS_WITH(Profiler({.trace = folder / "no" / "trace.json"}), ContainsSubstring("cannot create"));
    CHECK_THROWS_WITH(Profiler({.max_events = -1}), ContainsSubstring("max_events"));

    write_file(folder / "trace.json", "old");
    Profiler profiler({.trace = folder / "trace.json"});
    CHECK_THROWS_WITH(Profiler(), ContainsSubstring("already"));
    std::thread([&] { CHECK_THROWS_WITH(profiler.stop(), ContainsSubstring("same thread")); }).join();
    train(1);
    {
        const FileSizeLimit full_disk(100);
        CHECK_THROWS_WITH(profiler.stop(), ContainsSubstring("cannot write"));
    }
    CHECK(profiler.stop().total(Phase::optimizer).calls == 1);
    CHECK(read_file(folder / "trace.json") == "old");
}
