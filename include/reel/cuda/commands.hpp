// Work for a GPU, written down so that it can be launched later, or as a part of a graph.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/driver.hpp>

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace reel::cuda {

/// One kind of call of a library, such as the product of two given layouts. Its work depends on the pointers alone.
struct Routine {
    enum class Use : std::uint8_t {
        /// Its first call loads kernels and may be refused, so that is neither put off nor captured.
        untried,
        in_graphs,
        /// Capturing it has failed.
        alone
    };

    /// False if the library has no way to do it.
    std::function<bool(CUstream, void* const* pointers)> enqueue;
    std::atomic<Use> use = Use::untried;
};

/// Stands before a kernel's arguments.
struct Dimensions {
    unsigned blocks[3], threads[2], shared_bytes;
};

inline void launch_kernel(CUfunction kernel, const Dimensions& sizes, const void* arguments, CUstream stream) {
    void* parameters[] = {const_cast<void*>(arguments)};
    REEL_DRIVER(cuLaunchKernel, kernel, sizes.blocks[0], sizes.blocks[1], sizes.blocks[2], sizes.threads[0],
                sizes.threads[1], 1, sizes.shared_bytes, stream, parameters, nullptr);
}

class Commands {
public:
    /// A kernel with its dimensions and arguments, or a routine with its pointers.
    struct Command {
        CUfunction kernel;
        std::shared_ptr<Routine> routine;
        size_t first_word, end_word;
    };

    void add(CUfunction kernel, const Dimensions& sizes, const void* arguments, size_t bytes) {
        const size_t first = words_.size();
        words_.resize(first + dimension_words + (bytes + sizeof(void*) - 1) / sizeof(void*));
        std::memcpy(static_cast<void*>(&words_[first]), &sizes, sizeof sizes);
        std::memcpy(static_cast<void*>(&words_[first + dimension_words]), arguments, bytes);
        list_.push_back({kernel, {}, first, words_.size()});
    }

    void add(std::shared_ptr<Routine> routine, std::span<void* const> pointers) {
        const size_t first = words_.size();
        words_.insert(words_.end(), pointers.begin(), pointers.end());
        list_.push_back({nullptr, std::move(routine), first, words_.size()});
    }

    size_t size() const { return list_.size(); }
    const Command& operator[](size_t i) const { return list_[i]; }
    void clear() {
        list_.clear();
        words_.clear();
    }

    /// Of a kernel.
    Dimensions dimensions(size_t i) const {
        Dimensions sizes{};
        std::memcpy(&sizes, static_cast<const void*>(&words_[list_[i].first_word]), sizeof sizes);
        return sizes;
    }
    const void* arguments(size_t i) const {
        return static_cast<const void*>(&words_[list_[i].first_word + dimension_words]);
    }

    void enqueue(size_t i, CUstream stream) const {
        const Command& command = list_[i];
        if (command.kernel) return launch_kernel(command.kernel, dimensions(i), arguments(i), stream);
        if (!command.routine->enqueue(stream, &words_[command.first_word]))
            fail("cuda", "a library has refused a call that it took before");
    }

    /// Whether the two differ at most in dimensions, arguments and pointers.
    bool has_form_of(const Commands& other) const {
        return std::equal(list_.begin(), list_.end(), other.list_.begin(), other.list_.end(),
                          [](const Command& a, const Command& b) {
                              return a.kernel == b.kernel && a.routine == b.routine && a.end_word == b.end_word;
                          });
    }

    /// Given that they have one form.
    bool agrees_with(const Commands& other, size_t i) const {
        const size_t first = list_[i].first_word;
        return std::equal(&words_[first], words_.data() + list_[i].end_word, &other.words_[first]);
    }

private:
    static constexpr size_t dimension_words = sizeof(Dimensions) / sizeof(void*);
    static_assert(sizeof(Dimensions) % sizeof(void*) == 0);

    std::vector<Command> list_;
    std::vector<void*> words_;
};

} // namespace reel::cuda

#endif
