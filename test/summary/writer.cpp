#include "../support/matchers.hpp"
#include "events.hpp"

#include <cmath>
#include <numeric>
#include <thread>

using namespace reel;
using events::listing_of;

TEST_CASE("a scalar is a number, a tensor or a variable, and a step an integer or a tensor") {
    const TemporaryFolder folder;
    summary::Writer log(folder / "a/b/");
    const Variable w(tensor(3.F));
    log.scalar("x", 0, -1);
    log.scalar("x", 1.5, std::size_t{1});
    log.scalar("x", true, tensor(2));
    log.scalar("x", w, w);
    log.scalar("x", w * w, nn::Buffer(tensor(4)));
    log.scalar("x", arange(6)[5].to(u8), int64_t{1} << 40);
    log.scalar("x", tensor({0.25F}, {1, 1}).to(bf16), 6);
    log.scalar("x", HUGE_VAL, 7);
    CHECK_ERROR(log.scalar("x", 1), "summary::scalar", "no step", "set_step");
    log.set_step(8);
    log.scalar("x", std::nan(""));
    CHECK_ERROR(log.scalar("x", ones({2, 3}), 9), "\"x\"", "[2, 3]", "histogram");
    CHECK_ERROR(log.scalar("x", 1, ones({2})), "step", "[2]");
    CHECK_ERROR(log.scalar("x", 9, tensor(0.5F)), "whole number", "0.5");
    CHECK_ERROR(log.scalar("x", Tensor(), 9), "undefined");
    log.flush();
    CHECK(listing_of(folder / "a/b") == "x@-1=0 x@1=1.5 x@2=1 x@3=3 x@4=9 x@1099511627776=5 x@6=0.25 x@7=inf x@8=nan");
}

TEST_CASE("tags take the name scope, and those of a collection the scope of their declaration") {
    const TemporaryFolder folder;
    summary::Writer log(folder.path());
    const nn::Sequential model{nn::Dense(2, 1)};
    const Variable w(tensor(1.F));
    Tensor loss;
    summary::Collection all;
    {
        const NameScope outer("a"), inner("b");
        log.scalar("x", 1, 0);
        all.scalar("w", w);
        all.scalar("loss", [&] { return loss; });
        all.scalar("rate", [] { return 0.5; });
    }
    all.histogram("h", w);
    all.image("one", [] { return ones({2, 2}); });
    all.images("many", [] { return ones({3, 2, 2}); });
    all.parameters(model);
    w.assign(tensor(2.F));
    loss = tensor(3.F);
    const NameScope elsewhere("c");
    log.write(all, 1);
    sum(model(ones({1, 2}))).backward();
    log.parameters(model, 2);
    log.close();
    CHECK(listing_of(folder.path()) ==
          "a/b/x@0=1 a/b/w@1=2 a/b/loss@1=3 a/b/rate@1=0.5 h@1 one@1 many@1 parameters/0.weight@1 parameters/0.bias@1 "
          "c/parameters/0.weight@2 c/gradients/0.weight@2 c/parameters/0.bias@2 c/gradients/0.bias@2");
}

TEST_CASE("a tag is escaped where it is no text, and gets a suffix where another kind has it") {
    const TemporaryFolder folder;
    summary::Writer log(folder.path());
    for (const char* tag : {"", "é λ/..:\"", "a\nb", "\xFF\xC3", "\xED\xA0\x80"}) log.scalar(tag, 1, 0);
    log.histogram("a\nb", ones({2}), 0);
    log.flush();
    CHECK(listing_of(folder.path()) ==
          "unnamed@0=1 é λ/..:\"@0=1 a%0Ab@0=1 %FF%C3@0=1 %ED%A0%80@0=1 a%0Ab/histogram@0");
}

namespace {

/// Checks the bounds, the sums and every bucket against the finite values.
void check_histogram(const Tensor& x) {
    const TemporaryFolder folder;
    summary::Writer(folder.path()).histogram("h", x, 0);
    std::vector<double> values = x.to_vector<double>();
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    std::sort(values.begin(), values.end());
    const auto points = events::points_in(folder.path());
    REQUIRE(points.size() == !values.empty());
    if (values.empty()) return;

    const auto field = [&](int number) { return points[0].histogram_field(number); };
    CHECK(field(1)[0] == values.front());
    CHECK(field(2)[0] == values.back());
    CHECK(field(3)[0] == values.size());
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    if (std::isnormal(squares)) {
        CHECK(std::abs(field(4)[0] - total) <= 1e-6 * std::sqrt(squares * values.size()));
        CHECK(std::abs(field(5)[0] - squares) <= 1e-6 * squares);
    }
    const std::vector<double> limits = field(6);
    CHECK(limits.size() <= 256);
    CHECK(limits.back() == values.back());
    CHECK(std::adjacent_find(limits.begin(), limits.end()) == limits.end());
    std::vector<double> counts(limits.size());
    for (const double value : values)
        ++counts[std::upper_bound(limits.begin(), limits.end() - 1, value) - limits.begin()];
    CHECK(field(7) == counts);
    CHECK(counts.front() * counts.back() > 0);
}

} // namespace

TEST_CASE("a histogram counts the finite values exactly") {
    manual_seed(0);
    const float nan = std::nanf(""), most = std::numeric_limits<float>::max();
    const Tensor normal = randn({70'001}), few = slice(normal, 0, 0, 600);
    for (const Tensor& x : {tensor({1.F, nan, 3.F, HUGE_VALF}),
                            zeros({0}),
                            tensor({5.F, 5.F}),
                            tensor({nan}),
                            tensor(0.F),
                            tensor({-most, 1.F, most}),
                            tensor({0.F, 1e-45F, 3e-45F}),
                            tensor({1.F, std::nextafter(1.F, 2.F)}),
                            normal,
                            relu(normal),
                            clamp(normal * 10, -5, 5),
                            few * 1e-3 + 1000,
                            pow(few, 9),
                            few.to(f64) * 1e-12 - 1,
                            few.to(f16),
                            few > 0,
                            (few * 20).to(i32),
                            arange(256).to(u8),
                            arange(9) + (int64_t{1} << 40),
                            few.to(f64) * 4e307,
                            transpose(reshape(few, {20, 30}), 0, 1),
                            slice(reshape(few, {20, 30}), 1, 3, 8),
                            expand(tensor({1.F, 2.F}), {5, 2}),
                            Tensor(Variable(few))}) {
        INFO(x);
        check_histogram(x);
    }
    for (int length = 1; length < 20; ++length) check_histogram(slice(few, 0, 0, length).to(length % 2 ? f64 : f32));
}

TEST_CASE("summaries that cannot be drawn are refused") {
    const TemporaryFolder folder;
    summary::Writer log(folder.path());
    CHECK_ERROR(log.image("x", ones({2, 3, 8, 8}), 0), "summary::image", "[2, 3, 8, 8]", "images()");
    CHECK_ERROR(log.image("x", ones({8, 8, 8}), 0), "1 to 4 channels");
    CHECK_ERROR(log.image("x", ones({0, 8}), 0), "one pixel");
    CHECK_ERROR(log.images("x", tensor(1.F), 0), "summary::images", "batch");
    CHECK_ERROR(log.images("x", ones({2, 8, 8}), 0, {.columns = 0}), "one column");
    CHECK_ERROR(log.image("x", ones({1, 70'000}), 0), "70000", "65536");
    CHECK_ERROR(log.embedding("x", ones({3}), 0), "[points, features]", "[3]");
    CHECK_ERROR(log.embedding("x", ones({3, 2}), 0, {.labels = {"a"}}), "3 points but 1 labels");
    CHECK_ERROR(log.embedding("x", ones({3, 2}), 0, {.images = ones({2, 8, 8})}), "3 points but 2 images");
    CHECK_ERROR(log.embedding("x", ones({3, 2}) / 0, 0), "finite", "row 0");
    log.hparams(std::vector<summary::HParam>{{"lr", 0.1}});
    CHECK_ERROR(log.hparams({{"lr", 0.2}}), "first settings");
    log.close();
    CHECK(listing_of(folder.path()) == "_hparams_/session_start_info@0");
    CHECK(folder.file_count() == 1);
}

TEST_CASE("a writer that is closed or moved from says so") {
    const TemporaryFolder folder;
    summary::Writer first(folder.path());
    summary::Writer log = std::move(first);
    CHECK_ERROR(first.scalar("x", 1, 0), "moved from"); // NOLINT(bugprone-use-after-move)
    log.scalar("x", 1, 0);
    log = summary::Writer(folder / "next");
    CHECK(listing_of(folder.path()) == "x@0=1");
    log.close();
    log.close();
    CHECK_ERROR(log.scalar("x", 1, 0), "next is closed");
}

TEST_CASE("a new file sorts last and replaces none, even in the same second or behind a clock that was ahead") {
    const TemporaryFolder folder;
    write_file(folder / "events.out.tfevents.4000000000.zebra.99999.0", "");
    for (int run = 0; run < 3; ++run) summary::Writer(folder.path()).scalar("x", run, 5);
    CHECK(listing_of(folder.path()) == "x@5=0 x@5=1 x@5=2");
    const auto files = events::files_in(folder.path());
    REQUIRE(files.size() == 4);
    CHECK(files[0].ends_with("zebra.99999.0"));
}

TEST_CASE("threads and writers share one file, and lose nothing") {
    const TemporaryFolder folder;
    constexpr int steps = 6000;
    {
        const summary::Writer logs[] = {summary::Writer(folder.path(), {.flush_seconds = 1e-3}),
                                        summary::Writer(folder / ".")};
        std::vector<std::jthread> threads;
        threads.reserve(4);
        for (int thread = 0; thread < 4; ++thread)
            threads.emplace_back([&, thread] {
                const NameScope scope(std::to_string(thread));
                for (int step = 0; step < steps; ++step) logs[thread % 2].scalar("x", step + thread, step);
            });
    }
    CHECK(folder.file_count() == 1);
    std::vector<int> next(4);
    for (const events::Point& point : events::points_in(folder.path())) {
        const int thread = point.tag[0] - '0';
        if (point.step == next[thread] && point.scalar() == point.step + thread) ++next[thread];
    }
    CHECK(next == std::vector(4, steps));
}

TEST_CASE("a folder that cannot be written is an error at once") {
    const TemporaryFolder folder;
    write_file(folder / "file", "");
    CHECK_ERROR(summary::Writer(folder / "file/run"), "summary::Writer", "file/run", "is a file");
    CHECK_ERROR(summary::Writer(""), "empty");
    CHECK_ERROR(summary::Writer(folder.path(), {.flush_seconds = -1}), "flush_seconds", "-1");
    const FileSizeLimit full(0);
    CHECK_ERROR(summary::Writer(folder / "run"), "tfevents", "cannot write it");
}

TEST_CASE("a full disk is an error, and the file is whole once there is room") {
    const TemporaryFolder folder;
    const summary::Writer log(folder.path(), {.flush_seconds = 1e-3});
    int accepted = 0;
    {
        const FileSizeLimit full(100);
        const auto log_on = [&] {
            for (; accepted < 1'000'000; ++accepted) log.scalar("x", 1, accepted);
        };
        CHECK_ERROR(log_on(), "summary::Writer", "tfevents", "cannot write it");
        CHECK_ERROR(log.flush(), "cannot write it");
    }
    log.scalar("x", 1, accepted);
    log.flush();
    CHECK(std::ssize(events::points_in(folder.path())) == accepted + 1);
}

TEST_CASE("with no interval a summary is in the file when the call returns") {
    const TemporaryFolder folder;
    const summary::Writer log(folder.path(), {.flush_seconds = 0});
    log.scalar("x", 1, 0);
    CHECK(listing_of(folder.path()) == "x@0=1");
}
