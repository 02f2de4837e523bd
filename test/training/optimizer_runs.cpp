// Writes the path of each optimizer, schedule and clipping function under the PyTorch code that must retrace it.
// check_optimizers.py has the same problems.
#include <reel/reel.hpp>

#include <cmath>

using namespace reel;
using namespace reel::optim;

namespace {

constexpr int steps = 24;
std::map<std::string, Tensor> paths;

/// One parameter has a vector body and a tail; the other has a gradient only on two steps of three.
struct Problem {
    Variable a, b;

    explicit Problem(DType dtype)
        : a(linspace(-1.5, 2, 67, f64).to(dtype)), b(reshape(linspace(1, -0.4, 6, f64), {2, 3}).to(dtype)) {}

    Tensor loss(int step) const {
        const Tensor of_a = sum(pow(a, 4)) / 4 + std::cos(step) * sum(a);
        return step % 3 == 1 ? of_a : of_a + sum(square(b - 0.1 * step));
    }
    Tensor rosenbrock() const {
        const Tensor x = flatten(b), head = slice(x, 0, 0, -1);
        return sum(100 * square(slice(x, 0, 1) - square(head)) + square(1 - head)) + mean(square(a));
    }
    Tensor row(double extra) const { return cat({a.value().to(f64), flatten(b.value()), tensor({extra})}); }
};

/// `run(problem, rows)` appends a row for each step.
void record(const std::string& python, const std::function<void(const Problem&, std::vector<Tensor>&)>& run,
            std::initializer_list<DType> dtypes = {f32, f64}) {
    for (const DType dtype : dtypes) {
        std::vector<Tensor> rows;
        run(Problem(dtype), rows);
        paths[detail::joined(dtype, " ", python)] = stack(rows);
    }
}

/// `after(step)` follows each of the optimizer's steps.
void descend(
    const Problem& problem, Optimizer& optimizer, std::vector<Tensor>& rows,
    const std::function<void(int)>& after = [](int) {}) {
    for (int step = 0; step < steps; ++step) {
        optimizer.minimize(problem.loss(step));
        rows.push_back(problem.row(optimizer.lr()));
        after(step);
    }
}

template <class Method>
void optimizer(const std::string& python, const typename Method::Options& options) {
    record("optimizer = " + python, [&](const Problem& problem, auto& rows) {
        Method method({problem.a, problem.b}, options);
        descend(problem, method, rows);
    });
}

/// On two groups, of SGD with momentum and of Adam.
void schedule(const std::string& python, const Curve& curve) {
    const auto with = [&]<class Method>(const std::string& name, Method::Options first, Method::Options second) {
        record("optimizer = " + name + "; schedule = " + python, [&](const Problem& problem, auto& rows) {
            Method method({{{problem.a}, first}, {{problem.b}, second}});
            Schedule rates(method, curve);
            descend(problem, method, rows, [&](int) { rates.step(); });
        });
    };
    with.operator()<SGD>("SGD(groups, momentum=0.5)", {.lr = 0.02, .momentum = 0.5}, {.lr = 0.05, .momentum = 0.5});
    with.operator()<Adam>("Adam(groups)", {.lr = 0.02}, {.lr = 0.05});
}

void plateau(const std::string& python, const PlateauOptions& options) {
    record("optimizer = SGD(p, 0.05); plateau = ReduceLROnPlateau(optimizer, " + python + ")",
           [&](const Problem& problem, auto& rows) {
               SGD sgd({problem.a, problem.b}, {.lr = 0.05});
               ReduceLROnPlateau watcher(sgd, options);
               descend(problem, sgd, rows, [&](int step) { watcher.step(2 + std::sin(step) - 0.02 * step); });
           });
}

void clipping(const std::string& python, const std::function<double(const std::vector<Variable>&)>& clip) {
    record("optimizer = SGD(p, 0.05); clip = lambda: " + python, [&](const Problem& problem, auto& rows) {
        SGD sgd({problem.a, problem.b}, {.lr = 0.05});
        for (int step = 0; step < steps; ++step) {
            sgd.zero_grad();
            problem.loss(step).backward();
            const double result = clip(sgd.parameters());
            sgd.step();
            rows.push_back(problem.row(result));
        }
    });
}

void average(const std::string& python, const MovingAverageOptions& options) {
    record("optimizer = SGD(p, 0.05); average = AveragedModel(p" + python + ")",
           [&](const Problem& problem, auto& rows) {
               SGD sgd({problem.a, problem.b}, {.lr = 0.05});
               MovingAverage mean(sgd.parameters(), options);
               descend(problem, sgd, rows, [&](int) {
                   mean.update();
                   const auto averaged = mean.applied();
                   rows.back() = problem.row(sgd.lr());
               });
           });
}

/// In f64 alone: rounding sends a line search in f32 another way.
void lbfgs(const std::string& python, const LBFGSOptions& options) {
    const auto run = [&](const Problem& problem, auto& rows) {
        LBFGS method({problem.a, problem.b}, options);
        for (int step = 0, calls = 0; step < 3; ++step) {
            method.minimize([&] { return ++calls, problem.rosenbrock(); });
            rows.push_back(problem.row(calls));
        }
    };
    record("lbfgs = LBFGS(p, " + python + ")", run, {f64});
}

void run_optimizers() {
    optimizer<SGD>("SGD(p)", {});
    optimizer<SGD>("SGD(p, 1e-3, 0.9, 0.3, 0.1, maximize=True)", {1e-3, 0.9, 0.3, 0.1, false, true});
    optimizer<SGD>("SGD(p, 0.02, 0.8, 0, 0.1, True)", {0.02, 0.8, 0, 0.1, true});
    optimizer<Adam>("Adam(p)", {});
    optimizer<Adam>("Adam(p, 0.1, (0.5, 0.7), 0.01, 0.2, True)", {0.1, {0.5, 0.7}, 0.01, 0.2, true});
    optimizer<Adam>("Adam(p, weight_decay=0.5, maximize=True)", {.weight_decay = 0.5, .maximize = true});
    optimizer<AdamW>("AdamW(p)", {});
    optimizer<AdamW>("AdamW(p, 0.1, (0.5, 0.7), 0.01, 0.2, True)", {0.1, {0.5, 0.7}, 0.01, 0.2, true});
    optimizer<AdamW>("AdamW(p, weight_decay=0.5, maximize=True)", {.weight_decay = 0.5, .maximize = true});
    optimizer<RMSprop>("RMSprop(p)", {});
    optimizer<RMSprop>("RMSprop(p, 0.02, 0.8, 0.01, 0.2, 0.5)", {0.02, 0.8, 0.01, 0.2, 0.5});
    optimizer<RMSprop>("RMSprop(p, 0.02, 0.8, 0.01, 0.2, 0.5, True)", {0.02, 0.8, 0.01, 0.2, 0.5, true});
    optimizer<RMSprop>("RMSprop(p, centered=True, maximize=True)", {.centered = true, .maximize = true});
    optimizer<Adagrad>("Adagrad(p)", {});
    optimizer<Adagrad>("Adagrad(p, 0.1, 0.05, 0.2, 0.3, 0.01, maximize=True)", {0.1, 0.05, 0.2, 0.3, 0.01, true});
    optimizer<Adadelta>("Adadelta(p)", {});
    optimizer<Adadelta>("Adadelta(p, 0.5, 0.7, 1e-3, 0.2, maximize=True)", {0.5, 0.7, 1e-3, 0.2, true});

    lbfgs("lr=0.1", {.lr = 0.1});
    lbfgs("lr=0.5, max_iter=6, max_eval=4, history_size=3",
          {.lr = 0.5, .max_iter = 6, .max_eval = 4, .history_size = 3});
    lbfgs("lr=0.1, tolerance_grad=8", {.lr = 0.1, .tolerance_grad = 8});
    lbfgs("line_search_fn='strong_wolfe'", {.strong_wolfe = true});
    lbfgs("lr=30, max_iter=5, max_eval=40, line_search_fn='strong_wolfe'",
          {.lr = 30, .max_iter = 5, .max_eval = 40, .strong_wolfe = true});
    lbfgs("lr=1e-4, max_iter=8, history_size=2, line_search_fn='strong_wolfe'",
          {.lr = 1e-4, .max_iter = 8, .history_size = 2, .strong_wolfe = true});
}

void run_schedules() {
    schedule("StepLR(optimizer, 7)", step_lr(7));
    schedule("StepLR(optimizer, 1, 0.9)", step_lr(1, 0.9));
    schedule("CosineAnnealingLR(optimizer, 23, 0.003)", cosine_lr(23, 0.003));
    schedule("LambdaLR(optimizer, lambda t: 1 / (t + 1))", lambda_lr([](int64_t t) { return 1 / (t + 1.0); }));
    schedule("LinearLR(optimizer, 0.25, 1, 5)", warmup_lr(5, {}, {.start_factor = 0.25}));
    schedule("SequentialLR(optimizer, [LinearLR(optimizer, 0.2, 1, 4), CosineAnnealingLR(optimizer, 20)], [4])",
             warmup_lr(4, cosine_lr(20)));
    schedule("OneCycleLR(optimizer, [0.02, 0.05], 24)", one_cycle_lr(24));
    schedule("OneCycleLR(optimizer, [0.02, 0.05], 25, pct_start=0.4, anneal_strategy='linear', base_momentum=0.5, "
             "max_momentum=0.7, div_factor=5, final_div_factor=10, three_phase=True)",
             one_cycle_lr(25, {0.4, Anneal::linear, true, 0.5, 0.7, 5, 10, true}));
    schedule("OneCycleLR(optimizer, [0.02, 0.05], 24, cycle_momentum=False)",
             one_cycle_lr(24, {.cycle_momentum = false}));
    record("optimizer = SGD(p, 0.05); schedule = ChainedScheduler([LinearLR(optimizer, 0.1, 1, 9), StepLR(optimizer, "
           "4, 0.5)])",
           [](const Problem& problem, auto& rows) {
               SGD sgd({problem.a, problem.b}, {.lr = 0.05});
               Schedule first(sgd, warmup_lr(9)), second(sgd, step_lr(4, 0.5));
               descend(problem, sgd, rows, [&](int) { first.step(), second.step(); });
           });

    plateau("patience=2", {.patience = 2});
    plateau("'max', 0.5, 1, 0.05, 'rel', 3, 0.004", {true, 0.5, 1, 0.05, true, 3, 0.004});
    plateau("'min', 0.5, 3, 0.2, 'abs', eps=0.005", {false, 0.5, 3, 0.2, false, 0, 0, 0.005});
}

} // namespace

int main(int, char** argv) try {
    run_optimizers();
    run_schedules();
    clipping("clip_grad_norm_(p, 9)", [](const auto& p) { return clip_grad_norm(p, 9).template item<double>(); });
    clipping("clip_grad_norm_(p, 40, 1)",
             [](const auto& p) { return clip_grad_norm(p, 40, 1).template item<double>(); });
    clipping("clip_grad_norm_(p, 2, math.inf)",
             [](const auto& p) { return clip_grad_norm(p, 2, HUGE_VAL).template item<double>(); });
    clipping("clip_grad_value_(p, 0.7) or 0", [](const auto& p) { return clip_grad_value(p, 0.7), 0; });
    average(", multi_avg_fn=get_ema_multi_avg_fn()", {});
    average(", multi_avg_fn=get_ema_multi_avg_fn(0.7)", {.decay = 0.7});
    average("", {.decay = std::nullopt});
    io::write_safetensors(argv[1], paths);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
