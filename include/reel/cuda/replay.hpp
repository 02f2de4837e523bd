// How a traced call becomes one launch. The host's part runs on every call, as it does on the CPU, but the launches are
// only written down. A list of a form that was seen before is launched as a graph, after the nodes whose arguments
// differ have been updated. So a graph does exactly what the launches would have done, and can hold nothing stale.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/control.hpp>
#include <reel/cuda/graph.hpp>
#include <reel/cuda/memory.hpp>

#include <list>
#include <optional>

namespace reel::cuda {

/// The graphs of one traced program. Only the thread whose turn it is on their GPU touches them.
class Replays {
public:
    Habits habits;
    /// Empty between calls. It keeps its capacity.
    Commands pending;

    /// Launches `pending`, and leaves anything in it.
    void launch(const Context& gpu) {
        Replay* const replay = pending.size() >= fewest_commands ? seen_before(gpu) : nullptr;
        if (replay && replay->launch(gpu, pending)) return gpu.counts.graphs.add();
        for (size_t i = 0; i < pending.size(); ++i) pending.enqueue(i, gpu.bare_stream());
        gpu.counts.singles.add(static_cast<int64_t>(pending.size()));
    }

private:
    static constexpr size_t fewest_commands = 2, most_replays = 32;
    static constexpr int most_failures = 3;

    struct Replay {
        /// What the graph does now.
        Commands commands;
        std::optional<Graph> graph = {};
        int failures = 0;
        int64_t freed_blocks = 0;

        /// False if the driver or a library will not have it. Nothing has run then.
        bool launch(const Context& gpu, Commands& wanted) {
            if (failures >= most_failures) return false;
            // The driver may have tied a node to an allocation, which a new one at the same address does not replace.
            if (const int64_t now = gpu.counts.freed_blocks.read(); std::exchange(freed_blocks, now) != now) {
                graph.reset();
                return false;
            }
            try {
                if (!graph) {
                    graph.emplace(gpu, wanted);
                    gpu.counts.graphs_built.add();
                } else {
                    update(*graph, gpu, wanted);
                }
                graph->launch(); // the first one may find no memory for the graph
            } catch (const std::exception&) {
                graph.reset();
                ++failures;
                return false;
            }
            std::swap(commands, wanted);
            return true;
        }

        void update(const Graph& built, const Context& gpu, const Commands& wanted) const {
            for (size_t i = 0; i < wanted.size(); ++i) {
                if (wanted.agrees_with(commands, i)) continue;
                built.update(wanted, i);
                gpu.counts.updated_nodes.add();
            }
        }
    };

    /// Building a graph costs many launches, so a form that comes only once, as a first call's does, gets none.
    Replay* seen_before(const Context& gpu) {
        for (auto replay = replays_.begin(); replay != replays_.end(); ++replay) {
            if (!pending.has_form_of(replay->commands)) continue;
            replays_.splice(replays_.begin(), replays_, replay);
            return &*replay;
        }
        if (replays_.size() == most_replays) replays_.pop_back();
        replays_.emplace_front().commands = pending;
        replays_.front().freed_blocks = gpu.counts.freed_blocks.read();
        return nullptr;
    }

    /// The one that was used last comes first.
    std::list<Replay> replays_;
};

/// While one lives, this thread's launches on the GPU are put off. One thread at a time has its turn at that; another
/// launches as usual meanwhile.
class Batch final : Backlog {
public:
    Batch(Device device, Replays& replays)
        : Backlog(one_for<Context>(device), replays.pending, replays.habits), allocator_(one_for<Allocator>(device)),
          replays_(replays) {
        if (open()) habits.start_call();
    }
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;

    /// After an error, what came before it still runs, as it would have without a graph.
    ~Batch() {
        try {
            close();
        } catch (...) { // NOLINT(bugprone-empty-catch): the first error is on its way
        }
    }

    /// Launches all so far, and ends the turn.
    void close() {
        if (current != this) return;
        const std::unique_ptr<Batch, void (*)(Batch*)> at_last(this, [](Batch* self) { self->end_turn(); });
        submit();
    }

    /// Runs `f` with nothing put off. That is for code that may wait for other threads, or hand them tensors.
    static void outside(const auto& f) {
        auto* const batch = static_cast<Batch*>(current);
        if (batch) batch->close();
        f();
        if (batch) batch->open();
    }

private:
    /// If it is inlined, g++ takes `current` for a dangling pointer.
    [[gnu::noinline]] bool open() {
        if (current || !graphs_are_on.load(std::memory_order_relaxed) || !allocator_.start_holding()) return false;
        current = this;
        return true;
    }

    void end_turn() noexcept {
        current = nullptr;
        allocator_.release_held(true);
        unlock_gradients();
    }

    void submit() override {
        const std::unique_ptr<Commands, void (*)(Commands*)> at_last(&commands, [](Commands* all) { all->clear(); });
        if (commands.size() > 0) replays_.launch(gpu.enter());
        allocator_.release_held(false);
    }

    Allocator& allocator_;
    Replays& replays_;
};

} // namespace reel::cuda

#endif
