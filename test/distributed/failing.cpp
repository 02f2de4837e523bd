// A training loop in which rank 1 does what the argument says, for check_failures.py.
#include <reel/distributed.hpp>

#include <csignal>

using namespace reel;

namespace {

/// A worker never returns from the map, and this thread waits for its element.
void read_blocked_input() {
    set_num_threads(2);
    const auto read = [main = std::this_thread::get_id()](const Tensor& x) {
        std::this_thread::sleep_for(std::chrono::milliseconds(std::this_thread::get_id() == main ? 100 : 3'600'000));
        return x;
    };
    for ([[maybe_unused]] const Tensor& x : data::range(1000).map(read, {.parallel = 2})) {
    }
}

void misbehave(const std::string& how, const nn::Dense& model) {
    const auto start = std::chrono::steady_clock::now();
    const auto spin_for = [&](int seconds) {
        while (std::chrono::steady_clock::now() - start < std::chrono::seconds(seconds)) {
        }
    };
    if (how == "throws" || how == "catches") throw Error("the disk is full");
    if (how == "throws-in-backward")
        register_hook(model.weight, [](const Tensor&) { throw Error("the disk is full"); });
    if (how == "killed") std::raise(SIGKILL);
    if (how == "stopped") std::raise(SIGSTOP);
    if (how == "stopped-in-backward") register_hook(model.weight, [](const Tensor&) { std::raise(SIGSTOP); });
    if (how == "exits") std::exit(0); // NOLINT(concurrency-mt-unsafe)
    if (how == "sleeps") std::this_thread::sleep_for(std::chrono::hours(1));
    if (how == "starves") read_blocked_input();
    if (how == "spins") spin_for(3600);
    if (how == "works-long") spin_for(5);
}

void train(const std::string& how) {
    const distributed::Group group;
    if (how == "starves") group.set_timeouts({.idle = 3, .busy = 15});
    if (how == "works-long") group.set_timeouts({.idle = 3});
    const nn::Dense model(8, how == "differs" && group.rank() == 1 ? 5 : 4);
    const distributed::DataParallel parallel(model, {.bucket_bytes = 1});
    optim::SGD sgd(model.parameters(), {.lr = 0.1});
    for (int step = 0; step < 4; ++step) {
        if (step == 2 && group.rank() == 1) misbehave(how, model);
        sgd.minimize(mean(square(model(randn({4, 8})))));
    }
    std::cout << "finished\n";
}

} // namespace

int main(int, char** argv) { // NOLINT(bugprone-exception-escape): that is tested
    const std::string how = argv[1];
    if (how == "throws") train(how);
    try {
        train(how);
    } catch (const Error& error) {
        std::cerr << error.what() << '\n';
        return 3;
    }
}
