// A prefetch whose background work also starts each element's upload. What waits in it stays the host's element, so a
// saved position is that of a plain prefetch, and is restored on any device.
#pragma once

#include <reel/data/prefetch.hpp>

namespace reel::detail::pipeline {

Ref<Source> prefetched_to(const Ref<Source>& input, Device device, int64_t count);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/cuda/side_upload.hpp>

namespace reel::detail::pipeline {

#ifdef REEL_CUDA
/// The uploads that have begun, in the order of their elements. A template only so that other programs do not compile
/// it.
template <class Upload = cuda::SideUpload>
class Arrivals {
public:
    explicit Arrivals(Device device) : device_(device) {}

    /// For the one thread that reads ahead at a time.
    void begin(const Element& element) {
        std::list<Arrival> one;
        Arrival& arrival = one.emplace_back(element);
        std::vector<Tensor> sources;
        std::vector<typename Upload::Copy> copies;
        for (size_t i = 0; i < element.size(); ++i) {
            Tensor x = component_of(element, i);
            if (!x.device().is_cuda() && !x.requires_grad()) {
                const View& from = sources.emplace_back(x.layout().dense() ? x : contiguous(x)).layout();
                x = room_for(from);
                copies.push_back({&x.layout(), &from});
            }
            arrival.components.push_back(std::move(x));
        }
        arrival.upload.emplace(device_, copies);
        const std::lock_guard lock(mutex_);
        arrivals_.splice(arrivals_.end(), one);
    }

    /// The element's components, which later kernels may use. Those whose upload was not begun are where they were.
    Element finish(const Element& element) {
        std::list<Arrival> one;
        {
            // An element that was restored has no arrival.
            const std::lock_guard lock(mutex_);
            const auto next = arrivals_.begin();
            if (!arrivals_.empty() && next->sent.record.get() == element.record.get() && next->sent.row == element.row)
                one.splice(one.end(), arrivals_, next);
        }
        if (one.empty()) return element;
        one.front().upload->join();
        return element_of("prefetch_to", one.front().components, element.record->names);
    }

private:
    struct Arrival {
        Element sent;
        std::vector<Tensor> components;
        /// Last, so that it joins before the components' blocks go back to the cache.
        std::optional<Upload> upload;

        explicit Arrival(Element element) : sent(std::move(element)) {}
    };

    Tensor room_for(const View& from) const {
        const Ref<Array> room(new Array([&] { return from; }));
        room->view.device = device_;
        room->allocate_elements();
        return Tensor(room);
    }

    Device device_;
    std::mutex mutex_;
    std::list<Arrival> arrivals_;
};

template <class Uploads = Arrivals<>>
class PrefetchTo final : public Stream {
public:
    PrefetchTo(const Source& input, const Context& context, Device device, int64_t count)
        : device_(device), uploads_(device),
          input_(count == 0 ? input.open(context)
                            : StreamPtr(new ReadAhead<Begin>(input, context, {1, count, count}, {this}))) {}

    void exchange(Archive& archive) override { input_->exchange(archive); }

private:
    struct Begin {
        PrefetchTo* stream;
        void operator()(const Element& element, int64_t) const {
            if (stream->device_.is_cuda()) stream->uploads_.begin(element);
        }
    };

    bool advance(Element& element) override {
        Element sent;
        if (!input_->next(sent)) return false;
        const Element arrived = uploads_.finish(sent);
        Element moved = new_element(sent.size(), sent.record->names);
        moved.record->batching = sent.batching();
        for (size_t i = 0; i < moved.size(); ++i) moved.record->components[i] = component_of(arrived, i).to(device_);
        element = std::move(moved);
        return true;
    }

    Device device_;
    Uploads uploads_;
    /// Last, so that its work ends first.
    StreamPtr input_;
};
#endif

REEL_BEGIN_OPS(PrefetchTo)
REEL_OP(Ref<Source>) prefetched_to(const Ref<Source>& input, Device device, int64_t count) {
    require_available(device);
    if (count != 0) count = prefetch_count("prefetch_to", count);
#ifdef REEL_CUDA
    return new_stage("prefetch", {}, {&input, 1}, input->cardinality, [=](const Source& stage, const Context& context) {
        return new PrefetchTo<>(*stage.inputs[0], context, device, count);
    });
#else
    return prefetched(input, count);
#endif
}
REEL_END_OPS(PrefetchTo)

} // namespace reel::detail::pipeline
#endif
