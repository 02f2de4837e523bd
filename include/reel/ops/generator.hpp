// Streams of random keys. Each draw takes the next key of its stream, so a program repeats bit for bit.
#pragma once

#include <reel/base/config.hpp>
#include <reel/base/function_ref.hpp>
#include <reel/runtime/ref.hpp>

namespace reel {
namespace detail {

struct RandomStream : Counted {
    std::atomic<uint64_t> seed = 0, draws = 0;
};
void destroy(RandomStream* stream) noexcept;

/// The global stream's next key for `random_bits`.
uint64_t next_random_key();

} // namespace detail

/// A stream of draws of its own. It is a handle: copies share the stream, so a copy never repeats a draw.
class Generator {
public:
    struct State {
        uint64_t seed = 0;
        /// Calls of random functions since the seed was set.
        uint64_t draws = 0;
        friend bool operator==(const State&, const State&) = default;
    };

    explicit Generator(uint64_t seed) : own_(new detail::RandomStream) { own_->seed = seed; }
    // No moves, so that a generator that was moved from keeps its stream.
    Generator(const Generator&) = default;
    Generator& operator=(const Generator&) & = default;

    void manual_seed(uint64_t seed) { set_state({seed, 0}); }
    State state() const;
    /// The draws that followed `state()` follow again.
    void set_state(State state);

    /// For the authors of ops: advances the stream, and gives a key for `random_bits`.
    uint64_t next_key() const;

private:
    struct Global {};
    explicit Generator(Global) {}
    friend Generator default_generator();
    detail::RandomStream& stream() const;

    /// Null for the global stream.
    detail::Ref<detail::RandomStream> own_;
};

/// A handle to the global stream, from which a function draws unless it is given a generator.
[[nodiscard]] inline Generator default_generator() { return Generator(Generator::Global{}); }

/// Restarts the global stream: tensors, layers' initial weights and shuffles. A program starts with seed 0.
void manual_seed(uint64_t seed);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/base/threefry.hpp>

namespace reel {
namespace detail {

inline constinit RandomStream global_random_stream;

/// If set, it gives this thread its keys in place of the generators, so that draws can be recorded and repeated.
using KeySource = FunctionRef<const Generator&, uint64_t&>;
inline constinit thread_local const KeySource* key_source = nullptr;

REEL_DEFINE void destroy(RandomStream* stream) noexcept { delete stream; }
REEL_DEFINE uint64_t next_random_key() { return default_generator().next_key(); }

} // namespace detail

inline detail::RandomStream& Generator::stream() const { return own_ ? *own_ : detail::global_random_stream; }

REEL_DEFINE Generator::State Generator::state() const { return {stream().seed, stream().draws}; }

REEL_DEFINE void Generator::set_state(State state) {
    stream().seed = state.seed;
    stream().draws = state.draws;
}

REEL_DEFINE uint64_t Generator::next_key() const {
    if (!detail::key_source) return detail::random_bits(stream().seed, stream().draws++);
    uint64_t key = 0;
    (*detail::key_source)(*this, key);
    return key;
}

REEL_DEFINE void manual_seed(uint64_t seed) { default_generator().manual_seed(seed); }

} // namespace reel
#endif
