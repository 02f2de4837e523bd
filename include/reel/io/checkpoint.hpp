// All the state of a training run in one safetensors file.
#pragma once

#include <reel/io/weights.hpp>
#include <reel/ops/generator.hpp>

namespace reel {
namespace detail {

/// A name, and a reference to something that a StateArchive takes, or to a module.
struct CheckpointPart {
    std::string name;
    const void* object;
    void (*exchange)(StateArchive&, const CheckpointPart&);

    template <class T>
    CheckpointPart(const std::string& key, T& part)
        : name(key), object(&part), exchange([](StateArchive& archive, const CheckpointPart& self) {
              T& value = *static_cast<T*>(const_cast<void*>(self.object));
              if constexpr (!std::derived_from<T, nn::Module>) {
                  archive(self.name, value);
              } else {
                  exchange_module(archive, self.name + '.', value);
                  if constexpr (requires { value.exchange(archive); }) archive(self.name, value);
              }
          }) {}
};

void save_checkpoint(const io::Path& path, LeanSpan<const CheckpointPart> parts);
/// False if there is no such file, and `optional` allows that.
bool load_checkpoint(const io::Path& path, LeanSpan<const CheckpointPart> parts, bool optional);

} // namespace detail

namespace io {

/// Names what a run consists of: modules, optimizers, schedules, cursors, counters, and whatever else a StateArchive
/// takes. It refers to them, so they must outlive it. The global random state is always a part.
///
///     io::Checkpoint checkpoint{{"model", model}, {"optimizer", adam}, {"data", cursor}, {"step", step}};
class Checkpoint {
public:
    Checkpoint() = default;
    Checkpoint(std::initializer_list<detail::CheckpointPart> parts) {
        for (const detail::CheckpointPart& part : parts) parts_.push_back(part);
    }
    template <class T>
    void add(const std::string& name, T& part) {
        parts_.push_back({name, part});
    }

    /// Atomic and durable, as `write_safetensors` is. Of several ranks, all must call this, `load` and `resume`.
    REEL_ON_DEMAND void save(const Path& path) const { detail::save_checkpoint(path, parts_); }
    /// The file must hold exactly these parts. After an error, none has changed.
    REEL_ON_DEMAND void load(const Path& path) const { detail::load_checkpoint(path, parts_, false); }
    /// Loads the file if there is one, and says whether there was.
    REEL_ON_DEMAND bool resume(const Path& path) const { return detail::load_checkpoint(path, parts_, true); }

private:
    detail::LeanVector<detail::CheckpointPart> parts_;
};

} // namespace io
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

REEL_ON_DEMAND void exchange_parts(StateArchive& archive, LeanSpan<const CheckpointPart> parts) {
    for (const CheckpointPart& part : parts) {
        if (part.name.empty() || part.name == "random")
            archive.refuse(part.name, "cannot name a part: it must not be empty, and \"random\" is taken");
        part.exchange(archive, part);
    }
    // Last, because a dataset may take a seed when it is looked at.
    Generator global = default_generator();
    archive("random", global);
}

REEL_BEGIN_OPS(CheckpointFile)
REEL_OP(void) save_checkpoint(const io::Path& path, LeanSpan<const CheckpointPart> parts) {
    refuse_in_trace("save", "save between calls");
    const auto list = [&](StateArchive& archive) { exchange_parts(archive, parts); };
    TensorMap tensors;
    blaming([&] { tensors = StateMap<>::gather(list); }, "save: ", path.c_str());
    const auto write = [&] { safetensors::write({"save", path.c_str()}, tensors); };
    const OtherRanks* const others = other_ranks();
    others ? others->write_checkpoint(tensors, write, list) : write();
}

REEL_OP(bool) load_checkpoint(const io::Path& path, LeanSpan<const CheckpointPart> parts, bool optional) {
    refuse_in_trace("load", "load between calls");
    const auto list = [&](StateArchive& archive) { exchange_parts(archive, parts); };
    TensorMap tensors;
    const auto read = [&] {
        if (optional && ::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return;
        const FileName file{"load", path.c_str()};
        tensors = safetensors::read<void>(file);
        if (!tensors.contains("random.seed"))
            file.fail("is not a checkpoint, since it has no \"random.seed\"; io::load reads a file of weights");
    };
    const OtherRanks* const others = other_ranks();
    others ? others->read_checkpoint(tensors, read, list) : read();
    if (tensors.empty()) return false;
    if (tensors.contains(rank_count_key)) tensors.erase(tensors.lower_bound("@"), tensors.lower_bound("A"));
    blaming([&] { StateMap<>::scatter(list, std::move(tensors), "program"); }, "load: ", path.c_str());
    return true;
}
REEL_END_OPS(CheckpointFile)

} // namespace reel::detail
#endif
