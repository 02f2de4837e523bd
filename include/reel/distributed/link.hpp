// Lets files, logs and datasets find the other ranks, even before the program has made a Group.
#pragma once

#include <reel/distributed/checkpoints.hpp>
#include <reel/distributed/transfers.hpp>

namespace reel::detail::ranks {

class Link final : public OtherRanks {
public:
    explicit Link(Job& job) : OtherRanks(job.rank, job.size), job_(job) {}

    std::vector<std::string> gather(const char* what, const std::string& own) const override {
        Turn turn(job_, what, {static_cast<double>(own.size())});
        turn.agree();
        std::vector<int64_t> counts(size);
        int64_t total = 0;
        for (int other = 0; other < size; ++other)
            total += counts[other] = static_cast<int64_t>(turn.numbers_of(other)[0]);
        const Tensor sent(new_array(std::ssize(own), u8));
        Tensor received(new_array(total, u8));
        own.copy(sent.layout().as<char>(), own.size());
        gather_into(received, sent, counts, turn);
        std::vector<std::string> all;
        all.reserve(size);
        for (const char* next = received.layout().as<char>(); const int64_t count : counts)
            all.emplace_back(std::string_view(std::exchange(next, next + count), count));
        return all;
    }

    void write_checkpoint(std::map<std::string, Tensor>& tensors, FunctionRef<> write,
                          FunctionRef<StateArchive&> list) const override {
        sharing::write_for_all(*this, tensors, write, list);
    }
    void read_checkpoint(std::map<std::string, Tensor>& tensors, FunctionRef<> read,
                         FunctionRef<StateArchive&> list) const override {
        sharing::read_for_all(*this, tensors, read, list);
    }

    void note_left(const char* path) const override {
        const std::lock_guard lock(mutex_);
        left_in_turn_[path] = job_.turns;
    }
    bool may_be_unwritten(const char* path) const override {
        const std::lock_guard lock(mutex_);
        const auto found = left_in_turn_.find(path);
        return found != left_in_turn_.end() && found->second == job_.turns;
    }

    REEL_EXPORT static const OtherRanks* find() {
        // Never destroyed, since users' static objects may save.
        static const auto* const link = new Link(Job::instance());
        return link->size > 1 ? link : nullptr;
    }

private:
    Job& job_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, int64_t> left_in_turn_;
};

inline const bool is_linked = (find_other_ranks = Link::find, true);

} // namespace reel::detail::ranks
