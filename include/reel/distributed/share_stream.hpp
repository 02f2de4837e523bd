// One rank's pass over a sharded dataset. Its saved position is that of the common stages, with the batches that were
// read ahead still whole, so it serves any rank of any number.
#pragma once

#include <reel/distributed/division.hpp>

#include <deque>
#include <mutex>

namespace reel::detail::sharing {

/// The common stream, and its batches that the program has not had yet. Background work reads it.
class Ledger {
public:
    StreamPtr input;

    /// Batch number `index` of this pass, which is read if it is the next. Empty at the end.
    Element at(int64_t index) {
        if (const std::lock_guard lock(listing_); index - first_ < std::ssize(open_)) return open_.at(index - first_);
        const std::lock_guard reading(reading_);
        Element batch;
        try {
            if (failure_) std::rethrow_exception(failure_);
            if (!input->next(batch)) return {};
            batch = checked(batch);
        } catch (...) {
            failure_ = std::current_exception();
            throw;
        }
        const std::lock_guard lock(listing_);
        return open_.emplace_back(batch);
    }

    /// Forgets the oldest batch, and gives its number of samples.
    int64_t close_one() {
        const std::lock_guard lock(listing_);
        const int64_t samples = open_.front().batching().samples;
        open_.pop_front();
        ++first_;
        return samples;
    }

    void exchange(Archive& archive, bool with_batches) {
        const std::lock_guard reading(reading_);
        if (failure_) std::rethrow_exception(failure_);
        if (with_batches) {
            // Only one who holds `reading_` adds to the list, and only this thread takes from it.
            if (const size_t count = archive.count(open_.size()); archive.restoring()) open_.resize(count);
            for (Element& batch : open_) {
                archive.element(batch);
                checked(batch);
            }
        }
        input->exchange(archive);
    }

private:
    static Element checked(const Element& batch) {
        if (!batch.record || batch.batching().samples == 0)
            fail("shard", "the elements must be batches; put batch(size) before it, with the size for all ranks");
        return batch;
    }

    std::mutex reading_, listing_;
    std::deque<Element> open_;
    int64_t first_ = 0;
    std::exception_ptr failure_;
};

/// A part of the stages between the ledger and the program. Its state follows from the ledger's.
struct OwnStream : Stream {
    Ledger& ledger;
    Seat seat;
    StreamPtr input;
    int64_t index = 0;

    OwnStream(Ledger& batches, Seat own, StreamPtr stream) : ledger(batches), seat(own), input(std::move(stream)) {}
    void exchange(Archive&) override {}

    /// A rank without rows works on one sample all the same, which shows the dtypes and shapes.
    static int64_t worked_on(Seat seat, int64_t samples) { return std::max<int64_t>(seat.rows_of(samples), 1); }
    static Element rows(const Element& batch, int64_t first, int64_t count) {
        Element part = new_element(batch.size(), batch.record->names);
        part.record->batching = {count, true};
        for (size_t i = 0; i < batch.size(); ++i) {
            const Tensor& x = batch.record->components[i];
            if (x.rank() == 0 || x.size(0) != batch.batching().samples)
                fail("shard", "component ", label_of(batch, i), " is ", x.shape(),
                     ", which has no row for each of the ", batch.batching().samples,
                     " samples; let only maps and prefetch follow the batching");
            part.record->components[i] = slice(x, 0, first, first + count);
        }
        return part;
    }
};

struct OwnRows final : OwnStream {
    using OwnStream::OwnStream;
    bool advance(Element& element) override {
        element = ledger.at(index);
        if (!element.record) return false;
        ++index;
        const int64_t samples = element.batching().samples;
        if (seat.ranks > 1) element = rows(element, seat.first_row_of(samples), seat.rows_of(samples));
        return true;
    }
};

struct OwnSamples final : OwnStream {
    Element bundle;
    int64_t row = 0, end = 0;

    using OwnStream::OwnStream;
    bool advance(Element& element) override {
        if (row == end) {
            bundle = ledger.at(index);
            if (!bundle.record) return false;
            ++index;
            const int64_t samples = bundle.batching().samples;
            row = std::min(seat.first_row_of(samples), samples - 1);
            end = row + worked_on(seat, samples);
        }
        element = Bundle::sample_in(bundle, row++);
        return true;
    }
};

/// Seems to end after the samples of a short batch, so that the batching stage behind it stops there.
struct BatchEnds final : OwnStream {
    int64_t full, left = 0;
    bool is_short = false;

    BatchEnds(Ledger& batches, Seat own, StreamPtr stream, int64_t size)
        : OwnStream(batches, own, std::move(stream)), full(size) {}
    void expect_batches(int64_t size) override { input->expect_batches(size); }
    bool advance(Element& element) override {
        if ((left == 0 && std::exchange(is_short, false)) || !input->next(element)) return false;
        if (left == 0) {
            left = worked_on(seat, ledger.at(index++).batching().samples);
            is_short = left < full;
        }
        --left;
        return true;
    }
};

struct WithoutStandIns final : OwnStream {
    using OwnStream::OwnStream;
    bool advance(Element& element) override {
        if (!input->next(element)) return false;
        if (seat.rows_of(ledger.at(index++).batching().samples) == 0) element = rows(element, 0, 0);
        return true;
    }
};

class ShareStream final : public Stream {
public:
    ShareStream(const Ref<Source>& batches, const Context& context, Seat seat)
        : batches_(batches), context_(context), seat_(seat), worked_on_(seat.ranks) {}

    void exchange(Archive& archive) override {
        if (failure_) std::rethrow_exception(failure_);
        // A position without the mark is of the dataset before it was sharded. The rest of that pass is not divided.
        is_divided_ = is_divided_ && archive.mark("reel shard 1");
        if (is_divided_) {
            archive.number(given_);
            worked_on_.resize(archive.count(worked_on_.size()));
            int64_t most = 0;
            for (int64_t& count : worked_on_) archive.number(count), most = std::max(most, count);
            if (std::ssize(worked_on_) != seat_.ranks) worked_on_.assign(seat_.ranks, most);
        }
        if (!stream_) open();
        ledger_.exchange(archive, is_divided_);
    }

private:
    /// Going on after an error would leave the ranks with different numbers of steps.
    bool advance(Element& element) override {
        if (failure_) std::rethrow_exception(failure_);
        try {
            if (!stream_) open();
            if (!stream_->next(element)) return false;
        } catch (...) {
            failure_ = std::current_exception();
            throw;
        }
        const int64_t samples = ledger_.close_one();
        for (int64_t rank = 0; rank < seat_.ranks; ++rank)
            worked_on_[rank] += OwnStream::worked_on({rank, seat_.ranks}, samples);
        ++given_;
        return true;
    }

    void add(const std::vector<Ref<Source>>& originals, int64_t first) {
        for (auto stage = originals.rbegin(); stage != originals.rend(); ++stage)
            stages_ = moved(*stage, stages_, seat_.rank, first);
    }

    void open() {
        parts_ = is_divided_ ? divided(batches_) : Division{batches_};
        const auto start = [this](const Source&, const Context& context) -> Stream* {
            ledger_.input = parts_.common->open(context);
            if (parts_.batching) return new OwnSamples(ledger_, seat_, {});
            return new OwnRows(ledger_, seat_, {});
        };
        stages_ = new_stage("shard", {}, {}, data::unknown, start);
        stages_->generates = batches_->generates;
        if (parts_.batching) {
            const int64_t full = OwnStream::worked_on(seat_, parts_.batching->settings[0]);
            add(parts_.on_samples, worked_on_[seat_.rank]);
            stages_ =
                new_stage_after(stages_, "shard", {}, data::unknown, [this, full](StreamPtr input, const Context&) {
                    return new BatchEnds(ledger_, seat_, std::move(input), full);
                });
            stages_ = moved(parts_.batching, stages_);
            stages_->settings[0] = full;
            stages_->drops_remainder = false;
            stages_ = new_stage_after(stages_, "shard", {}, data::unknown, [this](StreamPtr input, const Context&) {
                return new WithoutStandIns(ledger_, seat_, std::move(input));
            });
        }
        add(parts_.on_batches, given_);
        stream_ = stages_->open(context_);
    }

    const Ref<Source> batches_;
    const Context context_;
    const Seat seat_;
    bool is_divided_ = true;
    /// Batches so far, and each rank's samples. The draws of the maps go on from these.
    int64_t given_ = 0;
    std::vector<int64_t> worked_on_;
    std::exception_ptr failure_;
    // In this order, so that background work ends before what it uses goes.
    Division parts_;
    Ref<Source> stages_;
    Ledger ledger_;
    StreamPtr stream_;
};

} // namespace reel::detail::sharing
