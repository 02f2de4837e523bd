// The ranks that check_sharding.py starts: sharding MODE [ARGUMENTS]. Each writes what it saw to RANK.txt.
#include "../../samples/models/char_lstm.hpp"
#include "../../samples/models/gpt.hpp"
#include "../../samples/models/lenet.hpp"
#include "../../samples/models/resnet.hpp"

#include <reel/distributed.hpp>

#include <fstream>

using namespace reel;

namespace {

using Rows = data::Dataset<1>;

std::atomic<int> decoded = 0;
std::ofstream out;

Tensor decode(const Tensor& id) {
    ++decoded;
    return id + 100;
}
Tensor same(const Tensor& x) { return x; }
Tensor noise(const Tensor& x) { return x * 1'000'000 + randint(1'000'000, x.shape()); }

void print(const Tensor& x) {
    out << '[';
    for (const int64_t value : x.to_vector<int64_t>()) out << value << ',';
    out << "],";
}

std::map<std::string, Rows> pipelines() {
    const Rows nine = data::range(9), many = data::from_tensor_slices(arange(47));
    const auto coin = [](const Tensor&) { return rand({}).item<double>() < 0.6; };
    const auto count_to_13 = [i = 0]() mutable { return i < 13 ? std::optional(tensor(i++)) : std::nullopt; };
    const auto ragged = [](const Tensor& id) { return full({id.item<int64_t>() % 3 + 1}, decode(id).item<int64_t>()); };
    const auto first_column = [](const Tensor& x) { return select(x, 1, 0); };
    const auto named = data::from_tensor_slices({{"a", arange(11)}, {"b", -arange(11)}});
    return {
        {"nine", nine.batch(4)},
        {"empty", data::range(0).map(decode).batch(4)},
        {"lazy one", data::range(1).map(decode).batch(1 << 30)},
        {"lazy shuffled", many.map(decode).shuffle(20).batch(8).map(same)},
        {"lazy parallel", many.shuffle(47).map(decode, {.parallel = 2}).prefetch(3).batch(5).prefetch(2)},
        {"lazy repeated", nine.shuffle(9).map(decode).batch(4).repeat().take(8).prefetch(2)},
        {"lazy dropped", many.map(decode).batch(10, {.drop_remainder = true}).shuffle(3)},
        {"lazy split", many.shuffle(47).map(decode).split(30).first.shuffle(30).batch(7)},
        {"lazy filtered", many.filter(coin).map(decode).batch(6)},
        {"lazy generated", data::from_generator(count_to_13).map(decode).batch(4)},
        {"lazy padded", nine.map(ragged).padded_batch(4).map(first_column)},
        {"lazy named", named.map([](data::Features row) { return row.set("a", decode(row["a"])), row; })
                           .batch(4)
                           .map([](const data::Features& rows) { return rows["a"] - 100 * rows["b"]; })},
        {"buckets", many.map(ragged).bucket_by_sequence_length({2, 3}, {4, 5, 6}).map(first_column)},
        {"filtered batches", many.shuffle(47).batch(5).filter(coin)},
        {"cached", many.map(decode).cache().shuffle(47).batch(9)},
        {"interleaved", nine.flat_map([](const Tensor& i) {
                                const auto first = 10 * i.item<int64_t>();
                                return data::range(first, first + 4).shuffle(4);
                            })
                            .batch(7)},
    };
}

/// Every rank has another seed, and rank 1 has used its datasets before.
void passes(bool sharded) {
    const int rank = distributed::Group().rank();
    manual_seed(5 + rank);
    for (const auto& [name, whole] : pipelines()) {
        if (rank == 1) (void)whole.begin();
        const Rows batches = sharded ? distributed::shard(whole) : whole;
        for (int epoch = 0; epoch < 2; ++epoch) {
            decoded = 0;
            out << "('" << name << "', " << epoch << ", [";
            for (const Tensor& x : batches) print(x);
            out << "], " << decoded << "),\n";
        }
    }
}

/// Draws before the batching and after it, for samples that are all alike.
void draws() {
    const Rows none = data::from_tensor_slices(zeros({8}, i64));
    for (const Rows& batches : {none.map(noise).batch(4).repeat(2), none.batch(4).map(noise).repeat(2)})
        for (int epoch = 0; epoch < 2; ++epoch)
            for (const Tensor& x : distributed::shard(batches)) print(x);
}

/// Goes on from "run" up to step `last`. An epoch has batches of 8, 8, 8 and 1.
void train(bool sharded, int last, int saves_every) {
    const Tensor table = randn({25, 6});
    const auto load = [&](const Tensor& id) {
        return std::tuple{id, select(table, 0, id.item<int64_t>()) + 0.1 * randn({6}), id % 3};
    };
    const auto jitter = [](const Tensor& id, const Tensor& x, const Tensor& y) {
        return std::tuple{id, x + 0.1 * randn(x.shape()), y};
    };
    const auto whole = data::range(25).shuffle(25).map(load, {.parallel = 2}).batch(8).map(jitter).repeat().prefetch(3);
    auto cursor = (sharded ? distributed::shard(whole) : whole).cursor();
    const nn::Sequential model{nn::Dense(6, 64), nn::ReLU(), nn::Dropout(0.2), nn::Dense(64, 3)};
    const distributed::DataParallel parallel(model);
    manual_seed(distributed::Group().rank());
    optim::Adam adam(model.parameters());
    metrics::ConfusionMatrix seen(25);
    metrics::Mean mean_id;
    int step = 0;
    const io::Checkpoint checkpoint{{"model", model}, {"adam", adam},       {"data", cursor},
                                    {"seen", seen},   {"mean_id", mean_id}, {"step", step}};
    checkpoint.resume("run");
    out << "{'first': " << step << ", 'batches': [";
    while (step < last) {
        const auto [id, x, y] = *cursor.next();
        adam.minimize(cross_entropy(model(x), y));
        seen.update(id, id);
        mean_id.update(id);
        print(id);
        if (++step % saves_every == 0) checkpoint.save("run");
    }
    out << "], 'seen': ";
    print(diagonal(distributed::combined(seen).value()));
    out << "'mean': " << distributed::combined(mean_id).value() << ", 'seed': " << default_generator().state().seed
        << '}';
    io::save("weights", model);
}

/// A step on one sample, and the sum of the weights after it.
void step_on_one(const nn::Sequential& model, const Tensor& x, const Tensor& y) {
    const distributed::DataParallel parallel(model);
    optim::SGD sgd(model.parameters(), {.lr = 0.1});
    metrics::Accuracy accuracy;
    metrics::Mean mean_loss;
    const auto step = [&](const Tensor& inputs, const Tensor& labels) {
        const Tensor scores = model(inputs), loss = cross_entropy(scores, flatten(labels));
        sgd.minimize(loss);
        accuracy.update(scores, flatten(labels));
        mean_loss.update(loss, static_cast<double>(inputs.size(0)));
    };
    for (const auto& [inputs, labels] : distributed::shard(data::from_tensor_slices(x, y).batch(2))) {
        step(inputs, labels);
        trace(step)(inputs, labels);
    }
    double total = 0;
    for (const auto& [name, values] : io::state_dict(model)) total += sum(abs(values.to(f64))).item<double>();
    out << total << ',' << distributed::combined(accuracy).value() << ',' << distributed::combined(mean_loss).value()
        << ',';
}

void no_rows() {
    const Tensor tokens = randint(5, {1, 4}), label = tensor({1});
    step_on_one(models::lenet({{2, 2}, {4, 4}}), randn({1, 1, 28, 28}), label);
    step_on_one(models::resnet({2, 4}), randn({1, 3, 8, 8}), label);
    step_on_one(models::CharLstm(5, 4, 4), tokens, tokens);
    step_on_one(models::Gpt(5, 4, 8, 2, 1), tokens, tokens);
}

void files() {
    // Before any Group.
    summary::Writer log("log");
    const distributed::Group group;
    const nn::Dense model(1, 1 + group.rank());
    const auto step = trace([&](const Tensor& x) { return log.scalar("traced", x), x; });
    log.set_step(1);
    step(tensor(1.F));
    log.scalar("eager", 1);
    log.hparams({{"lr", 0.1}});
    log.embedding("points", ones({2, 2}));
    log.flush();
    io::save("shared", model);
    io::save("graph", trace(model).graph(ones({1, 1})));
    try {
        (void)io::load_graph("graph");
    } catch (const Error& error) {
        out << error.what();
    }
    group.barrier();
    (void)io::load_graph("graph");
    if (group.rank() != 1) return;
    const distributed::Alone alone;
    io::save("own", model);
    summary::Writer("own-log").scalar("eager", 1, 1);
    for (const Tensor& x : distributed::shard(data::range(5).batch(3))) print(x);
}

void refusals() {
    using distributed::shard;
    const int rank = distributed::Group().rank();
    const auto attempt = [](const std::function<void()>& action) {
        try {
            action();
            out << "no error\n";
        } catch (const Error& error) {
            out << error.what() << '\n';
        }
    };
    const Rows batches = data::range(8).batch(4);
    attempt([&] { (void)shard(batches).prefetch(2); });
    attempt([&] { (void)data::range(1).flat_map([&](const Tensor&) { return shard(batches); }).begin(); });
    attempt([&] { (void)shard(data::from_tensor_slices(ones({4, 4}))).begin(); });
    attempt([&] { (void)shard(batches.enumerate()).begin(); });
    attempt([&] { (void)shard(data::range(8 + rank).batch(4)).begin(); });
    manual_seed(rank);
    attempt([&] { (void)shard(data::from_tensor_slices(randperm(50)).batch(4)).begin(); });
    attempt([&] { io::Checkpoint().save("missing/run"); });
    attempt([&] { io::Checkpoint().load("missing/run"); });
    attempt([&] { rank == 0 ? io::Checkpoint().save("run") : distributed::Group().barrier(); });
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const char* const rank = std::getenv("PMIX_RANK"); // NOLINT(concurrency-mt-unsafe)
    out.open(std::string(rank ? rank : "0") + ".txt");
    if (words.at(0) == "passes") passes(words.at(1) == "sharded");
    if (words[0] == "draws") draws();
    if (words[0] == "no-rows") no_rows();
    if (words[0] == "files") files();
    if (words[0] == "refusals") refusals();
    if (words[0] == "train") {
        (void)distributed::Group();
        set_num_threads(2);
        std::ofstream(std::string(rank ? rank : "0") + ".pid") << getpid();
        train(words.at(1) == "sharded", std::stoi(words.at(2)), std::stoi(words.at(3)));
    }
    out.close();
}
