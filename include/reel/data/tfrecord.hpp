// Datasets from TFRecord files and to them.
#pragma once

#include <reel/data/example.hpp>
#include <reel/data/files.hpp>
#include <reel/io/tfrecord_writer.hpp>

namespace reel {
namespace detail::pipeline {

Ref<Source> chosen_examples(const data::Files& files, const std::vector<data::Feature>& features);
int64_t write_as_examples(const io::Path& path, const Ref<Source>& source, const std::vector<std::string>& names,
                          const io::TFRecordOptions& options);

} // namespace detail::pipeline

namespace data {

/// The records of each file in turn, as u8 along one axis. A record that is cut short or fails a checksum is an error,
/// and the rest of its file is left out.
[[nodiscard]] Dataset<1> tfrecords(const Files& files, const io::TFRecordOptions& options = {});

/// `tfrecords` and `parse_example` in one stage, which is faster, and whose errors all give the file and the offset.
template <std::same_as<Feature>... Each>
    requires(sizeof...(Each) > 0)
[[nodiscard]] Dataset<sizeof...(Each)> examples(const Files& files, const Each&... features) {
    return Dataset<sizeof...(Each)>(detail::pipeline::chosen_examples(files, {features...}));
}
[[nodiscard]] Dataset<by_name> examples(const Files& files, const std::vector<Feature>& features);
[[nodiscard]] Dataset<by_name> examples(const Files& files);

/// Writes each element as a record, and gives their number. After an error the path holds what it held before.
int64_t write_tfrecords(const io::Path& path, const Dataset<1>& records, const io::TFRecordOptions& options = {});

/// The same, with `serialize_example` of each element. Components that have names need none here.
template <size_t N>
int64_t write_examples(const io::Path& path, const Dataset<N>& dataset, const std::vector<std::string>& names,
                       const io::TFRecordOptions& options = {}) {
    return detail::pipeline::write_as_examples(path, dataset.source(), names, options);
}
template <size_t N>
int64_t write_examples(const io::Path& path, const Dataset<N>& dataset, const io::TFRecordOptions& options = {}) {
    return detail::pipeline::write_as_examples(path, dataset.source(), {}, options);
}

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/io/tfrecord_reader.hpp>

namespace reel {
namespace detail::pipeline {

/// `convert(payload)` gives an element. An error there costs that record only.
template <class Convert>
class TFRecords final : public FileReader {
public:
    template <class... Arguments>
    TFRecords(const char* op, const std::string& path, io::Compression compression, const Arguments&... arguments)
        : file_(op, path, compression), convert_{arguments...} {}

    bool next(Element& element) override {
        std::string_view payload;
        converting_ = false;
        if (!file_.next(payload)) return false;
        converting_ = true;
        try {
            element = convert_(payload);
        } catch (const Error& error) {
            file_.fail(error.what());
        }
        return true;
    }
    bool recovers() const override { return converting_; }
    void skip(int64_t count) override {
        for (std::string_view payload; count > 0 && file_.next(payload);) --count;
    }

private:
    tfrecord::Reader file_;
    Convert convert_;
    bool converting_ = false;
};

/// Each file gets a `Convert{arguments...}`, which may borrow them.
template <class Convert, class... Arguments>
Ref<Source> read_tfrecords(const char* op, const data::Files& files, io::Compression compression,
                           const Arguments&... arguments) {
    return read_files(op, {}, files, [=](const std::string& path) {
        return std::make_unique<TFRecords<Convert>>(op, path, compression, arguments...);
    });
}

/// `write(output, element)` writes one record.
template <class Write>
int64_t write_each(const char* op, const io::Path& path, const Ref<Source>& source, const io::TFRecordOptions& options,
                   const Write& write) {
    if (source->endless) fail(op, "the dataset is endless; take a part of it first");
    const Ref<tfrecord::Output> output = tfrecord::open_output(op, path, options);
    int64_t count = 0;
    try {
        const Traversal pass(source, Purpose::pass);
        for (Element element; pass.next(element); ++count) write(*output, element);
    } catch (...) {
        output->discard();
        throw;
    }
    output->close();
    return count;
}

REEL_BEGIN_OPS(TFRecord)
REEL_OP(Ref<Source>) chosen_examples(const data::Files& files, const std::vector<data::Feature>& features) {
    using namespace example;
    if (features.empty()) fail("examples", "the list of features is empty; leave it out to get all");
    const auto names_of_features = [&] {
        return ChosenFeatures<>(pointers_to(features).data(), std::ssize(features)).names();
    };
    struct Convert {
        const std::vector<data::Feature>& features;
        const Ref<Names>& names;
        std::vector<const data::Feature*> pointers = pointers_to(features);
        ChosenFeatures<> parser{pointers.data(), std::ssize(pointers)};
        Element operator()(std::string_view record) { return parser.parse(record, names); }
    };
    return read_tfrecords<Convert>("examples", files, io::Compression::detect, features,
                                   blaming(names_of_features, "examples"));
}

REEL_OP(int64_t) write_as_examples(const io::Path& path, const Ref<Source>& source,
                                   const std::vector<std::string>& names, const io::TFRecordOptions& options) {
    static constexpr const char* op = "write_examples";
    const Ref<Names> given = names.empty() ? Ref<Names>() : names_of(op, names);
    std::string record;
    return write_each(op, path, source, options, [&](tfrecord::Output& output, const Element& element) {
        const Names* const used = given ? given.get() : element.record->names.get();
        if (!used || used->list.size() != element.size())
            fail(op, "the elements have ", element.size(), " components, but there are ", names.size(),
                 " names; give one for each");
        record.clear();
        blaming([&] { example::serialize(record, element, used->list); }, op);
        output.write(record);
    });
}
REEL_END_OPS(TFRecord)

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(TFRecord)
REEL_OP(Dataset<1>) tfrecords(const Files& files, const io::TFRecordOptions& options) {
    using namespace detail::pipeline;
    struct Convert {
        Element operator()(std::string_view record) const { return element_from("tfrecords", bytes_of(record)); }
    };
    return Dataset<1>(read_tfrecords<Convert>("tfrecords", files, options.compression));
}

REEL_OP(Dataset<by_name>) examples(const Files& files, const std::vector<Feature>& features) {
    return Dataset<by_name>(detail::pipeline::chosen_examples(files, features));
}

REEL_OP(Dataset<by_name>) examples(const Files& files) {
    using namespace detail::pipeline;
    struct Convert {
        detail::example::AllFeatures<> parser = {};
        Element operator()(std::string_view record) {
            Element element = parser.parse(record);
            if (!element.record) detail::fail("it has no features", "an element needs at least one component");
            return element;
        }
    };
    return Dataset<by_name>(read_tfrecords<Convert>("examples", files, io::Compression::detect));
}

REEL_OP(int64_t) write_tfrecords(const io::Path& path, const Dataset<1>& records, const io::TFRecordOptions& options) {
    using namespace detail::pipeline;
    return write_each(
        "write_tfrecords", path, records.source(), options,
        [](detail::tfrecord::Output& output, const Element& element) { output.write(component_of(element, 0)); });
}
REEL_END_OPS(TFRecord)

} // namespace data
} // namespace reel
#endif
