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

    static const OtherRanks* find() {
        static const Link link(Job::instance());
        return link.size > 1 ? &link : nullptr;
    }

private:
    Job& job_;
};

inline const bool is_linked = (find_other_ranks = Link::find, true);

} // namespace reel::detail::ranks
