#pragma once

#include <reel/base/view.hpp>
#include <reel/io/file.hpp>
#include <reel/io/json_events.hpp>
#include <reel/io/safetensors_format.hpp>

#include <charconv>
#include <optional>

namespace reel::detail::safetensors {

/// One tensor of a file. Its bytes are [begin, end), counted from the end of the header.
struct Entry {
    std::string name;
    DType dtype = f32;
    Shape shape;
    int64_t begin = 0, end = 0;
};

/// Takes the JSON parser's events. It builds no tree, and stops at the first value that the format has no place for, so
/// nesting costs neither stack nor memory.
template <class OnDemand>
class HeaderParser {
public:
    /// Each entry's offsets span exactly what its dtype and shape need.
    static std::vector<Entry> parse(FileName file, const std::string& header) {
        HeaderParser parser(file);
        JsonEvents<HeaderParser>::read(header, parser);
        return std::move(parser.entries_);
    }

    void start_object() {
        if (place_ == Place::outside) return go(Place::root);
        if (place_ != Place::root) misplaced("an object");
        dtype_ = nullptr;
        shape_ = offsets_ = std::nullopt;
        go(name_ == metadata_key ? Place::metadata : Place::tensor);
    }
    void end_object() {
        if (place_ == Place::tensor) add_entry();
        go(place_ == Place::root ? Place::outside : Place::root);
    }
    void key(const std::string& text) { (place_ == Place::root ? name_ : field_) = text; }
    void start_array() {
        if (place_ != Place::tensor || (field_ != "shape" && field_ != "data_offsets")) misplaced("a list");
        list_ = &(field_ == "shape" ? shape_ : offsets_).emplace();
        go(Place::list);
    }
    void end_array() { go(Place::tensor); }
    void whole_number(uint64_t value) {
        if (place_ != Place::list || value > INT64_MAX) misplaced(value);
        if (list_->rank() == max_rank) file_.fail("\"", name_, "\": ", field_, " is longer than ", max_rank);
        list_->push_back(static_cast<int64_t>(value));
    }
    void string(const std::string& text) {
        if (place_ == Place::tensor && field_ == "dtype")
            find_dtype(text);
        else if (place_ != Place::metadata)
            misplaced("a string");
        else if (field_ == version_key)
            check_version(text);
    }
    void null() {
        if (place_ != Place::root || name_ != metadata_key) misplaced("null");
    }
    [[noreturn]] void other(const std::string& text) { misplaced(text); }
    [[noreturn]] void parse_error(size_t position) {
        file_.fail("is corrupt, or is not a safetensors file: its header stops being JSON at character ", position);
    }

private:
    enum class Place { outside, root, metadata, tensor, list };

    explicit HeaderParser(FileName file) : file_(file) {}

    void go(Place place) { place_ = place; }

    [[noreturn]] void misplaced(MessagePart what) const {
        if (place_ == Place::outside) file_.fail("the header must be a JSON object, not ", what);
        if (place_ == Place::root) file_.fail("the header's \"", name_, "\" must be an object, not ", what);
        file_.fail("the header has ", what, " in \"", field_, "\" of \"", name_, "\", where the format allows none");
    }

    void find_dtype(const std::string& text) {
        dtype_ = std::find_if(std::begin(dtype_names), std::end(dtype_names),
                              [&](const DTypeName& known) { return text == known.name; });
        if (dtype_ == std::end(dtype_names))
            file_.fail("\"", name_, "\" has the dtype ", text,
                       ", which reel lacks; save it as F32, F64, F16, BF16, I32, I64, U8 or BOOL");
    }

    void check_version(const std::string& text) const {
        int version = 0;
        const char* const end = text.data() + text.size();
        if (std::from_chars(text.data(), end, version).ptr != end || version < 1 || version > format_version)
            file_.fail("has format version \"", text, "\", but this reel reads up to ", format_version,
                       "; use a newer reel");
    }

    void add_entry() {
        if (!dtype_ || !shape_ || !offsets_ || offsets_->rank() != 2)
            file_.fail("\"", name_, "\" needs a dtype, a shape and two data_offsets");
        if (reaches_element_limit(*shape_))
            file_.fail("\"", name_, "\" claims the shape ", *shape_, ", which has too many elements");
        const int64_t begin = (*offsets_)[0], end = (*offsets_)[1], needed = View(*shape_, dtype_->dtype).bytes();
        if (end - begin != needed)
            file_.fail("\"", name_, "\" is ", dtype_->name, " ", *shape_, ", which needs ", needed,
                       " bytes, but its data_offsets are ", *offsets_);
        entries_.push_back({name_, dtype_->dtype, *shape_, begin, end});
    }

    FileName file_;
    std::vector<Entry> entries_;
    Place place_ = Place::outside;
    /// The latest keys at the first and second level.
    std::string name_, field_;
    const DTypeName* dtype_ = nullptr;
    std::optional<Shape> shape_, offsets_;
    Shape* list_ = nullptr;
};

} // namespace reel::detail::safetensors
