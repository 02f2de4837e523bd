#include "../support/matchers.hpp"
#include "events.hpp"

using namespace reel;
using events::listing_of;

TEST_CASE("a traced step logs what an eager one does") {
    const TemporaryFolder folder;
    for (const bool traces : {false, true}) {
        const summary::Writer log(folder / (traces ? "traced" : "eager"));
        const nn::Dense model(2, 1);
        for (const Variable& parameter : model.parameters()) parameter.assign(ones(parameter.shape()));
        optim::SGD sgd(model.parameters(), {.lr = 0.125});
        summary::Collection all;
        all.parameters(model);
        const auto step = [&](Tensor x, Tensor number) {
            const NameScope scope("train");
            const Tensor loss = sum(model(x));
            sgd.minimize(loss);
            log.scalar("loss", loss);
            log.image("x", transpose(x, 0, 1), number);
            log.text("note", "the same");
            log.embedding("x", x, number, {.classes = argmax(x, 1)});
            cond(number % 2 == 0, [&] { log.write(all, number); }, [] {});
        };
        const auto traced = trace(step);
        for (int i = 0; i < 3; ++i) {
            log.set_step(10 + i);
            const Tensor x = reshape(arange(6), {3, 2}) / 8 * i;
            traces ? traced(x, tensor(i)) : step(x, tensor(i));
        }
        CHECK(traced.trace_count() == traces);
    }
    const auto eager = events::points_in(folder / "eager"), traced = events::points_in(folder / "traced");
    REQUIRE(eager.size() == 17);
    REQUIRE(listing_of(folder / "traced") == listing_of(folder / "eager"));
    for (size_t i = 0; i < eager.size(); ++i) CHECK(traced[i].value == eager[i].value);
    for (const auto& file : std::filesystem::directory_iterator(folder / "eager/embeddings"))
        CHECK(read_file(folder / "traced/embeddings" / file.path().filename()) == read_file(file));
}

TEST_CASE("a trace takes its step from state, and logs in every pass of a loop") {
    const TemporaryFolder folder;
    summary::Writer log(folder.path());
    const nn::Buffer count(tensor(int64_t{0}));
    const auto body = [&](Tensor x) {
        log.set_step(count);
        log.scalar("x", x);
        count.assign(count.value() + 1);
        return x - 1;
    };
    const auto run = trace([&](Tensor x) { return while_loop([](Tensor y) { return y > 0; }, body, x); });
    for (const int passes : {2, 0, 1}) run(tensor(passes));
    log = summary::Writer(folder / "next");
    run(tensor(1));
    log.flush();
    CHECK(listing_of(folder.path()) == "x@0=2 x@1=1 x@2=1");
    CHECK(listing_of(folder / "next") == "x@3=1");
}

TEST_CASE("a trace refuses what would go stale") {
    const TemporaryFolder folder;
    const summary::Writer log(folder.path());
    const auto traced = [](const auto& f) { trace(f)(tensor(1)); };
    CHECK_ERROR(traced([&](Tensor x) { log.scalar("x", x, 3); }), "summary::scalar", "this step", "set_step");
    CHECK_ERROR(traced([&](Tensor x) { log.histogram("x", x, tensor(3)); }), "summary::histogram", "this step");
    CHECK_ERROR(traced([&](Tensor) { log.set_step(3); }), "this step");
    CHECK_ERROR(traced([&](Tensor x) { log.scalar("lr", 0.1, x); }), "\"lr\"", "outside");
    CHECK_ERROR(traced([&](Tensor x) { log.scalar("x", x); }), "no step");
    CHECK_ERROR(traced([&](Tensor) { log.hparams({{"lr", 0.1}}); }), "summary::hparams", "outside");
    CHECK_ERROR(traced([&](Tensor) { log.flush(); }), "summary::flush", "outside");
    log.flush();
    CHECK(listing_of(folder.path()).empty());
}

TEST_CASE("drawing a graph runs nothing, and calls that multiply stay bounded") {
    const TemporaryFolder folder;
    const summary::Writer log(folder.path());
    const Variable w(tensor(1.F));
    std::function<Tensor(Tensor)> f = [&](Tensor x) {
        w.assign(x);
        return x + 1;
    };
    for (int level = 0; level < 18; ++level) f = trace("twice", [f](Tensor x) { return f(f(x)); });
    log.graph(f, tensor(2.F));
    log.graph([] {});
    log.flush();
    CHECK(w.item<float>() == 1);
    CHECK(std::filesystem::file_size(events::files_in(folder.path())[0]) < 10'000'000);
}
