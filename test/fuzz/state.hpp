// Checkpoints and the positions of cursors. What is restored is then used.
#pragma once

#include "../data/stage_kinds.hpp"
#include "../support/plain.hpp"
#include "inputs.hpp"

namespace reel::fuzz {

/// Numbers that are stored in 8 bytes are seldom hit whole by changes of single bytes.
inline void mutate_number(std::string& input, uint64_t seed) {
    constexpr int64_t extremes[] = {-2, -1, 0, 1, 2, 3, 1000, INT32_MAX, int64_t{1} << 62, INT64_MAX, INT64_MIN};
    std::vector<size_t> places;
    for (size_t at = 1; at + 8 <= input.size(); ++at) {
        int64_t number = 0;
        std::memcpy(&number, &input[at], sizeof number);
        if (number >= -2 && number < 200) places.push_back(at);
    }
    testing::Random random(seed);
    if (places.empty() || random.one_in(2)) return;
    std::memcpy(&input[places[random.integer(0, std::ssize(places) - 1)]],
                &extremes[random.integer(0, std::ssize(extremes) - 1)], sizeof(int64_t));
}

struct Run {
    nn::Sequential model{nn::Dense(2, 1), nn::BatchNorm1d(1)};
    std::shared_ptr<optim::Optimizer> optimizer;
    optim::Schedule schedule{*optimizer, optim::cosine_lr(10)};
    optim::MovingAverage average{model.parameters()};
    io::Checkpoint checkpoint{{"m", model}, {"o", *optimizer}, {"s", schedule}, {"a", average}};

    static constexpr unsigned kinds = 6;
    explicit Run(unsigned kind) : optimizer(optimizer_of(kind, model.parameters())) {}

    static std::shared_ptr<optim::Optimizer> optimizer_of(unsigned kind, const std::vector<Variable>& weights) {
        using namespace optim;
        switch (kind % kinds) {
        case 0: return std::make_shared<SGD>(weights, SGD::Options{.momentum = 0.5});
        case 1: return std::make_shared<Adam>(weights);
        case 2: return std::make_shared<RMSprop>(weights);
        case 3: return std::make_shared<Adagrad>(weights);
        case 4: return std::make_shared<Adadelta>(weights);
        default: return std::make_shared<LBFGS>(weights, LBFGSOptions{.max_iter = 3, .history_size = 2});
        }
    }

    void step() {
        const auto loss = [&] { return sum(exp(model(reshape(sin(arange(6.)), {3, 2}).to(f32)))); };
        if (auto* const lbfgs = dynamic_cast<optim::LBFGS*>(optimizer.get()))
            lbfgs->minimize(loss);
        else
            optimizer->minimize(loss());
        schedule.step();
        average.update();
    }
};

inline const Target checkpoint{
    "checkpoint",
    [](unsigned choice, const std::string& content) {
        Run run(choice);
        run.checkpoint.load(file_with(content));
        run.step();
    },
    [](const std::string& path) {
        Seeds seeds;
        for (unsigned kind = 0; kind < Run::kinds; ++kind) {
            Run run(kind);
            run.step();
            run.checkpoint.save(path);
            add(seeds, {kind}, content_of(path));
        }
        return seeds;
    },
    mutate_number,
};

/// The chosen source and stage, and then named elements that wait in a buffer.
inline data::Dataset<data::by_name> pipeline(unsigned choice) {
    using namespace testing;
    const int kind = static_cast<int>(choice) % stage_kinds, source = static_cast<int>(choice) / stage_kinds % 3;
    const auto named = [](Tensor i) { return data::Features{{"i", i}, {"small", stack({i < 5, i < 9})}}; };
    return with_stage(source_of(source), kind, 3).map(named).shuffle(2);
}

inline const Target position{
    "position",
    [](unsigned choice, const std::string& content) {
        const auto sum =
            static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()));
        data::Cursor cursor(pipeline(choice));
        cursor.restore({content + std::string(reinterpret_cast<const char*>(&sum), sizeof sum)});
        static_cast<void>(cursor.position());
        drain(cursor);
    },
    [](const std::string&) {
        Seeds seeds;
        for (unsigned choice = 0; choice < 3 * testing::stage_kinds; ++choice) {
            data::Cursor cursor(pipeline(choice));
            static_cast<void>(cursor.next());
            const std::string bytes = cursor.position().bytes;
            add(seeds, {choice}, bytes.substr(0, bytes.size() - sizeof(uint32_t)));
        }
        return seeds;
    },
    mutate_number,
};

} // namespace reel::fuzz
