// Streams of random keys. Each draw takes the next key of its stream, so a program repeats bit for bit.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/effect.hpp>

#include <optional>

namespace reel {

class Generator;

namespace detail {

struct RandomStream : Counted {
    std::atomic<uint64_t> seed = 0, draws = 0;
    /// Keys given to the stages of datasets since the seed was set, and the times that it was set.
    std::atomic<uint64_t> stage_keys = 0, seedings = 0;
    /// Whether it belongs to one call of a dataset's function, and whether other such calls run at the same time.
    bool within_call = false, among_threads = false;
    /// How many of its holders are effects in graphs.
    std::atomic<long> effects = 0;
    /// In the stream of a Generator: it changes when one is pointed elsewhere.
    std::optional<Revision> handles = {};
};
void destroy(RandomStream* stream) noexcept;
struct GeneratorEffect;

/// Joins every key of the global stream, so that the ranks of a job draw differently from one seed.
REEL_GLOBAL std::atomic<uint64_t> rank_salt = 0;

/// The global stream's next key for `random_bits`, without the salt.
uint64_t next_random_key();
/// Advances the stream, and gives its key as an op's input: an i64 scalar on the host.
Tensor draw_key(const Generator& generator);
/// What a kernel makes of that input.
inline uint64_t key_in(const View& key) { return static_cast<uint64_t>(*key.as<int64_t>()); }

} // namespace detail

/// A stream of draws of its own. It is a handle: copies share the stream, so a copy never repeats a draw.
class Generator {
public:
    struct State {
        uint64_t seed = 0;
        /// Calls of random functions since the seed was set.
        uint64_t draws = 0;
        /// Seeds given to the stages of datasets since then.
        uint64_t stage_keys = 0;
        friend bool operator==(const State&, const State&) = default;
    };

    explicit Generator(uint64_t seed);
    // No moves, so that a generator that was moved from keeps its stream.
    Generator(const Generator&) = default;
    Generator& operator=(const Generator& other) & {
        if (this == &other || own_.get() == other.own_.get()) return *this;
        if (own_ && own_->handles) own_->handles->note_change();
        own_ = other.own_;
        return *this;
    }

    void manual_seed(uint64_t seed);
    State state() const;
    /// The draws that followed `state()` follow again.
    void set_state(State state);
    /// For checkpoints.
    template <class Archive>
    void exchange(Archive& archive) {
        State saved = state();
        archive("seed", saved.seed);
        archive("draws", saved.draws);
        archive("stage_keys", saved.stage_keys);
        if (archive.loading()) set_state(saved);
    }

    /// Advances the stream, and gives a key for `random_bits`. An op takes `draw_key` instead, which can be traced.
    uint64_t next_key() const;
    /// What its copies share. Null for the global stream.
    const detail::RandomStream* own_stream() const { return own_.get(); }

private:
    struct Global {};
    explicit Generator(Global) {}
    friend detail::GeneratorEffect;
    friend Generator default_generator();
    friend Tensor detail::draw_key(const Generator&);
    detail::RandomStream& stream() const;

    detail::Ref<detail::RandomStream> own_;
};

/// A handle to the global stream, from which a function draws unless it is given a generator.
[[nodiscard]] inline Generator default_generator() { return Generator(Generator::Global{}); }

/// Restarts the global stream: tensors, layers' initial weights and datasets. A program starts with seed 0.
void manual_seed(uint64_t seed);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/base/threefry.hpp>

#include <reel/core/primitives.hpp>

namespace reel {
namespace detail {

REEL_GLOBAL RandomStream global_random_stream;
/// Takes the place of the global stream while this thread runs a dataset's function on one element.
REEL_GLOBAL thread_local RandomStream* element_stream = nullptr;

inline RandomStream& default_stream() { return element_stream ? *element_stream : global_random_stream; }

inline uint64_t salt_of(const RandomStream& stream) { return &stream == &global_random_stream ? rank_salt.load() : 0; }

/// For a stage that may never draw. It is counted apart, so that adding one changes no other draw of the program.
[[gnu::cold]] inline uint64_t next_stage_key() {
    return random_bits(default_stream().seed, ~uint64_t{1} - default_stream().stage_keys++);
}

/// If set, it gives this thread its keys in place of the generators, so that draws can be recorded and repeated.
struct KeySource {
    FunctionRef<const Generator&, Tensor&> give;
    /// A trace that starts later gets its keys when it runs.
    const Tracer* within = tracer;
};
REEL_GLOBAL thread_local const KeySource* key_source = nullptr;

/// What a trace does to a generator on each call.
struct GeneratorEffect : Effect {
    const Generator generator;

    GeneratorEffect(const char* what, const Generator& used) : Effect(what, Variables::untouched), generator(used) {
        if (!generator.own_) return;
        if (generator.own_->handles) generator.own_->handles->note_use();
        ++generator.own_->effects;
    }
    ~GeneratorEffect() override {
        if (generator.own_) --generator.own_->effects;
    }

    bool is_held_by_graphs_alone() const { return generator.own_->references() == generator.own_->effects; }
};

struct KeyDraw final : GeneratorEffect {
    explicit KeyDraw(const Generator& drawn) : GeneratorEffect("random_key", drawn) {}
    Tensor run(LeanSpan<const Tensor>) const override { return draw_key(generator); }
};

struct Reseeding final : GeneratorEffect {
    const uint64_t seed;
    /// It stands for the constructor.
    const bool makes;

    Reseeding(const Generator& seeded, uint64_t number, bool is_new = false)
        : GeneratorEffect("manual_seed", seeded), seed(number), makes(is_new) {}

    /// A generator that the function made and the program has kept, such as a static one, is made only once.
    bool applies() const { return !makes || is_held_by_graphs_alone(); }
    Tensor run(LeanSpan<const Tensor>) const override {
        if (applies()) Generator(generator).manual_seed(seed);
        return {};
    }
};

REEL_DEFINE void destroy(RandomStream* stream) noexcept { delete stream; }
REEL_DEFINE uint64_t next_random_key() { return default_generator().next_key() ^ salt_of(default_stream()); }

} // namespace detail

inline detail::RandomStream& Generator::stream() const { return own_ ? *own_ : detail::default_stream(); }

REEL_DEFINE Generator::Generator(uint64_t seed) : own_(new detail::RandomStream) {
    own_->seed = seed;
    own_->handles.emplace();
    own_->within_call = detail::element_stream != nullptr;
    if (detail::tracer)
        detail::tracer->add_effect(detail::Ref<detail::Effect>(new detail::Reseeding(*this, seed, true)), {}, nullptr);
}

REEL_DEFINE void Generator::manual_seed(uint64_t seed) {
    if (detail::tracer)
        return void(
            detail::tracer->add_effect(detail::Ref<detail::Effect>(new detail::Reseeding(*this, seed)), {}, nullptr));
    set_state({seed});
    ++stream().seedings;
}

REEL_DEFINE Generator::State Generator::state() const {
    detail::refuse_in_trace("Generator::state", "call it between steps");
    return {stream().seed, stream().draws, stream().stage_keys};
}

REEL_DEFINE void Generator::set_state(State state) {
    detail::refuse_in_trace("Generator::set_state", "call it between steps");
    stream().seed = state.seed;
    stream().draws = state.draws;
    stream().stage_keys = state.stage_keys;
}

REEL_DEFINE Tensor detail::draw_key(const Generator& generator) {
    RandomStream& stream = generator.stream();
    if (default_stream().among_threads && !stream.within_call)
        fail("map", "workers would draw from one Generator in an order that changes from run to run; draw "
                    "without a generator, and give the stage a seed");
    Tensor key;
    if (key_source && key_source->within == tracer) {
        key_source->give(generator, key);
    } else if (tracer) {
        const View number({}, i64);
        key = tracer->add_effect(Ref<Effect>(new KeyDraw(generator)), {}, &number);
    } else {
        key = Tensor(new_array({}, i64));
        *key.layout().as<int64_t>() = static_cast<int64_t>(random_bits(stream.seed, stream.draws++) ^ salt_of(stream));
    }
    return key;
}

REEL_DEFINE uint64_t Generator::next_key() const {
    return static_cast<uint64_t>(detail::draw_key(*this).item<int64_t>());
}

REEL_DEFINE void manual_seed(uint64_t seed) { default_generator().manual_seed(seed); }

} // namespace reel
#endif
