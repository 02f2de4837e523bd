// Each rank trains its copy on its rows, and a twin that knows of no other rank on all rows.
#include "ranks.hpp"

#include <catch2/generators/catch_generators.hpp>

using namespace ranks;
using distributed::DataParallel;

namespace {

/// `hidden` is used twice and has two names, `extra` is used by some losses, and `unused` by none.
struct Net : nn::Module {
    nn::Dense input = add("input", nn::Dense(5, 48)), hidden = add("hidden", nn::Dense(48, 48)),
              tied = add("tied", hidden), output = add("output", nn::Dense(48, 4)),
              extra = add("extra", nn::Dense(4, 4)), unused = add("unused", nn::Dense(2, 2));

    explicit Net(uint64_t seed) {
        const Generator generator(seed);
        to(f64);
        for (const Variable& parameter : parameters()) parameter.assign(0.2 * randn(parameter.shape(), generator));
        input.bias->freeze();
    }
    Tensor operator()(const Tensor& x) const { return output(tanh(tied(tanh(hidden(tanh(input(x))))))); }
};

using Loss = std::function<Tensor(const Net&, const Tensor& x, const Tensor& labels)>;

Tensor class_loss(const Net& net, const Tensor& x, const Tensor& labels) { return cross_entropy(net(x), labels); }

struct Batch {
    Tensor x, labels, own_x, own_labels;

    /// Rank r has `rows[r % rows.size()]` of them.
    Batch(uint64_t seed, const std::vector<int64_t>& rows, Device device = {}) {
        const distributed::Group group;
        int64_t total = 0, start = 0, stop = 0;
        for (int rank = 0; rank < group.size(); ++rank) {
            if (rank == group.rank()) start = total;
            total += rows[rank % rows.size()];
            if (rank == group.rank()) stop = total;
        }
        const Generator generator(seed);
        x = randn({total, 5}, generator).to(f64);
        labels = remainder(arange(total) + seed, 4);
        own_x = slice(x, 0, start, stop).to(device);
        own_labels = slice(labels, 0, start, stop).to(device);
    }
};

struct Twins {
    Net net{static_cast<uint64_t>(distributed::Group().rank())}, twin{0};
    DataParallel parallel;

    explicit Twins(const distributed::DataParallelOptions& options = {.bucket_bytes = 2000}) : parallel(net, options) {}

    void check(double tolerance = 1e-10) const {
        const auto own = net.named_parameters(), expected = twin.named_parameters();
        for (size_t i = 0; i < own.size(); ++i) {
            const auto& [name, parameter] = own[i];
            CAPTURE(name);
            CHECK(parameter.has_grad() == expected[i].second.has_grad());
            CHECK(close(parameter.grad(), expected[i].second.grad(), tolerance));
            CHECK(close(parameter.value(), expected[i].second.value(), tolerance));
            CHECK(same_on_all_ranks(parameter.grad()));
            CHECK(same_on_all_ranks(parameter.value()));
        }
    }
};

/// Equal batches, unequal ones, an empty one, and a single row.
void check_training(const Loss& loss, bool traced, Reduce reduce = Reduce::mean, Device device = {}) {
    CAPTURE(traced);
    Twins twins({.reduce = reduce, .bucket_bytes = 2000});
    twins.net.to(device);
    const auto step_of = [&](const Net& net, optim::SGD& sgd) {
        return [&](const Tensor& x, const Tensor& labels) {
            sgd.zero_grad();
            loss(net, x, labels).backward();
            optim::clip_grad_norm(net.parameters(), 0.9);
            sgd.step();
        };
    };
    const optim::SGD::Options options{.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1};
    optim::SGD own(twins.net.parameters(), options), other(twins.twin.parameters(), options);
    const auto step = step_of(twins.net, own);
    const auto traced_step = trace(step);
    uint64_t seed = 0;
    for (const auto& rows : std::vector<std::vector<int64_t>>{{4}, {4, 7}, {4, 0, 0, 7}, {4, 1}, {4}}) {
        const Batch batch(++seed, rows, device);
        traced ? traced_step(batch.own_x, batch.own_labels) : step(batch.own_x, batch.own_labels);
        step_of(twins.twin, other)(batch.x, batch.labels);
    }
    twins.check(1e-7);
}

Tensor errors(const Net& net, const Tensor& x) { return square(net(x) - slice(x, 1, 0, 4)); }

int pieces_sent = 0;

} // namespace

// MPI's way for a program to watch its calls.
// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
int MPI_Ialltoallv(const void* from, const int* sizes, const int* starts, MPI_Datatype type, void* to,
                   const int* to_sizes, const int* to_starts, MPI_Datatype to_type, MPI_Comm ranks,
                   MPI_Request* request) {
    ++pieces_sent;
    return PMPI_Ialltoallv(from, sizes, starts, type, to, to_sizes, to_starts, to_type, ranks, request);
}

TEST_CASE("training matches one process on the combined batch, whatever the loss averages over", "[any]") {
    const Tensor class_weights = tensor({1., 2., 3., 0.5});
    const std::pair<const char*, Loss> losses[] = {
        {"labels", class_loss},
        {"ignored and weighted labels",
         [&](auto& net, auto& x, auto& labels) {
             return cross_entropy(net(x), labels, {.ignore_index = 1, .weight = class_weights});
         }},
        {"nll_loss", [](auto& net, auto& x,
                        auto& labels) { return nll_loss(log_softmax(net(x), 1), labels, {.ignore_index = 2}); }},
        {"mse_loss", [](auto& net, auto& x, auto&) { return mse_loss(net(x), slice(x, 1, 0, 4)); }},
        {"a masked mean",
         [](auto& net, auto& x, auto& labels) {
             return 0.5 * sum(sum(errors(net, x), 1) * (labels > 0)) / sum(labels > 0);
         }},
        {"a mean of means", [](auto& net, auto& x, auto&) { return mean(mean(errors(net, x), 0)); }},
        {"weighted means over the batch",
         [&](auto& net, auto& x, auto&) { return sum(mean(errors(net, x), 0) * class_weights); }},
        {"means over a batch that is the second axis",
         [](auto& net, auto& x, auto&) { return mean(mean(transpose(errors(net, x), 0, 1), 1)); }},
        {"a mean of masked means",
         [](auto& net, auto& x, auto& labels) {
             const Tensor mask = unsqueeze(labels, 1) >= arange(4);
             return mean(sum(errors(net, x) * mask, 1) / sum(mask, 1));
         }},
        {"stacked means",
         [](auto& net, auto& x, auto& labels) {
             return mean(stack({class_loss(net, x, labels), mean(errors(net, x))}) * tensor({1., 0.3}));
         }},
        {"stacked sums, one for each sample",
         [](auto& net, auto& x, auto&) {
             const Tensor all = errors(net, x);
             std::vector<Tensor> sums{sum(all * 0)}; // a stack cannot be empty
             for (int64_t row = 0; row < x.size(0); ++row) sums.push_back(sum(all[row]));
             return sum(stack(sums)) / x.size(0);
         }},
        {"two terms and a penalty",
         [](auto& net, auto& x, auto& labels) {
             return (class_loss(net, x, labels) + 0.3 * mean(errors(net, x))) / 2 +
                    0.01 * sum(square(net.hidden.weight));
         }},
        {"a checkpoint", [](auto& net, auto& x, auto& labels) {
             return cross_entropy(checkpoint([&](const Tensor& y) { return net(y); }, x), labels);
         }}};
    for (const auto& [name, loss] : losses)
        for (const bool traced : {false, true}) {
            CAPTURE(name);
            check_training(loss, traced);
        }
    check_training([](auto& net, auto& x, auto&) { return sum(errors(net, x)); }, false, Reduce::sum);
}

TEST_CASE("L-BFGS searches by the loss of all ranks", "[any]") {
    const Reduce reduce = GENERATE(Reduce::mean, Reduce::sum);
    const Twins twins({.reduce = reduce});
    const Batch batch(1, {9, 4, 0});
    const auto first_loss = [&](const Net& net, const Tensor& x) {
        optim::LBFGS lbfgs(net.parameters(), {.max_iter = 4, .strong_wolfe = true});
        return lbfgs.minimize([&] { return reduce == Reduce::sum ? sum(errors(net, x)) : mean(errors(net, x)); });
    };
    CHECK(close(first_loss(twins.net, batch.own_x), first_loss(twins.twin, batch.x)));
    twins.check(1e-7);
}

TEST_CASE("training on GPUs matches one process on the CPU", "[gpu]") {
    for (const bool traced : {false, true})
        check_training(class_loss, traced, Reduce::mean, distributed::Group().gpu());
}

TEST_CASE("buckets leave while the pass goes on", "[several]") {
    const bool traced = GENERATE(false, true);
    const Twins twins;
    const Batch batch(1, {3});
    // These give the announcements time to arrive.
    register_hook(twins.net.output.weight, [](const Tensor&) {
        for (int i = 0; i < 100; ++i) MPI_Barrier(MPI_COMM_WORLD);
    });
    int sent_before_the_last = 0;
    register_hook(twins.net.input.weight, [&](const Tensor&) { sent_before_the_last = pieces_sent; });
    const auto pass = [&](const Tensor& x) { class_loss(twins.net, x, batch.own_labels).backward(); };
    pieces_sent = 0;
    traced ? trace(pass)(batch.own_x) : pass(batch.own_x);
    CHECK(sent_before_the_last > 0);
    CHECK(pieces_sent > sent_before_the_last);
}

TEST_CASE("minimize is traced anew when a DataParallel starts and ends", "[any]") {
    const Net net(0), twin(0);
    optim::Adam own(net.parameters()), other(twin.parameters());
    const auto step = trace([&](const Tensor& x, const Tensor& labels) { own.minimize(class_loss(net, x, labels)); });
    const Batch batch(1, {3}), alone(2, {3});
    const auto step_alone = [&] {
        step(slice(alone.x, 0, 0, 3), slice(alone.labels, 0, 0, 3));
        other.minimize(class_loss(twin, slice(alone.x, 0, 0, 3), slice(alone.labels, 0, 0, 3)));
    };
    step_alone();
    {
        const DataParallel parallel(net);
        step(batch.own_x, batch.own_labels);
        other.minimize(class_loss(twin, batch.x, batch.labels));
    }
    step_alone();
    CHECK(close(net.hidden.weight, twin.hidden.weight, 1e-8));
}

TEST_CASE("a loss that hides its count is refused, until the weight is given", "[several]") {
    Twins twins;
    const Net& net = twins.net;
    const Batch batch(1, {4, 7});
    const Tensor &x = batch.own_x, &labels = batch.own_labels;
    const auto rows = static_cast<double>(x.size(0));
    const auto traced_loss = trace([&](const Tensor& y) { return mean(errors(net, y)); });
    const auto names_rank = ContainsSubstring("cannot weigh rank 1 against rank 0");
    CHECK_THROWS_WITH((sum(errors(net, x)) * (1 / rows)).backward(), names_rank);
    CHECK_THROWS_WITH((mean(errors(net, x)) * rows).backward(), names_rank);
    CHECK_THROWS_WITH((mean(errors(net, x)) + cross_entropy(net(x), labels, {.ignore_index = 1})).backward(),
                      names_rank);
    CHECK_THROWS_WITH(traced_loss(x).backward(), ContainsSubstring("cannot see what the loss"));
    CHECK_THROWS_WITH(twins.parallel.weigh(-1), ContainsSubstring("not negative"));
    CHECK_FALSE(net.output.weight.has_grad());

    twins.parallel.weigh(rows);
    traced_loss(x).backward();
    trace([&](const Tensor& y) {
        twins.parallel.weigh(sum(ones_like(y)));
        (sum(errors(net, y)) * (1 / (4 * rows))).backward();
    })(x);
    (2 * mean(errors(twins.twin, batch.x))).backward();
    twins.check();
}

TEST_CASE("a parameter that some ranks do not use gets zeros from those", "[any]") {
    const int mode = GENERATE(0, 1, 2);
    Twins twins;
    const Batch batch(1, {3, 5});
    const Net &net = twins.net, &twin = twins.twin;
    const auto pass = [&](const Tensor& x, const Tensor& labels, const Tensor& goes_on) {
        const Tensor y = net(x);
        const auto longer = [&] { return net.extra(y); };
        cross_entropy(mode == 2                            ? cond(goes_on, longer, [&] { return y * 1; })
                      : twins.parallel.group().rank() == 0 ? longer()
                                                           : y,
                      labels)
            .backward();
    };
    const Tensor goes_on = tensor(twins.parallel.group().rank() == 0);
    mode == 0 ? pass(batch.own_x, batch.own_labels, goes_on) : trace(pass)(batch.own_x, batch.own_labels, goes_on);
    const Tensor y = twin(batch.x);
    cross_entropy(cat({twin.extra(slice(y, 0, 0, 3)), slice(y, 0, 3, y.size(0))}), batch.labels).backward();
    twins.check();
}

TEST_CASE("a rank without a batch sits out, and grad() communicates nothing", "[any]") {
    Twins twins;
    const Batch batch(1, {3, 0});
    if (batch.own_x.numel() > 0) {
        std::ignore = grad(class_loss(twins.net, batch.own_x, batch.own_labels), {twins.net.output.weight});
        class_loss(twins.net, batch.own_x, batch.own_labels).backward();
    } else {
        twins.parallel.sit_out();
    }
    class_loss(twins.twin, batch.x, batch.labels).backward();
    twins.check();
}

TEST_CASE("accumulated passes add up as in one process", "[any]") {
    const bool traced = GENERATE(false, true);
    Twins twins;
    const auto eager = [&](const Tensor& x, const Tensor& labels) { class_loss(twins.net, x, labels).backward(); };
    const auto recorded = trace(eager);
    const auto pass = [&](const Batch& batch) {
        traced ? recorded(batch.own_x, batch.own_labels) : eager(batch.own_x, batch.own_labels);
    };
    const auto pass_of_both = [&](const Batch& batch) {
        pass(batch);
        class_loss(twins.twin, batch.x, batch.labels).backward();
    };
    if (twins.parallel.group().rank() == 0) {
        const auto local = twins.parallel.accumulate();
        pass(Batch(1, {3}));
    }
    twins.net.zero_grad();
    pass_of_both(Batch(2, {3, 2}));
    {
        const auto local = twins.parallel.accumulate();
        pass_of_both(Batch(3, {2, 4, 0}));
        pass_of_both(Batch(4, {1, 2, 0}));
    }
    pass_of_both(Batch(5, {3, 0}));
    twins.check();
}

TEST_CASE("accumulated passes in which the ranks' shares change count as one batch", "[several]") {
    Twins twins;
    const Batch a(1, {2, 5}), b(2, {4, 0, 1}), c(3, {3, 3});
    trace([&](const Tensor& x) {
        {
            const auto local = twins.parallel.accumulate();
            (class_loss(twins.net, x, a.own_labels) / 3).backward();
            (class_loss(twins.net, b.own_x, b.own_labels) / 3).backward();
        }
        (class_loss(twins.net, c.own_x, c.own_labels) / 3).backward();
    })(a.own_x);
    class_loss(twins.twin, cat({a.x, b.x, c.x}), cat({a.labels, b.labels, c.labels})).backward();
    twins.check();
}

TEST_CASE("one pass may reach two models, and hooks see a rank's own gradient", "[any]") {
    Twins first, second;
    for (const Net* net : {&first.net, &first.twin})
        register_hook(net->hidden.weight, [](const Tensor& g) { return 2 * g; });
    const Batch batch(1, {3, 5});
    cross_entropy(first.net(batch.own_x) * second.net(-batch.own_x), batch.own_labels).backward();
    cross_entropy(first.twin(batch.x) * second.twin(-batch.x), batch.labels).backward();
    first.check();
    second.check();
}

TEST_CASE("running statistics are averaged, and other buffers come from the first rank that changed them", "[any]") {
    const bool traced = GENERATE(false, true);
    struct Normed : nn::Module {
        nn::BatchNorm1d norm = add("norm", nn::BatchNorm1d(5));
        nn::Buffer note = add("note", nn::Buffer(zeros(2))), mask = add("mask", nn::Buffer(full(2, -INFINITY)));
    } const model;
    model.to(f64);
    const DataParallel parallel(model);
    const int rank = parallel.group().rank(), last = parallel.group().size() - 1;
    const Batch batch(1, {3, 5, 0});
    const auto step = [&](const Tensor& x) {
        if (rank == last) model.note.assign(full(2, 7));
        mean(exp(model.norm(x))).backward();
    };
    traced ? trace(step)(batch.own_x) : step(batch.own_x);
    CHECK(close(*model.norm.running_mean, 0.1 * mean(batch.x, 0)));
    CHECK(model.norm.num_batches_tracked->item<int>() == 1);
    CHECK(same_bits(model.note, full(2, 7, f64)));
    CHECK(same_bits(model.mask, full(2, -INFINITY, f64)));
    CHECK(same_on_all_ranks(*model.norm.running_mean));
    CHECK(same_on_all_ranks(*model.norm.running_var));
}

TEST_CASE("ranks draw differently from one seed, but shuffle alike", "[any]") {
    const Twins twins;
    const distributed::Group group;
    const auto all_differ = [&](const Tensor& x) {
        const Tensor rows = group.all_gather(unsqueeze(x, 0));
        return sum(all(rows == x, 1)).item<int>() == 1;
    };
    manual_seed(0);
    CHECK(all_differ(dropout(ones(200), 0.5)));
    CHECK(all_differ(trace([](const Tensor& x) { return dropout(x, 0.5); })(ones(200))));
    CHECK(all_differ(randn(8)));
    for (const Tensor& order : data::range(50).shuffle(50).batch(50)) CHECK(same_on_all_ranks(order));
    CHECK(same_on_all_ranks(randn(8, Generator(0))));
}

TEST_CASE("a rank whose model differs is named", "[several]") {
    const distributed::Group group;
    const bool is_odd = group.rank() == 1;
    const auto start = [](const nn::Module& model) { const DataParallel parallel(model); };
    const auto names = [](const std::string& what) {
        return ContainsSubstring("rank 1 has a different model: it has " + what);
    };
    CHECK_THROWS_WITH(start(nn::Dense(2, is_odd ? 4 : 3)), names("weight of f32 [4, 2]"));
    CHECK_THROWS_WITH(start(nn::Dense(2, 3, {.bias = !is_odd})), names("nothing more"));
    nn::Sequential layers{nn::Dense(2, 2)};
    is_odd ? layers.append(nn::Tanh()) : layers.append(nn::ReLU());
    CHECK_THROWS_WITH(start(layers), names("1 of type"));

    Twins twins;
    const Batch batch(1, {3});
    const auto pass = [&] { class_loss(twins.net, batch.own_x, batch.own_labels).backward(); };
    twins.net.output.weight.freeze(is_odd);
    CHECK_THROWS_WITH(pass(), ContainsSubstring("rank 1 is at backward()"));
    twins.net.output.weight.unfreeze();
    CHECK_THROWS_WITH(is_odd ? group.barrier() : pass(), ContainsSubstring("rank 1 is at barrier"));
    for (const Variable& parameter : twins.net.parameters()) parameter.assign(parameter.value() + (is_odd ? 1 : 0));
    CHECK_THROWS_WITH(pass(), ContainsSubstring("rank 1 holds other values"));
    twins.parallel.broadcast();
    pass();
    class_loss(twins.twin, batch.x, batch.labels).backward();
    twins.check();
}
