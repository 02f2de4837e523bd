// Writes the runs that check.py reads: write_runs FOLDER SCENE
#include <reel/reel.hpp>

#include <cmath>
#include <optional>

#include <sys/wait.h>
#include <unistd.h>

using namespace reel;

namespace {

void write_every_kind(const std::string& folder) {
    const summary::Writer log(folder);
    int step = 0;
    for (const double value : {0., -1.5, std::nan(""), HUGE_VAL, 0.25}) log.scalar("train/loss", value, step++);
    for (const char* tag : {"", "é λ/..:\"<b>", "a\nb\xFF"}) log.scalar(tag, 1, 0);

    log.histogram("odd", tensor({1.F, std::nanf(""), 3.F, HUGE_VALF}), 0);
    log.histogram("odd", zeros({0}), 1);
    log.histogram("odd", tensor({5.F, 5.F}), 2);
    log.histogram("odd", tensor({std::nanf("")}), 3);
    log.histogram("train/loss", pow(arange(4000), 2), 7);

    const Tensor rgb = reshape(arange(90), {3, 5, 6});
    log.image("u8", rgb.to(u8), 1);
    log.image("last", permute(rgb, {1, 2, 0}).to(f64) / 255, 1);
    log.image("clamped", tensor({-1.F, 0.25F, 2.F, std::nanf("")}, {2, 2}), 1);
    log.image("normalized", tensor({-1.F, 0.F, 4.F, HUGE_VALF}, {2, 2}), 1, {.normalize = true});
    log.image("rgba", reshape(arange(16), {4, 2, 2}), 1);
    log.images("grid", rgb, 1, {.columns = 2, .padding = 1});

    log.text("note", "**bold** é\n\nnext \xFF", 3);
    log.hparams({{"lr", 0.125}, {"layers", 3}, {"optimizer", "adam"}, {"shuffle", false}, {"clip", HUGE_VAL}});

    const Tensor points = reshape(arange(6), {3, 2}) / 3;
    log.embedding("../\"words\"", zeros({1, 1}), 4);
    log.embedding("../\"words\"", points, 4, {.labels = {"a\tb", "", "é"}, .classes = arange(3), .images = rgb});
    log.embedding("tfevents", points, 0, {.classes = arange(3)});
}

void write_traced(const std::string& folder) {
    const summary::Writer log(folder);
    const nn::Sequential model{nn::Dense(3, 2), nn::Tanh()};
    optim::SGD sgd(model.parameters(), {.lr = 0.1});
    const auto shrink = trace("shrink", [](Tensor x) {
        return while_loop([](Tensor y) { return max(y) > 0.1; }, [](Tensor y) { return y / 2; }, x);
    });
    const auto step = trace(
        [&](Tensor x, Tensor number) {
            const NameScope outer("net: é");
            const Tensor y = shrink(shrink(model(x)));
            const Tensor loss = cond(sum(y) > 0, [&] { return sum(y); }, [&] { return mean(y * y); });
            const NameScope inner("train");
            sgd.minimize(loss);
            log.scalar("input", max(x), number);
            return loss;
        },
        {.inputs = {"x", "number"}});
    log.graph(model, ones({5, 3}));
    log.graph(step, ones({4, 3}), tensor(0));
    for (int i = 0; i < 3; ++i) step(full({4, 3}, 0.5F * i), tensor(i));
}

void write_curves(const summary::Writer& log, int first, int last, float value) {
    log.scalar("size", value, 0);
    log.text("note", std::to_string(static_cast<int>(value)), 0);
    for (int step = first; step <= last; ++step) {
        log.scalar("loss", value, step);
        if (step % 2 == 1) log.scalar("accuracy", value, step);
        log.histogram("w", tensor(value), step);
        log.image("x", full({1, 1}, value), step);
    }
}

void write_three(const summary::Writer& log) {
    for (int step = 0; step < 3; ++step) log.scalar("x", step, step);
}

/// Made before any writer, and so destroyed after all that a writer sets up.
struct LogsLast {
    std::optional<summary::Writer> log;
    ~LogsLast() {
        if (log) write_three(*log);
    }
} logs_last;

void end_in_a_way(const std::string& folder, const std::string& way) {
    const summary::Writer log(folder, {.flush_seconds = way == "kill" ? 0.01 : 1000});
    write_three(log);
    if (way == "throw") throw std::runtime_error("nothing catches this");
    if (way == "exit") std::exit(0);
    if (way == "kill") ::sleep(60);
    if (way != "fork") return;
    if (::fork() != 0) return static_cast<void>(::wait(nullptr));
    try {
        log.scalar("x", 9, 9);
    } catch (const Error& error) {
        std::cout << error.what() << '\n';
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const std::string folder = argv[1], scene = argv[2];
    if (scene == "kinds") {
        write_every_kind(folder);
    } else if (scene == "traced") {
        write_traced(folder);
    } else if (scene == "first") {
        write_curves(summary::Writer(folder), 0, 9, 1);
    } else if (scene == "again") {
        write_curves(summary::Writer(folder), 5, 7, 2);
    } else if (scene == "evaluate") {
        summary::Writer(folder).scalar("test", 3, 0);
    } else if (scene == "roll-back") {
        const summary::Writer log(folder);
        write_curves(log, 0, 9, 1);
        log.resume_from(5);
        for (int step = 5; step <= 7; ++step) log.scalar("loss", 2, step);
    } else if (scene == "static") {
        logs_last.log.emplace(folder);
    } else {
        end_in_a_way(folder, scene);
    }
}
