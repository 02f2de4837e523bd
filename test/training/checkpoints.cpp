// check_resume.py has the runs that are killed.
#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace reel::testing {
namespace {

/// checkpoint-v1.safetensors is one of these after `manual_seed(1)` and three steps.
struct Run {
    nn::Sequential model{nn::Dense(2, 3), nn::BatchNorm1d(3), nn::Dropout(0.25), nn::Dense(3, 1)};
    optim::Adam adam{model.parameters(), {.lr = 0.1}};
    optim::Schedule schedule{adam, optim::cosine_lr(10)};
    optim::MovingAverage average{model.parameters(), {.decay = 0.5}};
    data::Cursor<1> cursor = data::from_tensor_slices(reshape(arange(64.), {32, 2})).shuffle(8).batch(4).cursor();
    int step = 0;
    io::Checkpoint checkpoint{{"model", model},     {"optimizer", adam}, {"schedule", schedule},
                              {"average", average}, {"data", cursor},    {"step", step}};

    void advance(int steps) {
        for (const int end = step + steps; step < end; ++step) {
            const Tensor x = cursor.next().value() / 64;
            adam.minimize(mse_loss(model(x), sum(x, 1, true)));
            schedule.step();
            average.update();
        }
    }
};

std::string bytes_of(const io::Checkpoint& checkpoint) {
    const TemporaryFolder folder;
    checkpoint.save(folder / "state");
    return read_file(folder / "state");
}

} // namespace

TEST_CASE("a checkpoint of format version 1 loads, and its run goes on") {
    Run run;
    run.checkpoint.load(REEL_TEST_SOURCES "/checkpoint-v1.safetensors");
    CHECK((run.step == 3 && run.schedule.steps() == 3 && default_generator().state().seed == 1));
    CHECK_THAT(tensor(run.adam.lr()), near(tensor(0.0793892626)));
    CHECK(io::state_dict(run.model).at("1.num_batches_tracked").item<int>() == 3);
    run.advance(5);
    CHECK_FALSE(run.cursor.next());
}

TEST_CASE("a count in a checkpoint that is negative, or would overflow, is refused") {
    const TemporaryFolder folder;
    Run run;
    for (const char* key : {"optimizer.state.0.step", "schedule.steps", "average.updates"})
        for (const int64_t count : {int64_t{-1}, INT64_MAX}) {
            auto tensors = io::read_safetensors(REEL_TEST_SOURCES "/checkpoint-v1.safetensors");
            tensors.at(key) = tensor(count);
            io::write_safetensors(folder / "state", tensors);
            CHECK_ERROR(run.checkpoint.load(folder / "state"), key, "no count");
        }
}

TEMPLATE_TEST_CASE("an optimizer goes on with the same bits", "", optim::SGD, optim::Adam, optim::AdamW, optim::RMSprop,
                   optim::Adagrad, optim::Adadelta, optim::LBFGS) {
    const TemporaryFolder folder;
    const auto after_steps = [&](int steps, const std::string& name) {
        const Variable w(linspace(-1, 2, 5)), idle(ones(2));
        auto optimizer = [&] {
            if constexpr (std::is_same_v<TestType, optim::LBFGS>)
                return TestType({w, idle}, {.max_iter = 2, .history_size = 3});
            else if constexpr (std::is_same_v<TestType, optim::RMSprop>)
                return TestType({w, idle}, {.momentum = 0.5, .centered = true});
            else
                return TestType({w, idle});
        }();
        optim::Optimizer& any = optimizer;
        const io::Checkpoint checkpoint{{"w", w}, {"optimizer", any}};
        checkpoint.resume(folder / name);
        for (int step = 0; step < steps; ++step) {
            if constexpr (std::is_same_v<TestType, optim::LBFGS>)
                optimizer.minimize([&] { return sum(pow(w, 4)); });
            else
                optimizer.minimize(sum(pow(w, 4)));
            any.set_lr(any.lr() / 2);
            if (any.momentum()) any.set_momentum(any.momentum() == 0 ? 0.5 : 0);
        }
        checkpoint.save(folder / name);
        return w.value();
    };
    Tensor last;
    for (const int steps : {0, 1, 1, 3, 1}) last = after_steps(steps, "broken");
    CHECK_THAT(last, equals(after_steps(6, "whole")));
    CHECK(read_file(folder / "broken") == read_file(folder / "whole"));
}

TEST_CASE("a checkpoint that fails to load names the cause and changes nothing") {
    const TemporaryFolder folder;
    const std::string path = folder / "run";
    Run saved, run;
    saved.advance(3);
    saved.checkpoint.save(path);
    const auto good = io::read_safetensors(path);
    const auto check_refused = [&](const std::string& key, const Tensor& value, const char* cause) {
        auto tensors = good;
        tensors[key] = value;
        if (!value.defined()) tensors.erase(key);
        io::write_safetensors(path, tensors);
        const std::string before = bytes_of(run.checkpoint);
        CHECK_ERROR(run.checkpoint.resume(path), "load: ", path.c_str(), cause);
        CHECK(bytes_of(run.checkpoint) == before);
    };
    // Before the cursor and the optimizer have begun, and after.
    for (int round = 0; round < 2; ++round, run.advance(2)) {
        for (const auto& [key, value] : good) check_refused(key, {}, key.c_str());
        check_refused("epoch", tensor(1), "unexpected: \"epoch\"");
        check_refused("optimizer.state.0.max_exp_avg_sq", zeros({3, 2}), "unexpected");
        check_refused("optimizer.state.0.exp_avg", zeros({2, 3}), "is f32 [2, 3] in the file but f32 [3, 2]");
        check_refused("optimizer.param_groups.0.momentum", tensor(nan), "momentum");
        check_refused("optimizer.state.1.step", tensor(-1), "no count");
        check_refused("optimizer.kind", tensor({83, 71, 68}, u8), "is SGD in the file but Adam");
        check_refused("optimizer.param_groups.0.size", tensor(2), "is 2 in the file but 6");
        check_refused("optimizer.param_groups.0.lr", tensor(nan), "lr");
        check_refused("data.position", slice(good.at("data.position"), 0, 0, -1), "damaged");
        check_refused("step", tensor(int64_t{1} << 40), "cannot hold");
        check_refused("step", tensor(1.5), "is f64 [] in the file but i64 []");
    }

    saved.checkpoint.save(path);
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
    CHECK_ERROR(run.checkpoint.resume(path), "cut short");
    io::save(path, run.model);
    CHECK_ERROR(run.checkpoint.load(path), "not a checkpoint", "io::load");
    CHECK_FALSE(run.checkpoint.resume(folder / "absent"));
    CHECK_ERROR(run.checkpoint.load(folder / "absent"), "absent", "No such file");
}

TEST_CASE("a save that fails leaves the old checkpoint") {
    const TemporaryFolder folder;
    Run run;
    run.checkpoint.save(folder / "run");
    run.advance(1);
    {
        const FileSizeLimit limit(1000);
        CHECK_ERROR(run.checkpoint.save(folder / "run"), "save", "cannot write");
    }
    run.checkpoint.load(folder / "run");
    CHECK(run.step == 0);
    CHECK(folder.file_count() == 1);
}

TEST_CASE("a checkpoint takes the user's own state") {
    struct Best {
        enum class Phase : char { warm, cool } phase = Phase::warm;
        uint64_t hash = 0;
        bool done = false;
        std::string note;
        std::vector<double> history;
        Tensor hidden;
        void exchange(StateArchive& archive) {
            archive("phase", phase);
            archive("hash", hash);
            archive("done", done);
            archive("note", note);
            archive("history", history);
            archive("hidden", hidden);
        }
    } saved{Best::Phase::cool, UINT64_MAX, true, "na\xc3\xafve", {0.1, inf}, ones({2, 1}, u8)}, loaded;
    const TemporaryFolder folder;
    const auto path = folder / "best";
    CHECK_ERROR((io::Checkpoint{{"best", loaded}}.save(path)), "\"best.hidden\" is an undefined tensor");
    CHECK_ERROR((io::Checkpoint{{"a", saved}, {"a", saved}}.save(path)), "two values are named \"a.phase\"");
    CHECK_ERROR((io::Checkpoint{{"random", saved}}.save(path)), "\"random\" is taken");
    io::Checkpoint{{"best", saved}}.save(path);
    io::Checkpoint{{"best", loaded}}.load(path);
    CHECK((loaded.phase == saved.phase && loaded.hash == UINT64_MAX && loaded.done && loaded.note == saved.note));
    CHECK(loaded.history == saved.history);
    CHECK_THAT(loaded.hidden, equals(saved.hidden));
}

TEST_CASE("a model's weights come out of a checkpoint, and are saved in 16 bits") {
    const TemporaryFolder folder;
    const auto path = folder / "run";
    Run saved;
    const Run loaded;
    saved.advance(1);
    saved.checkpoint.save(path);
    CHECK_ERROR(io::load(path, loaded.model), "is a checkpoint", ".prefix");
    CHECK_ERROR(io::load(path, loaded.model, {.prefix = "optimizer."}), "missing: \"optimizer.0.weight\"", " more");
    io::load(path, loaded.model, {.prefix = "model."});
    const Variable ours = loaded.model.parameters()[0], theirs = saved.model.parameters()[0];
    CHECK_THAT(ours.value(), equals(theirs.value()));

    for (const DType half : {f16, bf16}) {
        io::save(path, saved.model, {.dtype = half});
        CHECK(io::read_safetensors(path).at("1.running_var").dtype() == half);
        CHECK(io::read_safetensors(path).at("1.num_batches_tracked").dtype() == i64);
        io::load(path, loaded.model);
        CHECK_THAT(ours.value(), equals(theirs.value().to(half).to(f32)));
    }
    theirs.assign(full({3, 2}, 70'000));
    CHECK_ERROR(io::save(path, saved.model, {.dtype = f16}), "\"0.weight\" holds 70000", "f16");
    CHECK_ERROR(io::save(path, saved.model, {.dtype = u8}), "save", "u8");
}

TEST_CASE("weights may lack batch norm's count, as in PyTorch") {
    Run saved, loaded;
    saved.advance(2), loaded.advance(1);
    auto tensors = io::state_dict(saved.model);
    tensors.erase("1.num_batches_tracked");
    io::load_state_dict(loaded.model, tensors);
    CHECK_THAT(io::state_dict(loaded.model).at("1.running_var"), equals(tensors.at("1.running_var")));
    CHECK(io::state_dict(loaded.model).at("1.num_batches_tracked").item<int>() == 1);
    tensors.erase("1.running_var");
    CHECK_ERROR(io::load_state_dict(loaded.model, tensors), "missing: \"1.running_var\";");
}

} // namespace reel::testing
