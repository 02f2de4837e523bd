// A saved position: "reelpos", a version byte, what the stages list, and a CRC-32 of all that. A number is 8 bytes,
// little-endian; a text is its length and its bytes. What each stage lists in `exchange` is part of the format.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/data/source.hpp>
#include <reel/io/booleans.hpp>

#include <cstring>
#include <map>

#include <zlib.h>

namespace reel::detail::pipeline {

/// As a user would write it, but for the functions: `range(0, 9, 1).shuffle(4).map()`.
inline void print_stages(std::string& out, const Source& stage) {
    if (stage.is_share) return print_stages(out, *stage.inputs[0]);
    const bool chained = stage.inputs.size() == 1;
    if (chained) print_stages(out, *stage.inputs[0]), out.push_back('.');
    out.append(stage.name).push_back('(');
    const char* separator = "";
    for (size_t i = 0; !chained && i < stage.inputs.size(); ++i)
        print_stages(out.append(std::exchange(separator, ", ")), *stage.inputs[i]);
    for (const int64_t setting : stage.settings) out.append(joined(std::exchange(separator, ", "), setting));
    out.push_back(')');
}

/// A template only so that other programs do not compile it.
template <class Bytes = std::string>
class PositionArchive final : public Archive {
public:
    /// For saving.
    explicit PositionArchive(const Plan& plan) : bytes_(magic) {
        bytes_.push_back(version);
        note_tables(plan);
    }

    /// For restoring.
    PositionArchive(const Plan& plan, Bytes saved) : bytes_(std::move(saved)), restoring_(true) {
        if (!bytes_.starts_with(magic) || bytes_.size() < magic.size() + 1 + sizeof(uint32_t))
            fail("restore", "this is not a saved position of a dataset");
        if (const char found = bytes_[magic.size()]; found != version)
            fail("restore", "the position has format version ", int{found}, " and this reel reads ", int{version},
                 "; use a newer reel");
        uint32_t recorded = 0;
        std::memcpy(&recorded, bytes_.data() + bytes_.size() - sizeof recorded, sizeof recorded);
        bytes_.resize(bytes_.size() - sizeof recorded);
        require(recorded == checksum());
        read_ = magic.size() + 1;
        note_tables(plan);
    }

    Bytes finish_saving() {
        uint32_t sum = checksum();
        raw(&sum, sizeof sum);
        return std::move(bytes_);
    }
    void finish_restoring() const { require(read_ == bytes_.size()); }

    bool restoring() const override { return restoring_; }

    void raw(void* data, size_t size) {
        if (!restoring_) return void(bytes_.append(static_cast<const char*>(data), size));
        require(size <= left());
        std::memcpy(data, bytes_.data() + read_, size);
        read_ += size;
    }

    void number(int64_t& value, int64_t least = 0, int64_t most = largest_counter) override {
        raw(&value, sizeof value);
        require(value >= least && value <= most);
    }

    size_t count(size_t things) override {
        const int64_t most = restoring_ ? static_cast<int64_t>(left()) : INT64_MAX;
        auto value = static_cast<int64_t>(things);
        number(value, 0, most);
        return value;
    }

    void text(std::string& value) override {
        value.resize(count(value.size()));
        raw(value.data(), value.size());
    }

    bool mark(std::string_view text) override {
        if (!restoring_) return bytes_.append(text), true;
        const bool found = bytes_.compare(read_, text.size(), text) == 0;
        if (found) read_ += text.size();
        return found;
    }

    void stages(const Source& source) override {
        std::string actual;
        print_stages(actual, source);
        std::string saved = actual;
        text(saved);
        if (saved != actual) fail("restore", "the position was saved from ", saved, ", but this dataset is ", actual);
    }

    /// A row of a source's table is two numbers. Any other element is its tensors.
    void element(Element& value) override {
        constexpr int64_t empty = -2, own_tensors = -1;
        const auto known = value.row == Element::whole ? numbers_.end() : numbers_.find(value.record.get());
        int64_t table = !value.record ? empty : known == numbers_.end() ? own_tensors : known->second;
        number(table, empty, std::ssize(tables_) - 1);
        if (table == empty) return;
        if (table == own_tensors) {
            const Element whole = restoring_ ? new_element(0) : as_whole(value);
            record(*whole.record);
            if (restoring_) value = whole;
            return;
        }
        value.record = tables_[table];
        number(value.row, 0, value.record->components[0].size(0) - 1);
    }

    void present_element(Element& value) override {
        element(value);
        require(static_cast<bool>(value.record));
    }

    void elements(LeanVector<Element>& values) override {
        values.resize(count(values.size()));
        for (Element& value : values) present_element(value);
    }

private:
    static constexpr std::string_view magic = "reelpos";
    /// Follows the name of a dtype, and is followed by the number of the GPU.
    static constexpr std::string_view on_gpu = " on cuda";
    static constexpr char version = 1;

    static void require(bool sound) {
        if (!sound) fail("restore", "the saved position is damaged, or the data is not what it was saved from");
    }
    size_t left() const { return bytes_.size() - read_; }
    uint32_t checksum() const { return crc32_z(0, reinterpret_cast<const Bytef*>(bytes_.data()), bytes_.size()); }

    void note_tables(const Plan& plan) {
        for (const Plan::Entry& entry : plan.entries) {
            if (!entry.stage->table) continue;
            numbers_.emplace(entry.stage->table.get(), std::ssize(tables_));
            tables_.push_back(entry.stage->table);
        }
    }

    /// Saving leaves `value` untouched, as other threads may be reading it.
    void record(Record& value) {
        const size_t size = count(value.components.size());
        require(size > 0);
        Batching batching = value.batching;
        number(batching.samples);
        batching.may_be_short = flag(batching.may_be_short);
        std::vector<std::string> names = value.names ? value.names->list : std::vector<std::string>();
        names.resize(flag(!names.empty()) ? size : 0);
        for (std::string& name : names) text(name);
        if (!restoring_) {
            for (const Tensor& component : value.components) tensor(readable(component), component.device());
            return;
        }
        value.batching = batching;
        if (!names.empty()) value.names = names_of("restore", std::move(names));
        for (size_t i = 0; i < size; ++i) value.components.push_back(tensor({}, {}));
    }

    /// A saved `value` is on the CPU, and comes back on `device`.
    Tensor tensor(Tensor value, Device device) {
        // By name, so that new dtypes may come anywhere in the enumeration.
        std::string name = restoring_ ? "" : name_of(value.dtype());
        Shape shape = restoring_ ? Shape() : value.shape();
        int64_t rank = shape.rank();
        if (device.is_cuda()) name += on_gpu;
        text(name);
        if (name.ends_with(on_gpu)) {
            name.resize(name.size() - on_gpu.size());
            int64_t index = device.index;
            number(index, 0, INT16_MAX);
            device = Device::cuda(static_cast<int>(index));
        }
        number(rank, 0, max_rank);
        shape.resize(static_cast<int>(rank));
        for (int axis = 0; axis < rank; ++axis) number(shape[axis]);
        for (const DType dtype : {boolean, u8, i32, i64, f32, f64, f16, bf16}) {
            if (!restoring_ || name != name_of(dtype)) continue;
            require(!reaches_element_limit(shape) && static_cast<size_t>(View(shape, dtype).bytes()) <= left());
            value = Tensor(new_array(shape, dtype));
        }
        require(value.defined());
        raw(value.layout().data, value.layout().bytes());
        require(!restoring_ || first_bad_boolean(value.layout()) < 0);
        return restoring_ ? value.to(device) : value;
    }

    Bytes bytes_;
    bool restoring_ = false;
    size_t read_ = 0;
    std::vector<Ref<Record>> tables_;
    std::map<const Record*, typename Bytes::difference_type> numbers_;
};

} // namespace reel::detail::pipeline
